// Package redact hides secrets in text that is about to be shown or stored.
package redact

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

const (
	// Hiding a value shorter than this would garble every number, and protect nothing.
	minLength = 3
	// A value shorter than this is hidden only as a word of its own: "test", but not "latest".
	minLengthInsideWords = 8
)

// Redactor hides the values it was given, and whatever is shaped like a credential or an email
// address. It is safe for concurrent use. A nil Redactor knows no values, and still hides the shapes.
type Redactor struct {
	mu sync.RWMutex
	// forms holds each value in each of its encodings.
	forms map[string]struct{}
}

// New returns a Redactor that knows the secrets.
func New(secrets ...string) *Redactor {
	r := &Redactor{}
	r.Add(secrets...)
	return r
}

// Add makes more secrets known.
func (r *Redactor) Add(secrets ...string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forms == nil {
		r.forms = map[string]struct{}{}
	}
	for _, secret := range secrets {
		for _, form := range encodings(strings.TrimSpace(secret)) {
			r.forms[form] = struct{}{}
		}
	}
}

// String returns text with each secret replaced by Mask. Redacting it again changes nothing.
func (r *Redactor) String(text string) string {
	// All spans are found in the original, so that hiding one secret cannot break up another.
	spans := append(r.knownSpans(text), shapeSpans(text)...)
	if len(spans) == 0 {
		return text
	}
	spans = append(spans, occurrences(text, Mask)...)
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	written := 0
	for i, s := range spans {
		if i == 0 || s.start > written {
			out.WriteString(text[written:s.start])
			out.WriteString(Mask)
		}
		written = max(written, s.end)
	}
	out.WriteString(text[written:])
	return out.String()
}

type span struct{ start, end int }

func (r *Redactor) knownSpans(text string) []span {
	if r == nil {
		return nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	var spans []span
	for form := range r.forms {
		for _, s := range occurrences(text, form) {
			if len(form) >= minLengthInsideWords || standsAlone(text, s) {
				spans = append(spans, s)
			}
		}
	}
	return spans
}

func occurrences(text, form string) []span {
	var spans []span
	for from := 0; ; {
		i := strings.Index(text[from:], form)
		if i < 0 {
			return spans
		}
		spans = append(spans, span{from + i, from + i + len(form)})
		from += i + 1
	}
}

func standsAlone(text string, s span) bool {
	// The letter or digits of an escape such as \n or %3D are no part of a word.
	afterEscape := (s.start >= 2 && text[s.start-2] == '\\') || (s.start >= 3 && text[s.start-3] == '%')
	joinedBefore := s.start > 0 && alphanumeric(text[s.start-1]) && alphanumeric(text[s.start]) && !afterEscape
	joinedAfter := s.end < len(text) && alphanumeric(text[s.end]) && alphanumeric(text[s.end-1])
	return !joinedBefore && !joinedAfter
}

func alphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
