// Package logs groups a service's output into templates, in a fixed space, and compares the
// templates of two sides.
package logs

import (
	"bytes"
	"hash/maphash"
	"time"
)

const (
	mostTemplates = 4000
	// longestKey is how much of a plain line tells it from others.
	longestKey = 1024
	// Examples are kept whole, for the stack trace that JSON may hold, until they fill exampleSpace.
	longestExample, shortExample, exampleSpace = 16 << 10, 600, 4 << 20
	mostTraces                                 = 300
)

// seed is shared, so that two digests give one template the same key.
var seed = maphash.MakeSeed()

// Origin says where a piece of output came from.
type Origin struct {
	// Endpoint is the one that was under load. It is empty between rounds and before the first.
	Endpoint string
	// At is zero for what was printed before the load.
	At time.Time
	// Weight is how many lines each one stands for: 1, unless the piece is a sample.
	Weight float64
}

// Digest is one side's output. Its zero value is empty.
type Digest struct {
	templates        map[uint64]*template
	lines, nextSweep int
	// exampleBytes and traces count what is being kept.
	exampleBytes, traces int
	// sampled means that some output was not read, and forgetful that rare templates were dropped.
	sampled, forgetful bool
	words, key, bare   []byte
}

// template is the lines that differ only in their numbers, ids and quoted values.
type template struct {
	example string
	frames  []Frame
	count   float64
	// early is the part of count from before the load.
	early      float64
	byEndpoint map[string]float64
	first      time.Time
	// seen counts the lines that were read, and last is the number of the latest.
	seen, last int
}

// Add counts the lines of a piece of output.
func (d *Digest) Add(output []byte, from Origin) {
	if d.templates == nil {
		d.templates = map[uint64]*template{}
	}
	d.sampled = d.sampled || from.Weight > 1
	if bytes.IndexByte(output, escape) >= 0 {
		d.bare = appendUncoloured(d.bare[:0], output)
		output = d.bare
	}
	for start := 0; start < len(output); {
		line, _, _ := bytes.Cut(output[start:], []byte("\n"))
		end := min(start+len(line)+1, len(output))
		if line = bytes.TrimRight(line, "\r"); len(line) > 0 && !binary(line) {
			d.lines++
			if t := d.templateOf(line, output[:start], output[end:]); t != nil {
				t.add(from, d.lines)
			}
		}
		start = end
	}
}

// Revisit reads output that a sample has stood for, and counts only the lines that it missed.
func (d *Digest) Revisit(output []byte, at time.Time) { d.Add(output, Origin{At: at}) }

func (t *template) add(from Origin, number int) {
	if t.count == 0 {
		from.Weight = max(from.Weight, 1)
	}
	t.count += from.Weight
	t.seen, t.last = t.seen+1, number
	switch {
	case from.At.IsZero():
		t.early += from.Weight
	case t.first.IsZero():
		t.first = from.At
	}
	if from.Endpoint != "" {
		t.byEndpoint[from.Endpoint] += from.Weight
	}
}

// templateOf is nil when there is no room for another.
func (d *Digest) templateOf(line, before, after []byte) *template {
	d.words = appendWords(d.words[:0], line)
	d.key = appendMasked(d.key[:0], d.words[:min(len(d.words), longestKey)])
	key := maphash.Bytes(seed, d.key)
	if t := d.templates[key]; t != nil {
		return t
	}
	if len(d.templates) >= mostTemplates && !d.forgetRare() {
		return nil
	}
	longest := longestExample
	if d.exampleBytes > exampleSpace {
		longest = shortExample
	}
	t := &template{example: cutAtWord(line, longest), byEndpoint: map[string]float64{}}
	d.exampleBytes += len(t.example)
	if d.traces < mostTraces {
		if t.frames = traceAround(line, before, after); t.frames != nil {
			d.traces++
		}
	}
	d.templates[key] = t
	return t
}

// cutAtWord leaves no part of a word behind, since half of a secret would not be recognised as one.
func cutAtWord(line []byte, longest int) string {
	if len(line) <= longest {
		return string(line)
	}
	return string(line[:bytes.LastIndexAny(line[:longest], " \t\",")+1])
}

// forgetRare drops the templates that came once or twice and long ago, and reports whether there were any.
func (d *Digest) forgetRare() bool {
	// Sweeping on every line would be slow when nothing can go.
	if d.lines < d.nextSweep {
		return false
	}
	d.nextSweep = d.lines + mostTemplates/8
	size := len(d.templates)
	for key, t := range d.templates {
		if t.seen <= 2 && t.last < d.lines-mostTemplates/2 {
			d.exampleBytes -= len(t.example)
			delete(d.templates, key)
		}
	}
	d.forgetful = d.forgetful || len(d.templates) < size
	return len(d.templates) < size
}

// appendMasked appends the text with one mark for each word that holds a digit, and for each value
// in single quotes.
func appendMasked(key, text []byte) []byte {
	start, hasDigit := len(key), false
	for i := 0; i < len(text); i++ {
		c := text[i]
		digit := c >= '0' && c <= '9'
		if digit || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '-' || c == '.' || c >= 0x80 {
			key, hasDigit = append(key, c), hasDigit || digit
			continue
		}
		if hasDigit {
			key = append(key[:start], '#')
		} else if c == '\'' && start == len(key) {
			i += bytes.IndexByte(text[i+1:], '\'') + 1
		}
		key = append(key, c)
		start, hasDigit = len(key), false
	}
	if hasDigit {
		key = append(key[:start], '#')
	}
	return key
}
