package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/load/k6/docs"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/run/state"
)

const docsDeadline = 5 * time.Second

// docLookup reports no failure of k6 or of the config, since the actions that need those do.
func docLookup(ctx context.Context, facts *state.Run, w *sides.Workspace, models llm.Models) {
	program, err := w.K6(ctx)
	if err != nil {
		return
	}
	functions, _ := w.Change.UserFunctions(ctx)
	script := new(traffic.Plan).Script() + rounds.Harness() + functions
	facts.Docs = docs.Cite(program.Version, script)

	if models.K6Server == "" {
		return
	}
	query := docs.Query{Server: models.K6Server, Version: program.Version, Script: script}
	if models.Writer != nil {
		query.Purpose = purpose(facts)
	}
	ctx, cancel := context.WithTimeout(ctx, docsDeadline)
	defer cancel()
	found, err := docs.Lookup(ctx, query)
	if err != nil {
		facts.Note(fmt.Sprintf("The installed k6's docs are cited instead, since %v.", err))
		return
	}
	facts.Docs, facts.Guidance = found.Citations, w.Redactor.String(found.Guidance)
}

func purpose(facts *state.Run) string {
	const most = 5
	var names []string
	for _, s := range facts.Active() {
		for _, p := range s.Picks {
			names = append(names, p.String())
		}
	}
	return "A load test of " + strings.Join(names[:min(len(names), most)], ", ")
}
