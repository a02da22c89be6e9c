package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6/docs"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/report"
)

const docsDeadline = 5 * time.Second

// modelFacts is what the docs and the models gave.
type modelFacts struct {
	Docs []report.Citation `json:"docs,omitempty"`
	// Guidance is what the k6 MCP server has for a model that writes requests.
	Guidance string `json:"guidance,omitempty"`
	// Draft is the writer's analysis between analyze and screen. It is never shown.
	Draft *string `json:"draft,omitempty"`
}

// docLookup reports no failure of k6 or of the config, since the actions that need those do.
func (r *runner) docLookup(ctx context.Context) {
	program, err := r.k6(ctx)
	if err != nil || r.loadSettings(ctx) != nil {
		return
	}
	functions, _ := r.userFunctions(ctx)
	script := new(traffic.Plan).Script() + measure.Harness() + functions
	r.facts.Docs = docs.Cite(program.Version, script)

	models := r.Integrations.Models
	if models.K6Server == "" {
		return
	}
	query := docs.Query{Server: models.K6Server, Version: program.Version, Script: script}
	if models.Writer != nil {
		query.Purpose = r.facts.purpose()
	}
	ctx, cancel := context.WithTimeout(ctx, docsDeadline)
	defer cancel()
	docs, err := docs.Lookup(ctx, query)
	if err != nil {
		r.facts.note(fmt.Sprintf("The installed k6's docs are cited instead, since %v.", err))
		return
	}
	r.facts.Docs, r.facts.Guidance = docs.Citations, r.redactor.String(docs.Guidance)
}

func (f *facts) purpose() string {
	const most = 5
	var names []string
	for _, s := range f.active() {
		for _, p := range s.Picks {
			names = append(names, p.String())
		}
	}
	return "A load test of " + strings.Join(names[:min(len(names), most)], ", ")
}

// addCitations says what the script rests on: k6's docs, and any values of a model's.
func (r *runner) addCitations(rep *report.Report) {
	rep.Docs = r.facts.Docs
	for _, s := range r.facts.Subjects {
		s.addAuthorship(rep)
	}
}
