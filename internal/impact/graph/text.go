package graph

import (
	"bytes"
	"iter"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Clean returns source as UTF-8 with plain line ends. Bytes of a legacy encoding become U+FFFD.
func Clean(data []byte) []byte {
	if text, err := textfile.Decode(data); err == nil {
		return text
	}
	return bytes.ReplaceAll(bytes.ToValidUTF8(data, []byte("\uFFFD")), []byte("\r\n"), []byte("\n"))
}

// MayNameFile reports whether a string literal is worth keeping in Def.Strings.
func MayNameFile(literal string) bool {
	return len(literal) > 1 && len(literal) < 200 && !strings.ContainsAny(literal, " \t\n<>=?,;")
}

// Words yields the identifiers of text that no parser reads.
func Words(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
