package memory

import (
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	// maxNameBytes keeps an edge's two ends within what a Postgres index can hold.
	maxNameBytes = 400
	maxTextBytes = 4000
)

// name makes someone's text fit to be a key.
func name(text string) string { return clean(text, maxNameBytes) }

func names(texts []string, most int) []string {
	var kept []string
	for _, text := range texts {
		if len(kept) == most {
			break
		}
		if n := name(text); n != "" && !slices.Contains(kept, n) {
			kept = append(kept, n)
		}
	}
	return kept
}

// clean returns the text on one line, redacted, with no control characters and cut to size.
func clean(text string, most int) string {
	text = redact.New().String(strings.ToValidUTF8(text, "?"))
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most-len("…")], "") + "…"
	}
	return text
}

// stockWords make up the errors that say nothing of their cause, such as "Internal Server Error".
var stockWords = strings.Fields(`a an the of in to has is was internal server error errors err exception unexpected unknown occurred
	something went wrong failed failure request service unavailable bad gateway too many requests timeout
	detail message msg status statuscode code title redacted`)

// template reduces an error to its words, without the numbers and ids that differ from one line to
// the next. Colons still part the layers that wrapped it. An error that says nothing gives "".
func template(message string) string {
	var layers []string
	for layer := range strings.SplitSeq(strings.ToLower(name(message)), ": ") {
		words := strings.FieldsFunc(layer, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' })
		words = slices.DeleteFunc(words, func(word string) bool {
			return strings.ContainsFunc(word, unicode.IsDigit) || !strings.ContainsFunc(word, unicode.IsLetter)
		})
		if len(words) > 0 {
			layers = append(layers, strings.Join(words, " "))
		}
	}
	if joined := strings.Join(layers, ": "); tellingWords(joined) > 0 {
		return joined
	}
	return ""
}

// Gist returns the words that tell an error from others, in lower case, or "" when it has none.
func Gist(message string) string { return gist(template(message)) }

// gist is the innermost part of a template that says enough by itself.
func gist(template string) string {
	layers := strings.Split(template, ": ")
	for i := len(layers) - 1; i > 0; i-- {
		if inner := strings.Join(layers[i:], ": "); tellingWords(inner) >= 2 {
			return inner
		}
	}
	return template
}

func tellingWords(template string) (count int) {
	for word := range strings.FieldsSeq(template) {
		if !slices.Contains(stockWords, strings.TrimSuffix(word, ":")) {
			count++
		}
	}
	return count
}
