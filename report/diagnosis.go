package report

import (
	"fmt"
	"net/url"
	"strings"
)

// Finding is one fact that a source gave. Its strings are redacted, and may quote the service.
type Finding struct {
	// ID is F1, F2 and so on, within one report.
	ID string `json:"id"`
	// Kind is the sort of fact, such as queries or log_template. More may be added.
	Kind   string `json:"kind"`
	Source string `json:"source"`
	// Service and Endpoint, such as "GET /orders", are empty when the fact is not of a single one.
	Service  string `json:"service,omitempty"`
	Endpoint string `json:"endpoint,omitempty"`
	// Subject is what was counted, such as a log template, a statement or a metric's name.
	Subject string `json:"subject,omitempty"`
	// Text states the fact as a clause, with its numbers, and with what it quotes in backticks.
	Text string  `json:"text"`
	Base float64 `json:"base"`
	Head float64 `json:"head"`
	Unit string  `json:"unit,omitempty"`
	// At is when it first showed, in seconds from the first request, for a fact that has a moment.
	At *float64 `json:"at_seconds,omitempty"`
}

// Diagnosis is what the findings say about the worst regression. Its sentence is the report's Cause.
type Diagnosis struct {
	// Kind names the cause, such as n_plus_one. It is empty when the cause is unknown.
	Kind string `json:"kind,omitempty"`
	// Confidence is from 0 to 1.
	Confidence float64 `json:"confidence"`
	// Evidence holds the ids of the findings that it rests on, the strongest first.
	Evidence []string `json:"evidence,omitempty"`
	// Locations are the changed lines that the evidence ties to the cause, the likeliest first.
	Locations []Location `json:"locations,omitempty"`
	// Missing says what would reveal the cause, or make it surer. It and the fields after it hold sentences.
	Missing     []string `json:"missing,omitempty"`
	Investigate []string `json:"investigate,omitempty"`
	Monitor     []string `json:"monitor,omitempty"`
	Escalate    []string `json:"escalate,omitempty"`
	Questions   []string `json:"questions,omitempty"`
}

// Location is a line of head, or a deleted one of base.
type Location struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Deleted bool   `json:"deleted,omitempty"`
	// Near is the code of head that is nearest to where a deleted line stood. It is nil when its file has none left.
	Near *Location `json:"near,omitempty"`
}

// OnHead is the line itself or, for a deleted one, the nearest code. It reports whether there is one.
func (l Location) OnHead() (Location, bool) {
	if l.Near != nil {
		return *l.Near, true
	}
	return l, !l.Deleted
}

// BlobPath is the line's address on GitHub at a commit, relative to the repository's own.
func (l Location) BlobPath(commit string) string {
	segments := strings.Split(commit+"/"+l.File, "/")
	for i, segment := range segments {
		// This escapes more than a path needs, so that nothing in it can end a Markdown link.
		segments[i] = strings.ReplaceAll(url.QueryEscape(segment), "+", "%20")
	}
	return fmt.Sprintf("blob/%s#L%d", strings.Join(segments, "/"), l.Line)
}

// Source says how reading one telemetry source went.
type Source struct {
	Name    string `json:"name"`
	Service string `json:"service,omitempty"`
	// Problem is a clause that says why it gave nothing, or less than it should. Empty: it was read.
	Problem string `json:"problem,omitempty"`
}

// Citation is a page of k6's documentation.
type Citation struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}
