package source

import (
	"regexp"
	"strings"
)

const quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

var (
	hashComments  = regexp.MustCompile(`"""(?s:.*?)"""|` + quoted + `|#[^\n]*`)
	slashComments = regexp.MustCompile("`[^`]*`|" + quoted + `|//[^\n]*|/\*(?s:.*?)\*/`)
	quotedText    = regexp.MustCompile("`[^`]*`|" + quoted)
)

func isWordByte(b byte) bool {
	return b == '_' || b >= '0' && b <= '9' || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z'
}

func withoutComments(file, text string) string {
	comments := slashComments
	if languageOf(file) == python {
		comments = hashComments
	}
	return comments.ReplaceAllStringFunc(strings.ReplaceAll(text, "\r", ""), func(found string) string {
		if found[0] == '#' || found[0] == '/' || strings.HasPrefix(found, `"""`) {
			return ""
		}
		return found
	})
}

// masked has spaces inside each string, so that its brackets and words are only those of the code.
func masked(text string) string {
	return quotedText.ReplaceAllStringFunc(text, func(found string) string { return `"` + strings.Repeat(" ", len(found)-2) + `"` })
}

// enclosed takes text that starts with a bracket, and returns what the bracket holds and what follows it.
func enclosed(text string) (inside, after string) {
	depth := 0
	for i, b := range []byte(masked(text)) {
		switch b {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth == 0 {
				return text[1:i], text[i+1:]
			}
		}
	}
	return text[min(1, len(text)):], ""
}

var continues = regexp.MustCompile(`^\s*[.|]`)

// members splits a block at the commas, semicolons and line ends that are outside all brackets. Each keeps
// its indentation.
func members(block string) (all []string) {
	mask := masked(block) + "\n"
	depth, generics, start := 0, 0, 0
	for i := range len(mask) {
		switch b := mask[i]; {
		case b == '(' || b == '[' || b == '{':
			depth++
		case b == ')' || b == ']' || b == '}':
			depth--
		case depth > 0:
		case b == '<' && i > 0 && isWordByte(mask[i-1]):
			generics++
		case b == '>':
			generics = max(0, generics-1)
		case b == ';' || b == ',' && generics == 0 || b == '\n' && !continues.MatchString(mask[i:min(len(mask), i+80)]):
			if strings.TrimSpace(block[start:i]) != "" {
				all = append(all, block[start:i])
			}
			start, generics = i+1, 0
		}
	}
	return all
}

var annotation = regexp.MustCompile(`^\s*@[\w.]+`)

// cutAnnotations separates a member's leading annotations or decorators from the rest.
func cutAnnotations(member string) (notes, rest string) {
	for rest = member; annotation.MatchString(rest); {
		if rest = rest[len(annotation.FindString(rest)):]; strings.HasPrefix(rest, "(") {
			_, rest = enclosed(rest)
		}
	}
	return member[:len(member)-len(rest)], strings.TrimSpace(rest)
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
