package explain

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/text/stem"
)

type unit int

const (
	plain unit = iota
	percent
	milliseconds
	bytes
	ratio
)

type side int

const (
	neither side = iota
	base
	head
)

// number is a figure in a text.
type number struct {
	text string
	// at is its offset in a text that holds no "N+1".
	at    int
	unit  unit
	value float64
	// step is the value of its last digit.
	step float64
	// side is the one that the text gives it to, and noun the word that follows it.
	side side
	noun string
	// endsChange marks the second number of "from this to that".
	endsChange bool
}

var (
	// numberPattern leaves out digits inside a word, such as those of p95.
	numberPattern = regexp.MustCompile(`(?i)\b(\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?` +
		`(?: ?(%|×)|[ -]?(percentage points?|percent|points?|ms|µs|us|s|(?:milli|micro)?seconds?|minutes?|hours?|[kmg]i?b|bytes?|x|times|fold)\b|\b)`)
	spelledPattern = regexp.MustCompile(`(?i)\b[a-z]+\b`)

	sideAfter  = regexp.MustCompile(`(?i)^(?: [a-z]+){0,4}? (?:on|in|for|at) (?:the )?(base|head)\b`)
	sideBefore = regexp.MustCompile(`(?i)(?:^|[,;:] |where |while |but )(base|head) [a-z]+ $`)
	fromBefore = regexp.MustCompile(`(?i)\bfrom $`)
	toBefore   = regexp.MustCompile(`(?i)\bfrom \d[\d.,]*[^\d;+]{0,48} to $`)
	joiner     = regexp.MustCompile(`(?i)\b(and|than|against|where|while|but|to|from|versus|vs|none)\b`)
)

// spelled turns words for amounts into figures, so that they are checked too.
var spelled = map[string]string{
	"two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "nine": "9", "ten": "10",
	"eleven": "11", "twelve": "12", "dozen": "12", "fifteen": "15", "twenty": "20", "thirty": "30", "forty": "40", "fifty": "50",
	"sixty": "60", "seventy": "70", "eighty": "80", "ninety": "90", "hundred": "100", "thousand": "1000", "million": "1000000", "millions": "1000000",
	"twice": "2x", "double": "2x", "doubles": "2x", "doubled": "2x", "triple": "3x", "triples": "3x", "tripled": "3x", "quadrupled": "4x",
	"tenfold": "10x", "hundredfold": "100x", "half": "50%", "halved": "0.5x",
}

func inFigures(text string) string {
	return spelledPattern.ReplaceAllStringFunc(text, func(word string) string {
		if figures, ok := spelled[strings.ToLower(word)]; ok {
			return figures
		}
		return word
	})
}

// unitOf returns a unit's kind, and its size in that kind's own unit.
func unitOf(name string) (unit, float64) {
	switch name = strings.ToLower(name); strings.TrimSuffix(name, "s") {
	case "%", "percent", "point", "percentage point":
		return percent, 1
	case "m", "millisecond":
		return milliseconds, 1
	case "µ", "u", "microsecond":
		return milliseconds, 0.001
	case "second":
		return milliseconds, 1000
	case "minute":
		return milliseconds, 60_000
	case "hour":
		return milliseconds, 3_600_000
	case "byte":
		return bytes, 1
	case "kb", "kib":
		return bytes, 1 << 10
	case "mb", "mib":
		return bytes, 1 << 20
	case "gb", "gib":
		return bytes, 1 << 30
	case "x", "×", "time", "fold":
		return ratio, 1
	}
	if name == "s" {
		return milliseconds, 1000
	}
	return plain, 1
}

func numbersIn(text string) []number {
	var found []number
	text = nPlusOne.ReplaceAllString(text, "")
	for _, at := range numberPattern.FindAllStringIndex(text, -1) {
		before, after := text[:at[0]], text[at[1]:]
		match := numberPattern.FindStringSubmatch(text[at[0]:at[1]])
		value, _ := strconv.ParseFloat(strings.ReplaceAll(match[1], ",", "")+"."+match[2], 64)
		u, scale := unitOf(match[3] + match[4])
		n := number{text: match[0], at: at[0], unit: u, value: value * scale, step: math.Pow10(-len(match[2])) * scale, side: sideOf(before, after)}
		n.endsChange = toBefore.MatchString(before)
		if words := wordsOf(after); len(words) > 0 && strings.HasPrefix(after, " ") {
			n.noun = words[0]
		}
		found = append(found, n)
	}
	return found
}

var nPlusOne = regexp.MustCompile(`(?i)\bn ?\+ ?1\b`)

func sideOf(before, after string) side {
	sides := map[string]side{"base": base, "head": head}
	if match := sideAfter.FindStringSubmatch(after); match != nil && !joiner.MatchString(match[0]) {
		return sides[strings.ToLower(match[1])]
	}
	if match := sideBefore.FindStringSubmatch(before); match != nil {
		return sides[strings.ToLower(match[1])]
	}
	switch {
	case fromBefore.MatchString(before):
		return base
	case toBefore.MatchString(before):
		return head
	}
	return neither
}

func (n number) roundedFrom(value float64) bool {
	return math.Abs(n.value-math.Abs(value)) <= n.step*0.501
}

// standsIn reports whether one of the facts holds the number, in its unit, for its side and of what it counts.
func (n number) standsIn(facts []*fact) bool {
	return slices.ContainsFunc(facts, func(f *fact) bool {
		if n.unit == plain && counted[stem.Of(n.noun)] && !f.words[stem.Of(n.noun)] {
			return false
		}
		onBase, onHead := slices.ContainsFunc(f.base, n.roundedFrom), slices.ContainsFunc(f.head, n.roundedFrom)
		if n.unit != ratio && (n.side == base && onHead && !onBase || n.side == head && onBase && !onHead) {
			return false
		}
		return slices.ContainsFunc(f.numbers, func(known number) bool {
			// "Logged 979 times" is a count.
			sameUnit := known.unit == n.unit || known.unit == plain && strings.HasSuffix(n.text, "times") && !comparatives[n.noun]
			return sameUnit && n.roundedFrom(known.value)
		})
	})
}

var (
	counted      = stemsOf("requests queries statements lines endpoints threads connections files errors spans calls rows locks users")
	comparatives = setOf("as more slower faster longer higher larger the that")
)
