package logs

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// wordFields are the fields of a structured line that hold its words.
var wordFields = [...]string{
	"msg", "message", "Message", "event", "text", "@message", "@m", "@mt",
	"error", "err", "error.message", "error_message", "errorMessage", "reason", "cause",
	"exception", "Exception", "exception.message", "@x", "exc_info", "stack_trace", "sql", "query", "statement",
}

// appendWords appends what a JSON or logfmt line says, without its other fields. Any other line is
// appended whole.
func appendWords(words, line []byte) []byte {
	start := len(words)
	add := func(text string) {
		if text == "" {
			return
		}
		if len(words) > start {
			words = append(words, ": "...)
		}
		words = append(words, text...)
	}
	line = line[:min(len(line), longestExample)]
	switch {
	case bytes.HasPrefix(line, []byte("{")):
		jsonWords(string(line), add)
	case isLogfmt(line):
		logfmtWords(string(line), add)
	}
	if len(words) == start {
		return append(words, line...)
	}
	return words
}

func jsonWords(line string, add func(string)) {
	var found [len(wordFields)]string
	var read func(key, value gjson.Result) bool
	read = func(key, value gjson.Result) bool {
		if at := slices.Index(wordFields[:], key.Str); at >= 0 {
			if value.IsObject() {
				value = value.Get("message")
			}
			found[at] = cmp.Or(found[at], summary(value.Str))
		} else if (key.Str == "fields" || key.Str == "attributes") && value.IsObject() {
			value.ForEach(read)
		}
		return true
	}
	gjson.Parse(line).ForEach(read)
	for _, text := range slices.Compact(slices.DeleteFunc(found[:], func(text string) bool { return text == "" })) {
		add(text)
	}
}

// summary is the line of a stack trace that names the error. Other text is left whole.
func summary(text string) string {
	switch first, rest, several := strings.Cut(text, "\n"); {
	case several && strings.HasPrefix(first, "Traceback ("):
		rest = strings.TrimSpace(rest)
		return rest[strings.LastIndexByte(rest, '\n')+1:]
	case several && strings.HasPrefix(strings.TrimSpace(rest), "at "):
		return first
	}
	return text
}

func isLogfmt(line []byte) bool {
	at := bytes.IndexAny(line[:min(len(line), 24)], "= ")
	return at > 0 && line[at] == '='
}

func logfmtWords(line string, add func(string)) {
	for line != "" {
		key, rest, ok := strings.Cut(line, "=")
		if !ok {
			return
		}
		value, _, _ := strings.Cut(rest, " ")
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			value = quoted
		}
		line = rest[len(value):]
		if slices.Contains(wordFields[:], key[strings.LastIndexByte(key, ' ')+1:]) {
			if text, err := strconv.Unquote(value); err == nil {
				value = text
			}
			add(summary(value))
		}
	}
}

// stamp is the time and the level that start a plain line.
var stamp = regexp.MustCompile(`^(\s*(` +
	`(time=|ts=)?["\[]?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z| ?[+-]\d\d:?\d\d)?["\]]?|` +
	`level=\w+|\[?(DEBUG|INFO|WARN|WARNING|ERROR)\b\]?:?))+\s*`)

// message is what a log line says, without its time and level.
func message(line string) string {
	// A structured line spells its colours out, so they show only once it is decoded.
	words := appendUncoloured(nil, appendWords(nil, []byte(strings.TrimSpace(line))))
	return strings.TrimSpace(stamp.ReplaceAllString(printable(string(words)), ""))
}
