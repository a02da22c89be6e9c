package textfile

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	const want = "name: café\n\nprice: 5 €\n"
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":              unicode.UTF8,
		"UTF-8 with mark":    unicode.UTF8BOM,
		"UTF-16LE":           unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":           unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16LE with mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"UTF-32LE with mark": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE":           utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
		"Windows-1252":       charmap.Windows1252,
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			data, err := saved.NewEncoder().String(strings.ReplaceAll(want, "\n", lineEnd))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode([]byte(data)); err != nil || string(got) != want {
				t.Errorf("%s with %q: got %q, %v", name, lineEnd, got, err)
			}
		}
	}
}

func TestEmptyFiles(t *testing.T) {
	for _, data := range []string{"", "\xef\xbb\xbf", "\xff\xfe"} {
		if got, err := Decode([]byte(data)); err != nil || len(got) != 0 {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	for data, want := range map[string]string{
		"PK\x03\x04\x00\x00":       "not a text file",
		"\xff\xfea\x00b":           "cut short",
		"a: café\nb: caf\xe9\n":    "line 2",
		"a: 1\n\xff\xfeb\x00:\x00": "not a text file",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}
