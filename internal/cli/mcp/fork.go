package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
)

// The names of the markers, which are those of their tools.
const (
	resetSession pipeline.Action = "reset_session"
	forkAt       pipeline.Action = "fork_at"
	forkFromPast pipeline.Action = "fork_from_past"
)

func (s *session) reset(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	return s.restore(ctx, reply{Action: resetSession}, pipeline.State{})
}

func (s *session) forkAt(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	r := reply{Action: forkAt}
	entries, err := pipeline.History(s.snapshot().records)
	if err != nil {
		return s.answer(r, err)
	}
	arguments, _ := readObject(request.Params.Arguments) // Without them there is no seq, which is refused.
	seq, err := arguments.number("sequence_id")
	if seq == nil && err == nil {
		seq, err = arguments.number("seq")
	}
	if seq == nil {
		r.refusal = refuse(validationFailed, "%v", cmp.Or(err, errors.New("give seq or sequence_id, the number of an entry of "+scheme+"history")))
		r.ValidSeqs = stepSeqs(entries)
	} else {
		r.refusal = checkSeq(entries, *seq)
	}
	if r.refusal != nil {
		return s.answer(r, nil)
	}
	r.From = &pipeline.Origin{Seq: *seq}
	return s.restore(ctx, r, entries[*seq].State)
}

// checkSeq refuses any entry but a step's.
func checkSeq(entries []pipeline.Entry, seq int) (refused *refusal) {
	switch {
	case seq < 0 || seq >= len(entries):
		refused = refuse(unknownSeq, "entry %d is out of range: the history has %d, numbered from 0", seq, len(entries))
	case entries[seq].Refused != "":
		refused = refuse(forkToRefusal, "entry %d is a refusal; pick a step that was taken", seq)
	case entries[seq].Marker:
		refused = refuse(forkToMarker, "entry %d is the marker of %s; pick a step that was taken", seq, entries[seq].Action)
	default:
		return nil
	}
	refused.ValidSeqs = stepSeqs(entries)
	return refused
}

func stepSeqs(entries []pipeline.Entry) []int {
	seqs := []int{}
	for _, e := range entries {
		if e.Refused == "" && !e.Marker {
			seqs = append(seqs, e.Seq)
		}
	}
	return seqs
}

// restore cuts short any step under way, stops the services, and journals one marker.
func (s *session) restore(ctx context.Context, r reply, state pipeline.State) (*sdk.CallToolResult, error) {
	s.interruptStep()
	err := s.exclusively(ctx, func(ctx context.Context) error {
		s.stopServices()
		if err := s.run.Restore(ctx, r.Action, r.From, state); err != nil {
			return err
		}
		r = s.journalled(r)
		return nil
	})
	return s.answer(r, err)
}

// pastCall is a call of fork_from_past.
type pastCall struct {
	id, repository, repoPath string
	// seq is nil for the run's latest state.
	seq *int
}

func readPastCall(request *sdk.CallToolRequest) (call pastCall, _ error) {
	arguments, _ := readObject(request.Params.Arguments) // Without them there is no id, which is refused.
	var mistakes [4]error
	call.id, mistakes[0] = arguments.text("app_id")
	call.repository, mistakes[1] = arguments.text("partition_key")
	call.repoPath, mistakes[2] = arguments.text("repo_path")
	if call.seq, mistakes[3] = arguments.number("sequence_id"); call.seq == nil && mistakes[3] == nil {
		call.seq, mistakes[3] = arguments.number("seq")
	}
	if call.seq != nil && *call.seq == -1 {
		call.seq = nil
	}
	if err := cmp.Or(mistakes[:]...); err != nil || call.id != "" {
		return call, err
	}
	return call, errors.New("give app_id, the id of a run in " + scheme + "runs")
}

func (s *session) forkFromPast(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	r := reply{Action: forkFromPast}
	call, err := readPastCall(request)
	if err != nil {
		r.refusal = refuse(validationFailed, "%v", err)
		return s.answer(r, nil)
	}
	archive := s.server.archive()
	past, err := archive.Find(ctx, call.id)
	archive.Close()
	if errors.Is(err, audit.ErrUnknownRun) {
		r.refusal = refuse(unknownPastRun, "%v; %sruns lists them too", err, scheme)
		return s.answer(r, nil)
	} else if err != nil {
		return s.answer(r, err)
	}

	var entry pipeline.Entry
	if entry, r.refusal = call.entryOf(past); r.refusal != nil {
		return s.answer(r, nil)
	}
	state, err := s.locate(ctx, entry.State, call.repoPath)
	if err != nil && (call.repoPath != "" || needsRepo(entry.State)) {
		r.refusal = refuse(validationFailed, "%v", err)
		return s.answer(r, nil)
	} else if err != nil && len(state.Next()) > 0 {
		r.Warnings = []string{err.Error()}
	}
	r.From = &pipeline.Origin{Run: past.ID, Seq: entry.Seq}
	return s.restore(ctx, r, state)
}

func (c pastCall) entryOf(past *audit.Journal) (pipeline.Entry, *refusal) {
	if !strings.EqualFold(c.repository, past.Repository) {
		return pipeline.Entry{}, refuse(unknownPastRun, "the partition_key of run %s is %q, not %.100q", past.ID, past.Repository, c.repository)
	}
	entries, err := past.Entries()
	if err != nil {
		return pipeline.Entry{}, refuse(damagedPastRun, "run %s cannot be trusted: %v", past.ID, err)
	}
	if c.seq != nil {
		if refused := checkSeq(entries, *c.seq); refused != nil {
			return pipeline.Entry{}, refused
		}
		return entries[*c.seq], nil
	}
	latest := audit.Latest(entries)
	if latest.State.Stage == "" {
		return latest, refuse(unknownSeq, "run %s took no step, so there is nothing to resume", past.ID)
	}
	return latest, nil
}

// locate finds a repository that holds the run's commits: the given one, or else the run's own or the
// server's. With an error, it returns the state as it was.
func (s *session) locate(ctx context.Context, state pipeline.State, given string) (pipeline.State, error) {
	view, err := run.Inspect(state)
	if err != nil {
		return state, err
	}
	dir, err := holding(ctx, cmp.Or(given, view.Repo), view)
	if err != nil && given == "" {
		if dir, err = holding(ctx, s.server.Repo, view); err != nil {
			err = fmt.Errorf("the run's repository, %s, is not here or lacks its commits: give repo_path, a clone that has %.12s and %.12s", view.Repo, view.Tip, view.Head)
		}
	}
	if err != nil || dir == view.Repo {
		return state, err
	}
	return run.Relocate(state, dir)
}

func holding(ctx context.Context, path string, view run.View) (dir string, _ error) {
	repo, err := openRepo(ctx, path)
	if err != nil {
		return "", err
	}
	for _, commit := range []string{view.Tip, view.Head} {
		if _, err := repo.Resolve(ctx, commit); err != nil && commit != "" {
			return "", fmt.Errorf("repo_path lacks the run's commit %s: fetch it", commit)
		}
	}
	return repo.Dir, nil
}

// needsRepo is false once the run has its figures or has stopped, since the rest can go by the journal.
func needsRepo(state pipeline.State) bool {
	measured := []pipeline.Action{pipeline.Preflight, pipeline.Correlate, pipeline.DetectAnomalies, pipeline.Analyze, pipeline.Screen, pipeline.Report}
	next := state.Next()
	return len(next) > 0 && !slices.Contains(measured, next[0])
}
