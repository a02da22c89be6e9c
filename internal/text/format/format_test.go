package format

import (
	"strings"
	"testing"
)

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "pair"), "1 pair"},
		{Count(1234567, "pair"), "1,234,567 pairs"},
		{MS(0.256), "0.26 ms"},
		{MS(999.7), "1.0 s"},
		{Bytes(1536), "1.5 KB"},
		{Bytes(48 << 20), "48 MB"},
		{Percent(0.0412), "4.1%"},
		{Signed(-0.25), "-25%"},
		{Signed(-0.0001), "0%"},
		{Quote("a `b`\n  c"), "`a 'b' c`"},
		{Excerpt(strings.Repeat("é", 400)), strings.Repeat("é", 300) + "…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
