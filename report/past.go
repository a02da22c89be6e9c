package report

import (
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
)

// Precedent is an earlier regression in the same repository that this one resembles.
type Precedent struct {
	// PullRequest is zero for a local run.
	PullRequest int    `json:"pull_request,omitempty"`
	Commit      string `json:"commit,omitempty"`
	// Match is a clause that says what the two have in common.
	Match   string   `json:"match"`
	Lessons []Lesson `json:"lessons,omitempty"`
	// FixedBy is a clause that names what mended it, where that is known.
	FixedBy string `json:"fixed_by,omitempty"`
}

// Lesson is a cause that a person confirmed.
type Lesson struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Author string `json:"author"`
}

// Runbook is a page of advice that matches the regression.
type Runbook struct {
	Title string `json:"title"`
	// File is its path in the repository, and is empty for one that comes with loadgate.
	File string `json:"file,omitempty"`
	// Match is a clause that says why it applies.
	Match   string `json:"match,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// Drift is a slowdown above the threshold, made up of several that were each under it.
type Drift struct {
	Service  string `json:"service,omitempty"`
	Endpoint string `json:"endpoint"`
	Total    Change `json:"total"`
	// PullRequests are the merged ones that add up to it, with this one.
	PullRequests []int `json:"pull_requests"`
}

// Acceptance is a writer's decision to let a regression through. The verdict stays as it was.
type Acceptance struct {
	By     string `json:"by"`
	Reason string `json:"reason"`
	// Commit is the head at which it was accepted.
	Commit string `json:"commit"`
	// Regressions are those that it covers, each an endpoint and its finding at that commit.
	Regressions []string `json:"regressions,omitempty"`
}

func (l *layout) acceptance() {
	a := l.report.Accepted
	if a == nil {
		return
	}
	l.paragraph(slices.Concat(bold("Accepted"), plain(" by "), l.name(a.By), plain(" at "), commit(a.Commit), plain(", so the check passes: "), l.name(a.Reason)))
	const most = 3
	var covered []line
	for _, regression := range first(a.Regressions, most) {
		covered = append(covered, l.prose(regression))
	}
	if more := len(a.Regressions) - most; more > 0 {
		covered[most-1] = slices.Concat(covered[most-1], plain(","), andMore(more))
	}
	l.items(covered)
}

// past writes the closest precedent, the repository's own best runbook and the drift. When the words
// run short, it only says that they are there.
func (l *layout) past() {
	r := l.report
	if l.brevity < withoutPast {
		l.recall(first(r.SeenBefore, 1), first(l.runbooks(), 1), r.Drift)
		return
	}
	var folded []line
	if len(r.SeenBefore) > 0 {
		folded = append(folded, slices.Concat(plain("seen before in "), r.SeenBefore[0].where()))
	}
	if len(l.runbooks()) > 0 {
		folded = append(folded, plain("a runbook"))
	}
	if len(r.Drift) > 0 {
		folded = append(folded, plain("drift on "+format.Count(len(r.Drift), "endpoint")))
	}
	if len(folded) > 0 {
		l.paragraph(slices.Concat(plain("Below: "), join("; ", folded), plain(".")))
	}
}

// morePast folds away what past leaves out.
func (l *layout) morePast() {
	earlier, books, drifts := l.report.SeenBefore, l.runbooks(), l.report.Drift
	if l.brevity < withoutPast {
		earlier, books, drifts = after(earlier, 1), after(books, 1), nil
	}
	if len(earlier)+len(books)+len(drifts) > 0 {
		l.fold("From this repository", func() { l.recall(earlier, books, drifts) })
	}
}

func (l *layout) recall(earlier []Precedent, books []line, drifts []Drift) {
	for _, p := range earlier {
		l.precedent(p)
	}
	advice := slices.Clone(books)
	for _, drift := range drifts {
		advice = append(advice, l.drift(drift))
	}
	l.items(advice)
}

func (p Precedent) where() line {
	if p.PullRequest > 0 {
		return reference(p.PullRequest)
	}
	return commit(p.Commit)
}

func (l *layout) precedent(p Precedent) {
	l.paragraph(slices.Concat(plain("This was seen before in "), p.where(), plain(": "), l.prose(p.Match), plain(".")))
	var known []line
	for _, lesson := range p.Lessons {
		known = append(known, slices.Concat(plain("Lesson "), l.name(lesson.ID), plain(", from "), l.name(lesson.Author), plain(": "), l.name(lesson.Text)))
	}
	if p.FixedBy != "" {
		known = append(known, slices.Concat(plain("Fixed by "), l.prose(p.FixedBy)))
	}
	l.items(known)
}

// runbooks leaves to the JSON those that come with loadgate, which fit any regression of their class.
func (l *layout) runbooks() []line {
	var books []line
	for _, book := range l.report.Runbooks {
		if book.File != "" {
			books = append(books, l.runbook(book))
		}
	}
	return books
}

func (l *layout) runbook(r Runbook) line {
	text := slices.Concat(bold("Runbook:"), plain(" "), l.prose(r.Title), plain(", in "), l.name(r.File))
	if r.Match != "" {
		text = slices.Concat(text, plain(" ("), l.prose(r.Match), plain(")"))
	}
	return slices.Concat(text, plain(". "), l.prose(r.Summary))
}

func (l *layout) drift(d Drift) line {
	const most = 10
	var pulls []line
	for _, number := range d.PullRequests[max(len(d.PullRequests)-most, 0):] {
		pulls = append(pulls, reference(number))
	}
	if earlier := len(d.PullRequests) - most; earlier > 0 {
		pulls = append(pulls, plain("and "+format.Thousands(earlier)+" earlier"))
	}
	endpoint := d.Endpoint
	if d.Service != "" {
		endpoint = d.Service + ": " + endpoint
	}
	over := plain(".")
	if len(pulls) > 0 {
		over = slices.Concat(plain(" over "), join(", ", pulls), over)
	}
	total, interval := d.Total.relative()
	return slices.Concat(bold("Drift:"), plain(" small slowdowns of "), l.name(endpoint), plain(", each under the threshold, add up to "),
		emphasized(total, interval), over)
}
