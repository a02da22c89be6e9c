package memory

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/memory/okf"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// Export returns the memory as a bundle. A file changes only when what it tells of does.
func (s *Store) Export(ctx context.Context) (okf.Bundle, error) {
	var concepts []okf.Concept
	err := s.read(ctx, func(g *graph) {
		for _, service := range g.services() {
			concepts = append(concepts, service.concept())
			for _, e := range service.Endpoints {
				concepts = append(concepts, endpointConcept(g.history(e), g.callsOf(e.node())))
			}
		}
		for _, c := range loadAll[Cause](g, causeKind) {
			concepts = append(concepts, c.concept())
		}
		for _, l := range g.lessons() {
			concepts = append(concepts, l.concept())
		}
		for _, p := range loadAll[Proposal](g, proposalKind) {
			concepts = append(concepts, p.concept())
		}
	})
	if err != nil {
		return nil, err
	}
	return okf.NewBundle("What loadgate remembers", concepts)
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// conceptID ends in a digest, since names that differ in case or punctuation would share a file.
func conceptID(folder string, n Node) string {
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(n.Key), "-"), "-")
	return fmt.Sprintf("%s/%.60s-%.6s", folder, slug, digest(n.Key))
}

func link(text, id string) string { return fmt.Sprintf("[%s](/%s.md)", report.Code(text), id) }

func (e Endpoint) link() string { return link(e.Name, conceptID("endpoints", e.node())) }

// section is empty without items, which are Markdown.
func section(heading string, items ...string) string {
	if len(items) == 0 {
		return ""
	}
	return fmt.Sprintf("# %s\n\n- %s\n\n", heading, strings.Join(items, "\n- "))
}

func each[T any](items []T, show func(T) string) []string {
	shown := make([]string, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

func second(at time.Time) okf.Event { return okf.Event{At: at.Truncate(time.Second)} }

func (s Service) concept() okf.Concept {
	named := func(source string) string { return report.Code(source) + ": " + report.Code(s.Names[source]) }
	return okf.Concept{
		ID: conceptID("services", serviceNode(s.Name)), Type: "Service", Title: s.Name,
		Body: section("Endpoints", each(s.Endpoints, Endpoint.link)...) + section("Calls", each(s.Calls, report.Code)...) +
			section("Names in telemetry", each(slices.Sorted(maps.Keys(s.Names)), named)...),
	}
}

func endpointConcept(h History, dependencies []string) okf.Concept {
	service := serviceNode(h.Service)
	body := section("Service", link(service.Key, conceptID("services", service))) + section("Calls", each(dependencies, report.Code)...)
	if h.Drift != nil {
		body += section("Drift", "The latest changes add up to "+interval(h.Drift.Total))
	}
	if len(h.Points) > 0 {
		body += "# History\n\n| Merged | Change | Verdict | Typical latency against its base |\n| :-- | :-- | :-- | :-- |\n"
	}
	for _, p := range h.Points {
		body += fmt.Sprintf("| %s | %s | %s | %s |\n", p.At.Format(time.DateOnly), p.Label(), p.Verdict, interval(p.Latency))
	}
	return okf.Concept{ID: conceptID("endpoints", h.node()), Type: "API Endpoint", Title: h.Name, Body: body}
}

func interval(c report.Change) string {
	return fmt.Sprintf("%s (%s to %s)", format.Signed(c.Estimate), format.Signed(c.Low), format.Signed(c.High))
}

func (c Cause) concept() okf.Concept {
	body := section("Endpoints", each(c.Endpoints, func(name string) string { return Endpoint{c.Service, name}.link() })...) +
		section("Files", each(c.Files, report.Code)...)
	if c.Error != "" {
		body += section("Error", report.Code(c.Error))
	}
	if c.Suspected != "" {
		body += section("Suspected cause, unconfirmed", report.Prose(c.Suspected))
	}
	body += section("Lessons", each(c.LessonIDs, func(id string) string { return link(id, "lessons/"+id) })...)
	if c.Fix != nil {
		body += section("Fixed by", c.Fix.Clause())
	}
	if c.Doubted {
		body += section("Doubt", "The same commit passed when it was measured again")
	}
	tags := slices.DeleteFunc([]string{string(c.Class), c.Kind}, func(tag string) bool { return tag == "" })
	if c.Fork {
		tags = append(tags, "fork")
	}
	return okf.Concept{
		ID: "regressions/" + c.ID, Type: "Regression", Title: fmt.Sprintf("%s in %s", c.Class, c.Label()),
		Description: strings.Join(c.Endpoints, ", "), Tags: tags, Sources: c.sources(), Generated: second(c.At), Body: body,
	}
}

func (o Origin) sources() []okf.Source {
	var sources []okf.Source
	if o.PullRequest > 0 {
		sources = append(sources, okf.Source{Resource: "pull request " + o.Label()})
	}
	if o.Commit != "" {
		sources = append(sources, okf.Source{Resource: "commit " + o.Commit})
	}
	return sources
}

// concept is the only one that is verified, since a person stands behind it.
func (l Lesson) concept() okf.Concept {
	sources := l.sources()
	if l.Source != "" {
		sources = append(sources, okf.Source{Resource: "ticket or issue " + l.Source})
	}
	return okf.Concept{
		ID: "lessons/" + l.ID, Type: "Lesson", Title: fmt.Sprintf("Lesson %s, from %s", l.ID, l.Label()), Description: format.Excerpt(l.Text),
		Sources: sources, Generated: second(l.At), Verified: []okf.Event{{By: "human:" + l.Author, At: second(l.At).At}},
		Body: "# Cause\n\n" + report.Prose(l.Text) + "\n\n" +
			section("Explains", each(l.CauseIDs, func(id string) string { return link(id, "regressions/"+id) })...),
	}
}

func (p Proposal) concept() okf.Concept {
	return okf.Concept{
		ID: fmt.Sprintf("proposals/%d", p.Number), Type: "Proposed Fix", Title: fmt.Sprintf("#%d, a fix for %s", p.Number, p.For.Label()),
		Description: string(p.Fate), Sources: p.For.sources(), Generated: second(p.At),
		Body: section("Fate", string(p.Fate)) + section("Files", each(p.Files, report.Code)...),
	}
}
