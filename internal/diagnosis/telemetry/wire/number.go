package wire

import (
	"math"

	"github.com/tidwall/gjson"
)

// Number reads a number that may be written as a string. What is not finite counts as zero, since
// the journal cannot hold it.
func Number(value gjson.Result) float64 {
	if n := value.Float(); !math.IsNaN(n) && math.Abs(n) < 1e18 {
		return n
	}
	return 0
}

// Count is Number for a whole one.
func Count(value gjson.Result) int { return int(math.Round(max(Number(value), 0))) }

// Field reads a key that may hold dots or brackets.
func Field(row gjson.Result, name string) gjson.Result { return row.Get(gjson.Escape(name)) }

// Strings reads a list, or a single value as a list of one.
func Strings(value gjson.Result) []string {
	var texts []string
	for _, item := range value.Array() {
		if text := item.String(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
