package logs

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

const escape = 0x1b

// appendUncoloured appends the text without a terminal's control sequences.
func appendUncoloured(bare, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, []byte{escape, '['})
		if bare = append(bare, before...); !found {
			return bare
		}
		text = bytes.TrimLeft(after, "0123456789;:?")
		if len(text) > 0 && text[0] >= '@' && text[0] <= '~' {
			text = text[1:]
		}
	}
}

// binary reports whether a line is not text. A few stray bytes, as Latin-1 leaves, do not make it so.
func binary(line []byte) bool {
	const enough = 64
	read, odd := 0, 0
	for ; read < enough && len(line) > 0; read++ {
		letter, size := utf8.DecodeRune(line)
		if letter == utf8.RuneError || letter < ' ' && letter != '\t' {
			odd++
		}
		line = line[size:]
	}
	return 4*odd > read
}

// printable leaves out what a terminal would obey, and what a database would refuse to store.
func printable(text string) string {
	return strings.Map(func(letter rune) rune {
		if unicode.IsControl(letter) && letter != '\n' {
			return ' '
		}
		return letter
	}, strings.ToValidUTF8(text, "?"))
}
