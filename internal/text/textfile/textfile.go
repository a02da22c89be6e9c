// Package textfile reads text the same way, however an editor or a shell saved it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// Decode returns data as UTF-8 with LF line ends and no byte-order mark. It reads UTF-8, UTF-16
// and UTF-32 with or without a mark, and Windows-1252, which PowerShell's Set-Content writes. Line
// numbers stay the same. A file that needs no change is returned as it is, not copied.
func Decode(data []byte) ([]byte, error) {
	text, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("this is not a text file (it holds NUL bytes); save it as UTF-8 text")
	}
	for bytes.HasPrefix(text, []byte(byteOrderMark)) {
		text = text[len(byteOrderMark):]
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
			text = bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
		}
	}
	return text, nil
}

func toUTF8(data []byte) ([]byte, error) {
	if wide, unit := wideEncoding(data); wide != nil {
		if len(data)%unit != 0 {
			return nil, fmt.Errorf("this UTF-%d text is cut short, or mixed with another encoding; save it as UTF-8", unit*8)
		}
		return wide.NewDecoder().Bytes(data)
	}
	if utf8.Valid(data) {
		return data, nil
	}
	if line, mixed := brokenUTF8(data); mixed {
		return nil, fmt.Errorf("line %d is not valid UTF-8, though other text is; save the whole file as UTF-8", line)
	}
	return charmap.Windows1252.NewDecoder().Bytes(data)
}

// wideEncoding recognises UTF-16 and UTF-32, and gives the size of their code unit. Without a
// mark it goes by where the zero bytes of a first, ASCII character fall, as YAML does.
func wideEncoding(data []byte) (wide encoding.Encoding, unit int) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return nil, 0
	case starts("\x00\x00\xfe\xff"), starts("\x00\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case starts("\xff\xfe\x00\x00"), bytes.HasPrefix(data[1:], []byte("\x00\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case starts("\xfe\xff"), data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	case starts("\xff\xfe"), data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	}
	return nil, 0
}

// brokenUTF8 finds the first invalid byte's line, and whether data also holds real multi-byte
// UTF-8. No one encoding reads such a mixture correctly.
func brokenUTF8(data []byte) (line int, mixed bool) {
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == utf8.RuneError && size == 1 && line == 0 {
			line = 1 + bytes.Count(data[:i], []byte("\n"))
		}
		mixed = mixed || size > 1
		i += size
	}
	return line, mixed
}
