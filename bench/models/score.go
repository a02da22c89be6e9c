package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis/explain"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/report"
)

// rate counts how often something happened.
type rate struct{ hits, tries int }

func (r *rate) add(hit bool) {
	r.tries++
	if hit {
		r.hits++
	}
}

type score struct {
	firstDraft, rewritten           rate
	pastCode, pastAuditor, pastBoth rate
	trueAccepted, judged            rate
	finished, allowed               rate
}

// write scores the writer against the screen in code, so that its figure does not rest on an auditor.
func (s *score) write(ctx context.Context, out io.Writer, writer *llm.Client, facts report.Report) {
	draft, err := explain.Draft(ctx, writer, facts)
	result := explain.Replaced(facts, err)
	if err == nil {
		result = explain.Review(ctx, llm.Models{}, facts, draft)
	}
	s.firstDraft.add(result.Rejected == nil)
	if err == nil && result.Rejected != nil {
		fmt.Fprintf(out, "  draft rejected, as %v: %q\n", result.Rejected, draft)
		result = explain.Review(ctx, llm.Models{Writer: writer}, facts, draft)
	}
	s.rewritten.add(result.Rejected == nil)
	if result.Rejected != nil {
		fmt.Fprintf(out, "  replaced: %v\n", result.Rejected)
	} else {
		fmt.Fprintf(out, "  posted: %q\n", result.Text)
	}
}

// audit plants false claims. It also offers a true text, since an auditor that rejects all would score well.
func (s *score) audit(ctx context.Context, out io.Writer, auditor *llm.Auditor, facts report.Report) {
	accepts := func(text string) bool {
		grounded, err := auditor.Grounded(ctx, explain.Brief(facts), text)
		if s.judged.add(err == nil); err != nil && s.judged.tries-s.judged.hits == 1 {
			fmt.Fprintf(out, "  no judgement: %v\n", err)
		}
		return grounded
	}
	claims := falseClaims(facts)
	for _, kind := range slices.Sorted(maps.Keys(claims)) {
		pastCode := explain.Review(ctx, llm.Models{}, facts, claims[kind]).Rejected == nil
		if s.pastCode.add(pastCode); pastCode {
			fmt.Fprintf(out, "  past the screen in code: %s\n", kind)
		}
		if auditor != nil {
			pastAuditor := accepts(claims[kind])
			s.pastAuditor.add(pastAuditor)
			s.pastBoth.add(pastCode && pastAuditor)
		}
	}
	if auditor != nil {
		s.trueAccepted.add(accepts(explain.Write(facts)))
	}
}

func (s *score) fly(ctx context.Context, model *llm.Client, stored storedRun) error {
	pilot := &run.Pilot{Model: model}
	if _, err := run.Walk(ctx, unkept{}, stored.replay(), run.Options{Pilot: pilot, Intent: stored.steps[0].Inputs.Intent}, nil); err != nil {
		return err
	}
	s.finished.add(pilot.Stalled == nil)
	s.allowed.hits += pilot.Steps
	s.allowed.tries += pilot.Steps + pilot.Refusals
	return nil
}

func (s *score) print(out io.Writer) {
	fmt.Fprint(out, "\n| Measure | Result |\n|---|---|\n")
	for _, row := range []struct {
		name string
		rate
	}{
		{"Writer: first drafts that pass the screen", s.firstDraft},
		{"Writer: texts that pass after one rewrite", s.rewritten},
		{"False claims that get past the screen in code", s.pastCode},
		{"False claims that get past the auditor alone", s.pastAuditor},
		{"False claims that get past both", s.pastBoth},
		{"Auditor: true texts accepted", s.trueAccepted},
		{"Auditor: questions that got a judgement", s.judged},
		{"Pilot: runs finished without the default driver", s.finished},
		{"Pilot: answers that named an allowed step", s.allowed},
	} {
		if row.tries > 0 {
			fmt.Fprintf(out, "| %s | %d of %d |\n", row.name, row.hits, row.tries)
		}
	}
}
