// Package format words numbers and quotations, so that they read the same in every part of a report.
package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Thousands writes a count with commas.
func Thousands(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count writes a count with its noun, in the plural where it needs to be.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Thousands(n) + " " + noun
}

// MS writes a time that is given in milliseconds.
func MS(ms float64) string {
	switch {
	case ms < 0.995:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 99.95:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	default:
		return fmt.Sprintf("%.1f s", ms/1000)
	}
}

// Bytes writes an amount of memory.
func Bytes(bytes float64) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%.0f bytes", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KB", bytes/(1<<10))
	default:
		return fmt.Sprintf("%.0f MB", bytes/(1<<20))
	}
}

// Percent writes the size of a fraction.
func Percent(fraction float64) string { return hundredths(fraction) + "%" }

// Signed writes a fraction as a percentage with its sign.
func Signed(fraction float64) string { return Points(fraction) + "%" }

// Points writes a fraction as percentage points with their sign.
func Points(fraction float64) string {
	switch digits := hundredths(fraction); {
	case math.IsNaN(fraction) || math.IsInf(fraction, 0):
		return "?"
	case digits == "0":
		return digits
	case fraction < 0:
		return "-" + digits
	default:
		return "+" + digits
	}
}

func hundredths(fraction float64) string {
	value := math.Abs(fraction * 100)
	if value >= 9.95 {
		return fmt.Sprintf("%.0f", value)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0")
}

// Excerpt puts someone else's text on one short line.
func Excerpt(text string) string {
	const most = 300
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")
	if utf8.RuneCountInString(text) > most {
		text = string([]rune(text)[:most]) + "…"
	}
	return text
}

// Quote marks an excerpt as a quotation, which the report shows as code.
func Quote(text string) string { return "`" + strings.ReplaceAll(Excerpt(text), "`", "'") + "`" }
