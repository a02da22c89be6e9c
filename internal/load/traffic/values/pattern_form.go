package values

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// Part is fixed text, or Count characters that may each be any of Alphabet.
type Part struct {
	Text     string `json:"text,omitempty"`
	Alphabet string `json:"alphabet,omitempty"`
	Count    int    `json:"count,omitempty"`
}

// Form is a family of strings of one length.
type Form []Part

// Alphabets, in the order in which they are preferred. Each has one case, since databases often
// compare without it.
const (
	Lower  = "abcdefghijklmnopqrstuvwxyz"
	Upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	Digits = "0123456789"
)

const (
	// roomyLength leaves enough strings for every request to have its own.
	roomyLength = 12
	maxLength   = 1 << 16
)

// Nth is the form's string number n.
func (f Form) Nth(n int) string {
	var reversed []rune
	for _, part := range slices.Backward(f) {
		text := []rune(part.Text)
		slices.Reverse(text)
		reversed = append(reversed, text...)
		alphabet := []rune(part.Alphabet)
		for range part.Count {
			reversed = append(reversed, alphabet[n%len(alphabet)])
			n /= len(alphabet)
		}
	}
	slices.Reverse(reversed)
	return string(reversed)
}

// Form gives strings that match, with a length from shortest to longest where the pattern allows.
func (p *Pattern) Form(shortest, longest int) Form {
	var best []string
	for branch := range 4 {
		least := len((&expander{branch: branch}).expand(p.tree, nil))
		goal := min(max(shortest, least+roomyLength-1), longest)
		// Optional groups are entered only when the length cannot be reached without them.
		for _, groups := range []bool{false, true} {
			slots := (&expander{branch: branch, spare: goal - least, groups: groups}).expand(p.tree, nil)
			if padded := pad(slots, shortest); len(padded) <= longest && p.Match(compact(padded).Nth(0)) {
				return compact(padded)
			}
			if best == nil {
				best = slots
			}
		}
	}
	return compact(p.mixClasses(best))
}

// pad lengthens a match of a pattern that is not anchored at its end.
func pad(slots []string, length int) []string {
	for len(slots) < length {
		slots = append(slots, Lower)
	}
	return slots
}

// mixClasses meets lookaheads that ask for a capital, a digit and a symbol.
func (p *Pattern) mixClasses(slots []string) []string {
	for _, start := range []string{"Aa1!", "Aa1@", "Aa1_", "Aa1", "a1", "A1"} {
		if len(slots) < len(start) {
			continue
		}
		mixed := append(strings.Split(start, ""), slots[len(start):]...)
		if p.Match(compact(mixed).Nth(0)) {
			return mixed
		}
	}
	return slots
}

// expander turns a syntax tree into one alphabet for each character.
type expander struct {
	branch int
	// spare is how many characters may still be added to the shortest match.
	spare  int
	groups bool
}

func (e *expander) expand(re *syntax.Regexp, slots []string) []string {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			slots = append(slots, string(r))
		}
	case syntax.OpCharClass:
		slots = append(slots, alphabet(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		slots = append(slots, Lower)
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			slots = e.expand(sub, slots)
		}
	case syntax.OpAlternate:
		slots = e.expand(re.Sub[e.branch%len(re.Sub)], slots)
	case syntax.OpStar:
		slots = e.repeat(re.Sub[0], 0, -1, slots)
	case syntax.OpPlus:
		slots = e.repeat(re.Sub[0], 1, -1, slots)
	case syntax.OpQuest:
		slots = e.repeat(re.Sub[0], 0, 1, slots)
	case syntax.OpRepeat:
		slots = e.repeat(re.Sub[0], re.Min, re.Max, slots)
	}
	return slots
}

func (e *expander) repeat(re *syntax.Regexp, least, most int, slots []string) []string {
	for i := 0; i < least && len(slots) < maxLength; i++ {
		slots = e.expand(re, slots)
	}
	unit := (&expander{branch: e.branch}).expand(re, nil)
	varies := len(unit) == 1 && len(unit[0]) > 1
	if len(unit) == 0 || !varies && !e.groups {
		return slots
	}
	for i := least; i != most && e.spare >= len(unit); i++ {
		e.spare -= len(unit)
		slots = e.expand(re, slots)
	}
	return slots
}

// alphabet picks plain characters from a class, given as pairs of bounds.
func alphabet(ranges []rune) string {
	within := func(candidates string) string {
		return strings.Map(func(r rune) rune {
			for i := 0; i < len(ranges); i += 2 {
				if ranges[i] <= r && r <= ranges[i+1] {
					return r
				}
			}
			return -1
		}, candidates)
	}
	letters := within(Lower)
	if letters == "" {
		letters = within(Upper)
	}
	if len(letters) < len(Lower) {
		letters += within(Digits)
	}
	if letters != "" {
		return letters
	}
	if symbols := within("-_.!@#+:/ "); symbols != "" {
		return symbols[:1]
	}
	if len(ranges) == 0 {
		return "a"
	}
	var others []rune
	for r := ranges[0]; r <= min(ranges[1], 0xFFFF) && len(others) < len(Lower); r++ {
		others = append(others, r)
	}
	if len(others) == 0 {
		return string(ranges[0])
	}
	return string(others)
}

func compact(slots []string) Form {
	var form Form
	for _, slot := range slots {
		fixed := len([]rune(slot)) == 1
		last := len(form) - 1
		switch {
		case fixed && last >= 0 && form[last].Count == 0:
			form[last].Text += slot
		case fixed:
			form = append(form, Part{Text: slot})
		case last >= 0 && form[last].Alphabet == slot:
			form[last].Count++
		default:
			form = append(form, Part{Alphabet: slot, Count: 1})
		}
	}
	return form
}
