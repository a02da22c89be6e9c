package values

import (
	"regexp"
	"strings"
)

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separator = regexp.MustCompile(`[^\p{L}\p{N}]+`)
)

// Words splits a name in any convention into words in lower case.
func Words(name string) []string {
	spaced := separator.ReplaceAllString(wordStart.ReplaceAllString(name, "$1 $2"), " ")
	return strings.Fields(strings.ToLower(spaced))
}

// Fold makes owner_id, ownerId and Owner-ID the same.
func Fold(name string) string { return strings.Join(Words(name), "") }

// Singular need only give a noun and its plural the same stem, not a real word.
func Singular(word string) string {
	switch {
	case word == "people":
		return "person"
	case word == "children":
		return "child"
	case strings.HasSuffix(word, "elves"):
		return strings.TrimSuffix(word, "ves") + "f"
	case strings.HasSuffix(word, "ies"):
		return strings.TrimSuffix(word, "ies") + "y"
	case strings.HasSuffix(word, "ie"):
		return strings.TrimSuffix(word, "ie") + "y"
	}
	for _, ending := range []string{"sses", "xes", "tches", "nches", "shes", "tuses", "iases"} {
		if strings.HasSuffix(word, ending) {
			return strings.TrimSuffix(word, "es")
		}
	}
	for _, ending := range []string{"ss", "tus", "ias"} {
		if strings.HasSuffix(word, ending) {
			return word
		}
	}
	return strings.TrimSuffix(word, "s")
}
