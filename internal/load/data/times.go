package data

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	hour = 3600
	day  = 24 * hour
	// history is the longest time, in seconds, that a table's new rows are spread over.
	history = 90 * day
)

var (
	writtenTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d:\d\d(.*))?$`)
	// countedTime is seconds since 1970, or thousandths, millionths or billionths of them.
	countedTime = regexp.MustCompile(`^[12]\d{9}((?:\d{3}){0,3})(\.\d+)?$`)
)

// isTime also recognises times that are kept as text or as numbers.
func isTime(c *Column, example cell) bool {
	switch c.Class {
	case Timestamp, Date:
		return true
	case Text:
		return writtenTime.MatchString(example.text)
	case Integer, Decimal:
		name := stem(c.Name)
		if example.sql == "" {
			return strings.HasSuffix(name, "_at") || strings.HasSuffix(name, "_t")
		}
		return timeColumn.MatchString(name) && countedTime.MatchString(example.text)
	}
	return false
}

// time gives older rows earlier times, all before those that the service wrote.
func (s *side) time(t *table, c *column, own *Column, at place) string {
	example, _ := s.example(t, own)
	gap, newest := min(max(history/t.size.span(), 1), hour), s.now.Unix()-hour*int64(1+t.first)
	isDate := own.Class == Date || len(example.text) == len("2006-01-02") && writtenTime.MatchString(example.text)
	if isDate && c.rule.isDistinct() {
		gap, newest = day, s.now.Unix()-day*int64(1+t.first)
	}
	switch {
	case c.rule.kind == future:
		newest += 4 * history
	case c.rule.kind == later && isDate:
		newest += day
	case c.rule.kind == later:
		newest += hour / 2
	}
	return s.cast(s.timeAt(own, example, fmt.Sprintf("(%d - %s * %d)", newest, s.age(t, at), gap)), own)
}

// timeAt writes seconds since 1970 in the form of the example.
func (s *side) timeAt(own *Column, example cell, seconds string) string {
	isNative := s.Kind != SQLite && (own.Class == Timestamp || own.Class == Date)
	text := fmt.Sprintf(s.dialect.timeText, seconds)
	counted, written := countedTime.FindStringSubmatch(example.text), writtenTime.FindStringSubmatch(example.text)
	switch {
	case isNative && own.Class == Date:
		return "CAST(" + fmt.Sprintf(s.dialect.timestamp, seconds) + " AS date)"
	case isNative:
		return fmt.Sprintf(s.dialect.timestamp, seconds)
	case counted != nil:
		return "(" + seconds + " * 1" + strings.Repeat("0", len(counted[1])) + ")"
	case own.Class == Integer || own.Class == Decimal:
		return seconds
	case written == nil && own.Class != Date:
		return text
	case written == nil || written[1] == "":
		return "substr(" + text + ", 1, 10)"
	}
	// The fraction is zeroed, since the sides' examples differ in it.
	rest := fraction.ReplaceAllStringFunc(written[2], func(digits string) string { return "." + strings.Repeat("0", len(digits)-1) })
	return concat("replace("+text+", ' ', '"+written[1]+"')", literal(rest))
}

var fraction = regexp.MustCompile(`^\.\d+`)
