package openapi

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestWhatPastingLeavesInADocumentIsNamed(t *testing.T) {
	t.Parallel()
	const start, space, fenced = "openapi: 3.0.3\npaths:\n  /a:\n", "the line has a no-break space", "the line is a Markdown code fence"
	for text, want := range map[string]string{
		"openapi:\u00a03.0.3":                      "a:1: " + space,
		"openapi:\u00a03.0.3\npaths: {}":           "a:1: " + space,
		"openapi: 3.0.3\npaths\u00a0:\n  /a: {}":   "a:2: " + space,
		start + "    get:\u00a0{}":                 "a:4: " + space,
		"{\"openapi\":\u00a0\"3.0.3\"}":            "a:1: " + space,
		"Here:\n```yaml\n" + start + "```":         "a:2: " + fenced,
		"~~~\n" + start + "~~~":                    "a:1: " + fenced,
		"```json\n{\"openapi\": \"3.0.3\"}\n```":   "a:1: " + fenced,
		start + "    summary:\n      Note:\u00a0a": "",
	} {
		_, err := Read(t.Context(), fstest.MapFS{"a": {Data: []byte(text)}}, "a")
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
