package textfile

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	const want = "name: café\n\nprice: 5 €\n"
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":              unicode.UTF8,
		"UTF-8 with mark":    unicode.UTF8BOM,
		"UTF-16LE with mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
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
	for name, data := range map[string]string{
		"an archive":            "PK\x03\x04\x00\x00",
		"Windows-1252":          "b: caf\xe9\n",
		"the same after a mark": "\xef\xbb\xbfb: caf\xe9\n",
		"UTF-16 with no mark":   "a\x00:\x00",
		"UTF-32":                "\xff\xfe\x00\x00a\x00\x00\x00",
		"UTF-16 after UTF-8":    "a: 1\n\xff\xfeb\x00:\x00",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
