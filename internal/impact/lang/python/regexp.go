package python

import (
	"fmt"
	"regexp/syntax"
	"strings"
)

// pathOfRegexp gives the plainest path that a URL pattern matches, with each group as a parameter.
func pathOfRegexp(pattern string) string {
	parsed, err := syntax.Parse(withoutLookarounds(strings.ReplaceAll(pattern, `\Z`, "$")), syntax.Perl)
	if err != nil {
		return strings.Trim(pattern, "^$")
	}
	var path strings.Builder
	writePath(&path, parsed)
	return path.String()
}

// withoutLookarounds removes what Go's regular expressions lack, and which matches no text anyway.
func withoutLookarounds(pattern string) string {
	for _, opening := range []string{"(?=", "(?!", "(?<=", "(?<!"} {
		for start := strings.Index(pattern, opening); start >= 0; start = strings.Index(pattern, opening) {
			end := start + 1
			for depth := 1; depth > 0 && end < len(pattern); end++ {
				switch pattern[end] {
				case '\\':
					end++
				case '(':
					depth++
				case ')':
					depth--
				}
			}
			pattern = pattern[:start] + pattern[min(end, len(pattern)):]
		}
	}
	return pattern
}

func writePath(path *strings.Builder, re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		path.WriteString(string(re.Rune))
	case syntax.OpCapture:
		if re.Name != "" {
			fmt.Fprintf(path, "{%s}", re.Name)
		} else {
			fmt.Fprintf(path, "{arg%d}", re.Cap)
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			writePath(path, sub)
		}
	case syntax.OpAlternate:
		writePath(path, re.Sub[0])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		path.WriteByte('.') // nearly always a dot that was not escaped
	case syntax.OpPlus, syntax.OpCharClass, syntax.OpRepeat:
		path.WriteString("{arg}")
	}
}
