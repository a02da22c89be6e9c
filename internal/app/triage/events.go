package triage

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/webhook"
)

// Obsolete says why a commit is no longer worth testing, or "" when it is.
func Obsolete(head string, present github.PullRequest) string {
	switch {
	case !present.Open:
		return "The pull request was closed"
	case present.Head != head:
		return "Replaced by a newer commit"
	}
	return ""
}

func (f facts) decide() (Decision, error) {
	switch f.delivery.Kind {
	case webhook.Commanded:
		return f.unlessLate(f.onCommand()), nil
	case webhook.Closed:
		if f.delivery.MergeGroup != nil {
			return Decision{Cancel: "The merge queue dropped this group"}, nil
		}
		return Decision{Cancel: Obsolete(f.present.Head, f.present), Errand: f.closingErrand()}, nil
	case webhook.Relabeled:
		return f.onLabel()
	default:
		return f.onCommit(), nil
	}
}

func (f facts) onCommit() Decision {
	if reason := Obsolete(f.delivery.Commit, f.present); reason != "" {
		return Decision{Obsolete: reason}
	}
	if f.delivery.Kind == webhook.Pushed && f.headHasRun() || f.delivery.Kind == webhook.Renewed && f.overtaken() {
		return Decision{}
	}
	return f.start("")
}

// onLabel starts a run only when the labels now decide otherwise than they did for the newest run.
func (f facts) onLabel() (Decision, error) {
	if !f.present.Open || !f.headHasRun() {
		return Decision{}, nil
	}
	inputs := f.newest.Inputs
	switch {
	case inputs == nil && f.newest.Status == store.Running:
		// It may have read the old labels, and does not know skip.labels yet.
		return Decision{}, ErrTooSoon
	case inputs == nil || overlap(inputs.Labels, inputs.SkipLabels) == overlap(f.present.Labels, inputs.SkipLabels):
		return Decision{}, nil
	}
	return f.start(""), nil
}

func overlap(labels, others []string) bool {
	return slices.ContainsFunc(labels, func(label string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(label, other) })
	})
}

func (f facts) headHasRun() bool {
	return f.newest.Head == f.present.Head && f.newest.Status != store.Cancelled
}

func (f facts) underWay() bool {
	return f.newest.Status == store.Queued || f.newest.Status == store.Running
}

func (f facts) needsApproval() bool { return f.present.Fork && !f.approved }

func (f facts) start(alsoIntent string) Decision {
	requestedAt, rerunOf := f.requestedAt()
	return Decision{Start: &store.Start{
		RequestedAt: requestedAt,
		RerunOf:     rerunOf,
		Head:        f.present.Head,
		Fork:        f.present.Fork,
		Withheld:    f.present.Dependabot && !f.approved,
		AlsoIntent:  alsoIntent,
		Unapproved:  f.needsApproval(),
	}}
}
