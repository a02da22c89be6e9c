// Package slashcmd finds and reads the /loadtest commands in pull request comments.
package slashcmd

import (
	"regexp"
	"slices"
	"strings"
)

// Verb is what a command asks for.
type Verb string

// The verbs.
const (
	Run     Verb = "run"
	Approve Verb = "approve"
	Cancel  Verb = "cancel"
	Help    Verb = "help"
	Accept  Verb = "accept"
	Learn   Verb = "learn"
	Confirm Verb = "confirm"
	Forget  Verb = "forget"
	Ask     Verb = "ask"
	Fix     Verb = "fix"
	Runbook Verb = "runbook"
)

// Command is one /loadtest line.
type Command struct {
	Verb Verb
	// Argument is the sentence of Run, the lower-case hex digits of Approve, or the words after the verb.
	Argument string
}

const maxSentenceWords = 100

var (
	// keywords are never the first word of a sentence.
	keywords     = []Verb{Accept, Learn, Confirm, Forget, Ask, Fix, Runbook}
	commitDigits = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
)

// Parse reads the words that follow /loadtest.
func Parse(words string) Command {
	first, rest, _ := strings.Cut(words, " ")
	first = strings.Trim(strings.ToLower(first), "`.,:;!?")
	switch {
	case first == "runbook" && isCourtesy(rest):
		return Command{Verb: Runbook}
	case slices.Contains(keywords, Verb(first)):
		return Command{Verb: Verb(first), Argument: rest}
	case first == "cancel" && isCourtesy(rest):
		return Command{Verb: Cancel}
	case first == "help" && isCourtesy(rest):
		return Command{Verb: Help}
	case commitDigits.MatchString(first) && (rest == "" || len(first) >= 40):
		return Command{Verb: Approve, Argument: first}
	default:
		sentence := strings.Fields(words)
		return Command{Verb: Run, Argument: strings.Join(sentence[:min(len(sentence), maxSentenceWords)], " ")}
	}
}

// isCourtesy tells "cancel, please" from a sentence such as "cancel an order".
func isCourtesy(rest string) bool {
	rest = strings.Trim(strings.ToLower(rest), ".!")
	return slices.Contains([]string{"", "please", "it", "this", "now", "me", "run", "the run", "this run"}, rest)
}
