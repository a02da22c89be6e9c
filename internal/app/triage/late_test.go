package triage

import (
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/report"
	"github.com/loadgate/loadgate/webhook"
)

func TestEventInTheSecondThatARerunSaw(t *testing.T) {
	at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	seen := github.PullRequest{Open: true, Head: "a", BaseBranch: "main", UpdatedAt: at}
	retargeted := seen
	retargeted.BaseBranch = "release"
	for name, c := range map[string]struct {
		kind    webhook.Kind
		present github.PullRequest
		clicked time.Duration
		acts    bool
	}{
		"a renewal that it saw":        {webhook.Renewed, seen, 0, false},
		"a renewal that it missed":     {webhook.Renewed, retargeted, 0, true},
		"a cancel just after it":       {webhook.Commanded, seen, 0, true},
		"a cancel from long before it": {webhook.Commanded, seen, time.Minute, false},
	} {
		rerun := facts{delivery: webhook.Delivery{Kind: webhook.Rerequested}, present: seen}.start("").Start
		f := facts{
			delivery: webhook.Delivery{Kind: c.kind, Commit: "a", At: at, Comment: webhook.Comment{Words: "cancel"}},
			present:  c.present,
			newest:   store.Run{Head: "a", Status: store.Running, RequestedAt: rerun.RequestedAt, RerunOf: rerun.RerunOf, CreatedAt: at.Add(c.clicked)},
		}
		if d, err := f.decide(); err != nil || (d.Start != nil || d.Cancel != "") != c.acts {
			t.Errorf("%s: %+v, %v", name, d, err)
		}
	}
}

func TestLateCommandIsDroppedOnlyToSpareARun(t *testing.T) {
	at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for status, starts := range map[store.Status]bool{store.Queued: false, store.Running: false, store.Reported: true} {
		f := facts{
			delivery: webhook.Delivery{Kind: webhook.Commanded, At: at},
			present:  github.PullRequest{Open: true, Head: "a"},
			newest:   store.Run{Head: "a", Status: status, RequestedAt: at.Add(time.Second)},
		}
		if d, err := f.decide(); err != nil || (d.Start != nil) != starts {
			t.Errorf("after a run that is %s: %+v, %v", status, d, err)
		}
	}
}

func TestResultThatCameAfterTheCommentIsNotAccepted(t *testing.T) {
	at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for ended, accepts := range map[time.Duration]bool{-time.Second: true, time.Second: false} {
		run := store.Run{Head: "a", Status: store.Reported, FinishedAt: at.Add(ended), Report: &report.Report{Verdict: report.Regression}}
		f := facts{receivedAt: at, present: github.PullRequest{Open: true, Head: "a"}, newest: run, result: run}
		if d := f.onAccept("worth it"); (d.Accept != nil) != accepts || (d.Reply == "") != accepts {
			t.Errorf("a run that ended %s after the comment came: %+v", ended, d)
		}
	}
}
