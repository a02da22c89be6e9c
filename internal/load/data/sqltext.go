package data

import (
	"regexp"
	"strings"
)

type tokenKind int

const (
	wordToken tokenKind = iota
	quotedToken
	stringToken
	numberToken
	signToken
)

// token is a piece of the SQL that a catalog holds only as text: checks, and keys on expressions.
type token struct {
	kind tokenKind
	// text has no quotes.
	text       string
	start, end int
}

func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == signToken) && strings.EqualFold(t.text, text)
}

var tokenPattern = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`" +
	`|\d+(?:\.\d+)?|[\pL_][\pL\d_$]*|::|[<>!]=|<>|\S`)

func tokenize(text string) []token {
	var tokens []token
	for _, span := range tokenPattern.FindAllStringIndex(text, -1) {
		t := token{kind: signToken, text: text[span[0]:span[1]], start: span[0], end: span[1]}
		switch first := t.text[:1]; {
		case strings.HasPrefix(t.text, "--"), strings.HasPrefix(t.text, "/*"):
			continue
		case len(t.text) > 1 && strings.Contains("'\"`", first):
			t.kind, t.text = quotedToken, strings.ReplaceAll(t.text[1:len(t.text)-1], first+first, first)
			if first == "'" {
				t.kind = stringToken
			}
		case first >= "0" && first <= "9":
			t.kind = numberToken
		case first == "_" || strings.ToLower(t.text) != strings.ToUpper(t.text) || first >= "\x80":
			t.kind = wordToken
		}
		tokens = append(tokens, t)
	}
	return tokens
}

// closing returns the position of the bracket that closes the one at open.
func closing(tokens []token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		if tokens[i].is("(") {
			depth++
		} else if tokens[i].is(")") {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens) - 1
}

// splitAt cuts tokens at each separator that is outside brackets.
func splitAt(tokens []token, separator string) [][]token {
	var parts [][]token
	from := 0
	for i := 0; i < len(tokens); i++ {
		if tokens[i].is("(") {
			i = closing(tokens, i)
		} else if tokens[i].is(separator) {
			parts, from = append(parts, tokens[from:i]), i+1
		}
	}
	return append(parts, tokens[from:])
}

// checksIn returns the conditions of the checks in a CREATE TABLE statement.
func checksIn(definition string) []string {
	var checks []string
	tokens := tokenize(definition)
	for i := 0; i+2 < len(tokens); i++ {
		if tokens[i].is("check") && tokens[i+1].is("(") {
			checks = append(checks, definition[tokens[i+1].end:tokens[closing(tokens, i+1)].start])
		}
	}
	return checks
}

// indexParts returns the text of each key in an index's definition, and the condition of a partial one.
func indexParts(definition string) (keys []string, where string) {
	tokens := tokenize(definition)
	for open, t := range tokens {
		if !t.is("(") {
			continue
		}
		end := closing(tokens, open)
		for _, key := range splitAt(tokens[open+1:max(end, open+1)], ",") {
			if len(key) > 0 {
				keys = append(keys, definition[key[0].start:key[len(key)-1].end])
			}
		}
		if end+1 < len(tokens) && tokens[end+1].is("where") {
			where = strings.TrimSpace(definition[tokens[end+1].end:])
		}
		break
	}
	return keys, where
}
