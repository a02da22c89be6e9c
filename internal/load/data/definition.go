package data

import (
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// closing returns the position of the bracket that closes the one at open.
func closing(tokens []sqltext.Token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		if tokens[i].Is("(") {
			depth++
		} else if tokens[i].Is(")") {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens) - 1
}

// splitAt cuts tokens at each separator that is outside brackets.
func splitAt(tokens []sqltext.Token, separator string) [][]sqltext.Token {
	var parts [][]sqltext.Token
	from := 0
	for i := 0; i < len(tokens); i++ {
		if tokens[i].Is("(") {
			i = closing(tokens, i)
		} else if tokens[i].Is(separator) {
			parts, from = append(parts, tokens[from:i]), i+1
		}
	}
	return append(parts, tokens[from:])
}

// checksIn returns the conditions of the checks in a CREATE TABLE statement.
func checksIn(definition string) []string {
	var checks []string
	tokens := sqltext.Tokenize(definition)
	for i := 0; i+2 < len(tokens); i++ {
		if tokens[i].Is("check") && tokens[i+1].Is("(") {
			checks = append(checks, definition[tokens[i+1].End:tokens[closing(tokens, i+1)].Start])
		}
	}
	return checks
}

// indexParts returns the text of each key in an index's definition, and the condition of a partial one.
func indexParts(definition string) (keys []string, where string) {
	tokens := sqltext.Tokenize(definition)
	for open, t := range tokens {
		if !t.Is("(") {
			continue
		}
		end := closing(tokens, open)
		for _, key := range splitAt(tokens[open+1:max(end, open+1)], ",") {
			if len(key) > 0 {
				keys = append(keys, definition[key[0].Start:key[len(key)-1].End])
			}
		}
		if end+1 < len(tokens) && tokens[end+1].Is("where") {
			where = strings.TrimSpace(definition[tokens[end+1].End:])
		}
		break
	}
	return keys, where
}

// literalsIn returns the strings or the numbers in a piece of SQL.
func literalsIn(sql string, kind sqltext.Kind) []string {
	var literals []string
	for _, token := range sqltext.Tokenize(sql) {
		if token.Kind == kind {
			literals = append(literals, token.Text)
		}
	}
	return literals
}

// literal writes text as a string. On MySQL the session must have NO_BACKSLASH_ESCAPES.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
