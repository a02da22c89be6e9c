package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

const valuePattern = `-?\?(?:::\w+(?: (?:PRECISION|VARYING|WITH(?:OUT)? TIME ZONE))?)?`

var (
	valueList  = regexp.MustCompile(valuePattern + `(?: ?, ?` + valuePattern + `)+`)
	listOfOne  = regexp.MustCompile(`(?i)(\bin ?)\( ?` + valuePattern + ` ?\)`)
	quotedName = regexp.MustCompile("\"(\\w+)\"|`(\\w+)`")
	// gluedName has only its closing quote between it and the next word.
	gluedName = regexp.MustCompile("(\"\\w+\"|`\\w+`)\\b")
	rowList   = regexp.MustCompile(`(\(\?(?:, …)?\))(?: ?, ?\(\?(?:, …)?\))+`)
)

// Fingerprint puts a statement on one line, without its comments and its values. Lists of values of
// any length look the same.
func Fingerprint(sql string) string {
	var text strings.Builder
	end := 0
	for _, t := range Tokenize(sql) {
		if t.Start > end && text.Len() > 0 {
			text.WriteByte(' ')
		}
		if end = t.End; t.Kind == String || t.Kind == Number || t.Kind == Parameter {
			text.WriteByte('?')
		} else {
			text.WriteString(sql[t.Start:t.End])
		}
	}
	fingerprint := strings.TrimRight(text.String(), "; ")
	if strings.Contains(fingerprint, "(") || strings.Contains(fingerprint, "?,") {
		fingerprint = valueList.ReplaceAllString(fingerprint, "?, …")
		fingerprint = rowList.ReplaceAllString(listOfOne.ReplaceAllString(fingerprint, "$1(?, …)"), "$1")
	}
	return fingerprint
}

// longest is the length in bytes that Shorten aims for, which a quotation in a report holds whole.
const longest = 240

// Shorten fits a fingerprint into a sentence. It drops needless quotes, then the lists of columns, and
// then the middle, but keeps the table that the statement is about and the end of its conditions.
func Shorten(sql string) string {
	sql = quotedName.ReplaceAllString(gluedName.ReplaceAllString(sql, "$0 "), "$1$2")
	if len(sql) > longest {
		sql = withoutColumns(sql)
	}
	if len(sql) <= longest {
		return sql
	}
	start := cut(sql, 0, 80)
	if tables := Tables(sql); len(tables) > 0 && tables[0].end > len(start) {
		start = cut(sql, 0, 20) + " … " + strings.ToValidUTF8(sql[tables[0].start:min(tables[0].end, tables[0].start+140)], "")
	}
	return start + " … " + cut(sql, len(sql)-(longest-len(start)-len(" … ")), len(sql))
}

// cut leaves out a word that the range would split, unless that is all it holds.
func cut(text string, from, to int) string {
	part := text[from:to]
	if space := strings.IndexByte(part, ' '); from > 0 && text[from-1] != ' ' && space >= 0 {
		part = part[space:]
	}
	if space := strings.LastIndexByte(part, ' '); to < len(text) && text[to] != ' ' && space > 0 {
		part = part[:space]
	}
	return strings.TrimSpace(strings.ToValidUTF8(part, ""))
}

// withoutColumns replaces what stands between each SELECT and its FROM, unless that holds a subquery.
func withoutColumns(sql string) string {
	var text strings.Builder
	kept, listStart, depth := 0, -1, 0
	for _, t := range Tokenize(sql) {
		switch {
		case t.Is("select"):
			listStart, depth = t.End, 0
		case t.Is("("):
			depth++
		case t.Is(")"):
			depth--
		case t.Is("from") && depth == 0 && listStart >= 0:
			if t.Start-listStart > 20 {
				text.WriteString(sql[kept:listStart] + " … ")
				kept = t.Start
			}
			listStart = -1
		}
	}
	return text.String() + sql[kept:]
}

// Verb is a statement's first keyword, in lower case.
func Verb(sql string) string {
	tokens := Tokenize(sql[:min(len(sql), 40)])
	if at := slices.IndexFunc(tokens, func(t Token) bool { return t.Kind == Word }); at >= 0 {
		return strings.ToLower(tokens[at].Text)
	}
	return ""
}
