package values

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// Pattern is a JSON Schema pattern. Go has no lookaheads, so they are kept apart and taken to
// stand at the start, as they do in password rules.
type Pattern struct {
	main      *regexp.Regexp
	tree      *syntax.Regexp
	required  []*regexp.Regexp
	forbidden []*regexp.Regexp
}

var (
	unicodeEscape = regexp.MustCompile(`\\u([0-9A-Fa-f]{4})`)
	hugeRepeat    = regexp.MustCompile(`\{(\d+),\d{4,}\}`)
)

// Parse reads a pattern, and reports false for one that it cannot follow.
func Parse(source string) (*Pattern, bool) {
	source = unicodeEscape.ReplaceAllString(source, `\x{$1}`)
	source = hugeRepeat.ReplaceAllString(source, `{$1,}`)
	source = strings.ReplaceAll(source, `\Z`, `\z`)
	p := &Pattern{}
	source = p.cutLookarounds(source)
	var err error
	if p.main, err = regexp.Compile(source); err != nil {
		return nil, false
	}
	if p.tree, err = syntax.Parse(source, syntax.Perl); err != nil {
		return nil, false
	}
	return p, true
}

// Match reports whether text satisfies the pattern.
func (p *Pattern) Match(text string) bool {
	for _, ahead := range p.required {
		if !ahead.MatchString(text) {
			return false
		}
	}
	for _, ahead := range p.forbidden {
		if ahead.MatchString(text) {
			return false
		}
	}
	return p.main.MatchString(text)
}

var lookaround = regexp.MustCompile(`^\(\?<?[=!]`)

func (p *Pattern) cutLookarounds(source string) string {
	var rest strings.Builder
	for i := 0; i < len(source); {
		opening := lookaround.FindString(source[i:])
		if opening == "" {
			next := tokenEnd(source, i)
			rest.WriteString(source[i:next])
			i = next
			continue
		}
		end := groupEnd(source, i)
		inner := strings.TrimSuffix(source[i+len(opening):end], ")")
		if ahead, err := regexp.Compile("^(?:" + inner + ")"); err == nil && strings.Trim(rest.String(), "^(?:") == "" {
			switch opening {
			case "(?=":
				p.required = append(p.required, ahead)
			case "(?!":
				p.forbidden = append(p.forbidden, ahead)
			}
		}
		i = end
	}
	return rest.String()
}

// tokenEnd steps over one byte, escape or character class.
func tokenEnd(source string, i int) int {
	switch source[i] {
	case '\\':
		i++
	case '[':
		for i++; i < len(source) && source[i] != ']'; i++ {
			if source[i] == '\\' {
				i++
			}
		}
	}
	return min(i+1, len(source))
}

func groupEnd(source string, i int) int {
	for depth := 0; i < len(source); i = tokenEnd(source, i) {
		switch source[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(source)
}
