package data

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/text/sqltext"
)

// Class groups the column types that take the same values.
type Class int

const (
	Other Class = iota
	Integer
	Decimal
	Boolean
	Text
	UUID
	Timestamp
	Date
	TimeOfDay
	JSON
	Binary
	Enum
)

// typeClasses is tried in order. SQLite accepts any words as a type, hence patterns and not names.
var typeClasses = []struct {
	pattern *regexp.Regexp
	class   Class
}{
	{regexp.MustCompile(`^(bool|tinyint\(1\)|bit\(1\))`), Boolean},
	{regexp.MustCompile(`^(enum|set)\(`), Enum},
	{regexp.MustCompile(`^(uuid|guid)`), UUID},
	{regexp.MustCompile(`^jsonb?$`), JSON},
	{regexp.MustCompile(`\b(tiny|small|medium|big)?int(eger|[248])?\b`), Integer},
	{regexp.MustCompile(`^(numeric|decimal|real|double|float|money)`), Decimal},
	{regexp.MustCompile(`^(timestamp|datetime)`), Timestamp},
	{regexp.MustCompile(`^date$`), Date},
	{regexp.MustCompile(`^time\b`), TimeOfDay},
	{regexp.MustCompile(`blob|bytea|binary`), Binary},
	{regexp.MustCompile(`char|text|clob|^string|^$`), Text},
}

var typeSize = regexp.MustCompile(`\((\d+)(?:, ?(\d+))?\)`)

// typedColumn fills in what the name of a type says.
func typedColumn(name, typeName string) *Column {
	column := &Column{Name: name, Type: typeName}
	lower, isArray := strings.CutSuffix(strings.ToLower(typeName), "[]")
	column.Array = isArray
	for _, candidate := range typeClasses {
		if candidate.pattern.MatchString(lower) {
			column.Class = candidate.class
			break
		}
	}
	switch column.Class {
	case Enum:
		column.Enum = literalsIn(typeName, sqltext.String)
	case Text, Binary, Decimal:
		if size := typeSize.FindStringSubmatch(lower); size != nil {
			digits, _ := strconv.Atoi(size[1])
			fraction, _ := strconv.Atoi(size[2])
			column.Length = digits - fraction
		}
	}
	return column
}
