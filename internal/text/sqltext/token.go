// Package sqltext reads the SQL of Postgres, MySQL and SQLite without parsing it: its tokens, its
// fingerprint, and the tables and columns that it names.
package sqltext

import "strings"

// Kind is the sort of a token.
type Kind int

// The kinds of token. Quoted is a name in double quotes or backticks.
const (
	Word Kind = iota
	Quoted
	String
	Number
	Parameter
	Sign
)

// Token is a piece of SQL.
type Token struct {
	Kind Kind
	// Text has no quotes.
	Text string
	// Start and End are offsets into the SQL.
	Start, End int
}

// Is reports whether the token is one of the keywords or signs, in any case.
func (t Token) Is(texts ...string) bool {
	for _, text := range texts {
		if (t.Kind == Word || t.Kind == Sign) && strings.EqualFold(t.Text, text) {
			return true
		}
	}
	return false
}

func (t Token) isName() bool { return t.Kind == Word || t.Kind == Quoted }

// Tokenize leaves out spaces and comments. A string or a comment that is never closed runs to the end.
func Tokenize(sql string) []Token {
	var tokens []Token
	for at := 0; at < len(sql); {
		if blank := blankAt(sql[at:]); blank > 0 {
			at += blank
			continue
		}
		t := firstToken(sql[at:])
		t.Start, t.End = at, at+t.End
		tokens, at = append(tokens, t), t.End
	}
	return tokens
}

// blankAt is the length of the space or comment with which sql starts.
func blankAt(sql string) int {
	through := func(end string) int {
		if at := strings.Index(sql[2:], end); at >= 0 {
			return 2 + at + len(end)
		}
		return len(sql)
	}
	switch {
	case sql[0] <= ' ':
		return 1
	case strings.HasPrefix(sql, "--"):
		return through("\n")
	case strings.HasPrefix(sql, "/*"):
		return through("*/")
	default:
		return 0
	}
}

func firstToken(sql string) Token {
	spanning := func(kind Kind, within func(byte) bool) Token {
		end := 1
		for end < len(sql) && within(sql[end]) {
			end++
		}
		return Token{Kind: kind, Text: sql[:end], End: end}
	}
	switch first, pair := sql[0], sql[:min(2, len(sql))]; {
	case first == '\'':
		return quoted(String, sql)
	case first == '"' || first == '`':
		return quoted(Quoted, sql)
	case isDigit(first):
		return spanning(Number, func(c byte) bool { return c == '.' || inWord(c) })
	case first == '?':
		return spanning(Parameter, isDigit)
	case (first == '$' || first == ':' || first == '@') && len(pair) == 2 && inWord(pair[1]):
		return spanning(Parameter, inWord)
	case inWord(first):
		return spanning(Word, func(c byte) bool { return c == '$' || inWord(c) })
	case pair == "::" || pair == "<=" || pair == ">=" || pair == "!=" || pair == "<>":
		return Token{Kind: Sign, Text: pair, End: 2}
	default:
		return Token{Kind: Sign, Text: sql[:1], End: 1}
	}
}

// quoted reads up to the closing mark. A doubled mark stands for itself.
func quoted(kind Kind, sql string) Token {
	mark := sql[:1]
	for at := 1; at < len(sql); at++ {
		if sql[at] != sql[0] {
			continue
		}
		if at++; at == len(sql) || sql[at] != sql[0] {
			return Token{Kind: kind, Text: strings.ReplaceAll(sql[1:at-1], mark+mark, mark), End: at}
		}
	}
	return Token{Kind: kind, Text: sql[1:], End: len(sql)}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool {
	return c == '_' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}
