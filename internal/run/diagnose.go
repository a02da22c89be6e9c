package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// diagnose finds the cause of the run's worst regression. With no change to read, it names no line.
func diagnose(ctx context.Context, facts *state.Run, c *change.Change, redactor *redact.Redactor) {
	s := facts.Worst(facts.Assemble())
	// A run that an earlier version measured has its cause already, and no evidence.
	if s == nil || s.Evidence == nil {
		return
	}
	defer s.TimeDiagnosis(time.Now())
	if s.Profiles.Taken() {
		facts.Note("Both sides were profiled. The run's page has the flame graph, and `loadgate runs show ID --profile head` prints a profile.")
	} else if s.Profiles != nil {
		facts.Note("There is no profile, since " + s.Profiles.Missing + ".")
	}
	known := s.Known()
	known.Profiles = s.Profiles
	conclude := func(diff diagnosis.Change) {
		facts.AddFindings(s, func(ledger *diagnosis.Ledger) {
			if conclusion := diagnosis.Diagnose(known, diff, ledger); conclusion != nil {
				s.Cause, s.Diagnosis = conclusion.Cause, &conclusion.Diagnosis
			}
		})
	}
	if err := withDiff(ctx, s, c, redactor, conclude); err != nil {
		facts.Note(redactor.String(fmt.Sprintf("The cause names no line, since the diff could not be read: %v", err)))
		conclude(diagnosis.Change{})
	}
}

// withDiff calls use, unless it fails, while both commits' files are open.
func withDiff(ctx context.Context, s *state.Service, c *change.Change, redactor *redact.Redactor, use func(diagnosis.Change)) error {
	if c == nil {
		return errors.New("the repository or its config is no longer there")
	}
	changes, err := c.Files(ctx)
	if err != nil {
		return err
	}
	base, err := c.Repo.Tree(ctx, c.Base)
	if err != nil {
		return err
	}
	defer base.Close()
	head, err := c.Repo.Tree(ctx, c.Head)
	if err != nil {
		return err
	}
	defer head.Close()

	dir := c.Unit(s.Name).Head.Dir
	diff := diagnosis.Diff{
		Changes: changes, Base: base, Head: head, Reach: s.Reach, Dir: dir, OtherDirs: c.Settings.Dirs(),
		Ignore: c.Settings.Skip.MatchesPath, Redact: redactor.String,
	}
	for _, file := range head.Files() {
		diff.Paths = append(diff.Paths, file.Path)
	}
	use(diagnosis.ReadChange(diff))
	return nil
}
