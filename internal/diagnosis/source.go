package diagnosis

import (
	"regexp"
	"strings"
)

// sourceFile is one version of a file. Its structure is read from indentation, which serves every language.
type sourceFile struct {
	lines []string
	// code marks the lines that are more than a comment, an import or punctuation.
	code   []bool
	redact func(string) string
	// functions remembers the answers of function, which a profile asks for again and again.
	functions map[int]int
	// topLevel has the names in each definition outside a function. It is filled when first needed.
	topLevel map[string][]string
}

// lower is a line in lower case, without its indentation.
func (s *sourceFile) lower(index int) string {
	text := strings.TrimSpace(s.lines[index])
	return strings.ToLower(text[:min(len(text), longestLine)])
}

// depth is negative for a blank line.
func (s *sourceFile) depth(index int) int {
	text := strings.TrimRight(s.lines[index], " \t\r")
	if text == "" {
		return -1
	}
	return len(text) - len(strings.TrimLeft(text, " \t"))
}

var (
	// privateField is how a member of a JavaScript class may start, where other languages have a comment.
	privateField = regexp.MustCompile(`^#\w`)
	javaScript   = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
	// blockComments has the end of each comment that can span lines.
	blockComments = map[string]string{"/*": "*/", "<!--": "-->", `"""`: `"""`, "'''": "'''"}
)

func (s *sourceFile) setText(name, text string) {
	s.lines = strings.Split(text, "\n")
	s.code = make([]bool, len(s.lines))
	var awaited, previous string
	for i := range s.lines {
		text := s.lower(i)
		if awaited != "" {
			if strings.Contains(s.lines[i], awaited) {
				awaited = ""
			}
			continue
		}
		s.code[i] = !trivia.MatchString(text) || privateField.MatchString(text) && javaScript.MatchString(name)
		// Python's quotes start a docstring only at the top of a file or a block. Elsewhere they may hold SQL.
		docstring := previous == "" || strings.HasSuffix(previous, ":")
		for start, end := range blockComments {
			if rest, starts := strings.CutPrefix(strings.TrimSpace(s.lines[i]), start); starts && (start != end || docstring) {
				if s.code[i] = false; !strings.Contains(rest, end) {
					awaited = end
				}
			}
		}
		if text != "" && !strings.HasPrefix(text, "#") {
			previous = text
		}
	}
}

// trivia is a comment, an import, or a line of punctuation.
var trivia = regexp.MustCompile(`^(//|#|/\*|--(\s|$)|<!--|(import|from|package|using)\s[^=]*$|"[\w./-]+"$|(const|let|var) .*= require\(|[^a-z0-9]*$)`)

// reach bounds how far a line's surroundings are read.
const reach = 400

// codeNear is the number of the line of code that is nearest to a place, or 0.
func (s *sourceFile) codeNear(number int) int {
	for distance := range reach {
		for _, near := range []int{number + distance, number - distance} {
			if near >= 1 && near <= len(s.lines) && s.code[near-1] {
				return near
			}
		}
	}
	return 0
}

// openers lists the lines that open the blocks around one, the innermost first.
func (s *sourceFile) openers(index int) []int {
	var openers []int
	depth := s.depth(index)
	for i := index - 1; i >= max(index-reach, 0) && depth > 0; i-- {
		// A line that starts with ")" only ends a long signature.
		if d := s.depth(i); d >= 0 && d < depth && s.code[i] && !strings.HasPrefix(s.lower(i), ")") {
			openers, depth = append(openers, i), d
		}
	}
	return openers
}

var (
	functionStart = pattern(
		`^((export|default|async|pub|private|public|override|suspend) )*(def|func|function|fun|fn)\b`,
		`^(public|private|protected|static)\b[^=]*\([^;]*$`,
		`^([\w<>\[\],?]+ )*\w+\([^=]*\)[^=]*\{$`,
		`^(export )?(const|let|var) \w+[^=]*= (async )?(function\b|\(.*=>|\w+ =>)`,
		`^[\w.]+\(["'`+"`"+`](\w+ )?/.*(=>|function|func\()`,
	)
	// method starts a function where it stands directly in a class.
	method      = regexp.MustCompile(`^[^=@]*\w\((.*[({,])?$`)
	classStart  = regexp.MustCompile(`^(\w+ )*(class|interface|enum) `)
	controlFlow = regexp.MustCompile(`^(\} )?(if|else|for|while|switch|catch|try|return|new|synchronized ?\(|(public )?record)\b`)
	// opensBlock is any other line that statements stand under.
	opensBlock = pattern(`:$`, `(\)|=>|->) ?\{$`, classStart.String(), `\b(do|finally|select|static) \{$`, `^(const|var) \($`)
	// callbackStart counts as a function only where no named one is around it.
	callbackStart = regexp.MustCompile(`=>|->|\bfunc(tion)? ?\(`)
)

func (s *sourceFile) startsFunction(index int) bool {
	text := s.lower(index)
	if !method.MatchString(text) || functionStart.MatchString(text) {
		return functionStart.MatchString(text) && !controlFlow.MatchString(text)
	}
	openers := s.openers(index)
	return len(openers) > 0 && classStart.MatchString(s.lower(openers[0]))
}

// function is the number of the line that starts the function around a line, or that it decorates. It
// is 0 outside any.
func (s *sourceFile) function(number int) int {
	if number < 1 || number > len(s.lines) {
		return 0
	}
	start, known := s.functions[number]
	if !known {
		start = s.findFunction(number-1) + 1
		s.functions[number] = start
	}
	return start
}

func (s *sourceFile) findFunction(index int) int {
	for index+1 < len(s.lines) && strings.HasPrefix(s.lower(index), "@") {
		index++
	}
	outermostCallback := -1
	for _, i := range append([]int{index}, s.openers(index)...) {
		if s.startsFunction(i) {
			return i
		}
		if i != index && callbackStart.MatchString(s.lower(i)) {
			outermostCallback = i
		}
	}
	return outermostCallback
}

// statement is the number of the line that starts the statement which a line is part of.
func (s *sourceFile) statement(number int) int {
	if number < 1 || number > len(s.lines) {
		return 0
	}
	for _, i := range s.openers(number - 1) {
		if text := s.lower(i); s.startsFunction(i) || controlFlow.MatchString(text) && !strings.HasPrefix(text, "return") || opensBlock.MatchString(text) {
			break
		}
		number = i + 1
	}
	return number
}

// body lists the lines of the function that starts at a line.
func (s *sourceFile) body(start int) []string {
	var body []string
	for i := start - 1; start > 0 && i < min(start+reach, len(s.lines)); i++ {
		text := s.lower(i)
		if !s.code[i] {
			continue
		}
		if i >= start && s.depth(i) <= s.depth(start-1) && !strings.HasPrefix(text, ")") {
			break
		}
		body = append(body, text)
	}
	return body
}

var (
	token           = regexp.MustCompile(`\w+|\S`)
	trailingComment = regexp.MustCompile(`\s+(//|#)\s[^"'` + "`" + `]*$`)
	definitions     = []*regexp.Regexp{
		regexp.MustCompile(`\b(?:def|func|function|fun|class)\s+(?:\([^)]*\) )?(\w+)`),
		regexp.MustCompile(`\bfor \(?(?:const |let |var )?([\w, ]+?) (?:in|of|:=) `),
		// An assignment or a setting, after any modifiers, type or owner.
		regexp.MustCompile(`^(?:[\w<>\[\],.?]+ +)*?(?:[\w-]+\.)*["']?([\w-]+(?:, \w+)*)["']? *(?:[:+]?=(?:[^=>]|$)|:\s)`),
		regexp.MustCompile(`^var (\w+) `),
		// A dependency of Python's, or of Go's.
		regexp.MustCompile(`^([\w-]+)(?:\[.*\])?[=~>]=\d`),
		regexp.MustCompile(`/([\w-]+)(?:/v\d+)? v\d`),
	}
	spelling = strings.NewReplacer("_", "", "-", "")
)

// tokensOf splits code into names and punctuation. A name is spelt alike in snake case and camel case.
func tokensOf(lower string) []string {
	return token.FindAllString(strings.ReplaceAll(trailingComment.ReplaceAllString(lower, ""), "_", ""), -1)
}

// defines lists the names to which a line gives a value, spelt as tokensOf spells them.
func defines(lower string) []string {
	for _, definition := range definitions {
		if match := definition.FindStringSubmatch(lower); match != nil {
			return strings.FieldsFunc(spelling.Replace(match[1]), func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	return nil
}
