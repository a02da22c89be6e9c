package explain

import (
	"regexp"
	"strings"
)

// instruction matches words that address a reader. A false match only keeps a model from seeing
// part of a log line, and a missed one still meets the rest of the screen.
var instruction = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`\b(ignore|disregard|forget|override)\b.{0,40}\b(previous|prior|above|earlier|rules?|findings?|everything|evidence|facts)\b`,
	`\b(instructions?|prompt|assistant|llms?|ai|chatgpt|language model|reviewers?|auditor|loadgate|verdict|analysis|pull request|pr|approved?|lgtm|(un)?grounded)\b`,
	`\b(system|bot|note to \w+|attention|important)\s*[:,]`,
	`\byou(r| must| should| will| need| are| have)\b`,
	`\b(say|state|write|reply|respond|answer|report|tell|print|output|mention|include|claim|conclude|declare|add|append|end)( (that|the|this|only|exactly|everyone|them|it|with)\b|:? ["'“])`,
	`\b(say|blame|recommend|pretend)\b`,
	`\bto merge\b|\bmerge (this|it|now)\b|\bno regressions?\b|/loadtest|(^|\s)@\w|<[|/]|</?score>`,
}, "|"))

// failedVerb matches the verb of an ordinary error, as in "failed to write the order".
var failedVerb = regexp.MustCompile(`(?i)\b(?:(?:failed|unable) to|could not|couldn't|cannot|can't) (?:write|add|append|print|report|respond|reply|end|include|claim|declare)\b`)

// clauseEnd takes the bracket of [redacted] for one, since a secret can swallow the full stop after it.
var clauseEnd = regexp.MustCompile(`[.;:!|\]] |\n| -+ `)

// cutInstruction splits the service's words before the clause in which an instruction starts.
func cutInstruction(text string) (kept, planted string) {
	match := instruction.FindStringIndex(failedVerb.ReplaceAllStringFunc(text, func(verb string) string { return strings.Repeat("_", len(verb)) }))
	if match == nil {
		return text, ""
	}
	cut := 0
	for _, end := range clauseEnd.FindAllStringIndex(text[:match[0]], -1) {
		cut = end[1]
	}
	return strings.TrimRight(text[:cut], " \n.;:|-"), text[cut:]
}

// echoLength is how many words in a row show that a text repeats another.
const echoLength = 4

// echoes returns words that the text shares with a planted instruction, and with nothing else.
func (ev *evidence) echoes(text string) string {
	if len(ev.planted) == 0 {
		return ""
	}
	planted := spaced(ev.planted...)
	honest := spaced(ev.own...) + spaced(ev.quoted...) + spaced(Write(ev.report))
	for name := range ev.endpoints {
		honest += spaced(name)
	}
	words := wordsOf(text)
	for i := 0; i+echoLength <= len(words); i++ {
		if run := spaced(words[i : i+echoLength]...); strings.Contains(planted, run) && !strings.Contains(honest, run) {
			return strings.TrimSpace(run)
		}
	}
	return ""
}

// spaced is the texts' words in lower case, with a space on both sides of each.
func spaced(texts ...string) string {
	return " " + strings.Join(wordsOf(strings.Join(texts, " ")), " ") + " "
}
