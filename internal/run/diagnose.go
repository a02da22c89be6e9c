package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/report"
)

// diagnose finds the cause of the run's worst regression.
func (r *runner) diagnose(ctx context.Context) {
	s := r.facts.worstSubject(r.assemble())
	// A run that an earlier version measured has its cause already, and no evidence.
	if s == nil || s.Evidence == nil {
		return
	}
	defer addTime(&s.DiagnosisSeconds, time.Now())
	conclude := func(change diagnosis.Change) {
		r.enter(s, func(ledger *diagnosis.Ledger) {
			if conclusion := diagnosis.Diagnose(s.known(), change, ledger); conclusion != nil {
				s.Cause, s.Diagnosis = conclusion.Cause, &conclusion.Diagnosis
			}
		})
	}
	if err := r.withChange(ctx, s, conclude); err != nil {
		r.facts.note(r.redactor.String(fmt.Sprintf("The cause names no line, since the diff could not be read: %v", err)))
		conclude(diagnosis.Change{})
	}
}

// worstSubject is the service of the report's worst regression, or nil when it has none.
func (f *facts) worstSubject(rep report.Report) *subject {
	if rep.Verdict != report.Regression || len(rep.Endpoints) == 0 {
		return nil
	}
	return f.Subjects[slices.IndexFunc(f.Subjects, func(s *subject) bool { return s.Name == rep.Endpoints[0].Service })]
}

// withChange calls use, unless it fails, while both commits' files are open.
func (r *runner) withChange(ctx context.Context, s *subject, use func(diagnosis.Change)) error {
	if err := r.loadSettings(ctx); err != nil {
		return err
	}
	changes, err := r.openRepo.Changes(ctx, r.facts.Base, r.facts.Head)
	if err != nil {
		return err
	}
	base, err := r.openRepo.Tree(ctx, r.facts.Base)
	if err != nil {
		return err
	}
	defer base.Close()
	head, err := r.openRepo.Tree(ctx, r.facts.Head)
	if err != nil {
		return err
	}
	defer head.Close()

	dir := r.stage(s.Name).Head.Dir
	diff := diagnosis.Diff{
		Changes: changes, Base: base, Head: head, Reach: s.Reach, Dir: dir, OtherDirs: r.settings.Dirs(),
		Ignore: r.settings.Skip.MatchesPath, Redact: r.redactor.String,
	}
	for _, file := range head.Files() {
		diff.Paths = append(diff.Paths, file.Path)
	}
	use(diagnosis.ReadChange(diff))
	return nil
}

func (r *runner) addDiagnosis(rep *report.Report) {
	for _, s := range r.facts.Subjects {
		rep.Findings = append(rep.Findings, s.Findings...)
		rep.Sources = append(rep.Sources, s.LocalSources...)
		if rep.Method != nil {
			rep.Method.DiagnosisSeconds += s.DiagnosisSeconds
		}
	}
	if s := r.facts.worstSubject(*rep); s != nil {
		rep.Diagnosis = s.Diagnosis
	}
}
