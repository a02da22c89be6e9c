package config

import (
	"errors"
	"strings"
	"testing"
)

func FuzzSavedFile(f *testing.F) {
	for _, seed := range []string{
		"", "service: {start: ./app}\n", "\ufeffservice:\r\n  start: ./app\r\n  env: {A: \"${B}\"}\r\n", "\xff\xfea\x00:\x00", "a: caf\xe9",
		"services:\n  a: &a {dir: a, start: x}\n  b: {<<: *a, dir: b}\n", "a: &a [*a]", "service: [", "endpionts: {}", "? [a]\n: b\n---\nc",
		"target: {head: 'https://pr-{number}.example.com', base: 'https://example.com'}\nauth: {login: {request: POST /in, body: {a: [1, null]}}}\n",
		"service: {start: x}\nendpoints: {always: get /a/:id, never: ['* /**']}\nthresholds: {latency: 5%, floor: 1e400ms}\nload: {vus: -1}\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := Parse(FileName, data)
		if err != nil {
			if _, ok := errors.AsType[*Mistake](err); !ok || !strings.HasPrefix(err.Error(), FileName) {
				t.Errorf("the error does not point into the file: %v", err)
			}
			return
		}
		if (len(parsed.Services) > 0) == (parsed.Target != nil) {
			t.Errorf("want either services or a target: %+v", parsed)
		}
		if _, err := ParsePartial(FileName, data); err != nil {
			t.Errorf("a whole config is not a valid partial one: %v", err)
		}
	})
}
