package github

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"

	"github.com/loadgate/loadgate/webhook"
)

const pageSize = 100

// Repository makes calls with a token that is good for one repository only.
type Repository struct {
	app         *App
	ref         webhook.Repository
	owner, name string
}

// Repository returns the App's access to a repository.
func (a *App) Repository(ref webhook.Repository) *Repository {
	owner, name, _ := strings.Cut(ref.FullName, "/")
	return &Repository{app: a, ref: ref, owner: owner, name: name}
}

func (r *Repository) call(doing string, call func(*gh.Client) error) error {
	client := r.app.repositoryClient(r.ref)
	err := r.app.guard(r.ref.InstallationID, doing, func() error { return call(client) })
	// ghinstallation would go on using a revoked token, or one from before a permission was
	// granted, for up to an hour.
	if status := Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		r.app.forgetToken(r.ref)
	}
	return err
}

// PullRequest is a pull request's present state.
type PullRequest struct {
	Open   bool
	Merged bool
	Draft  bool
	Fork   bool
	// Dependabot is true for its pull requests, which bring in code that no writer has read.
	Dependabot bool
	// Private is the repository's visibility.
	Private    bool
	Head       string
	BaseBranch string
	CloneURL   string
	Labels     []string
	UpdatedAt  time.Time
	// Members are the pull requests known to be in a merge group. QueuedOn is the commit under them all.
	Members  []int
	QueuedOn string
}

// PullRequest reads a pull request.
func (r *Repository) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	var pr *gh.PullRequest
	err := r.call("reading the pull request", func(client *gh.Client) (err error) {
		pr, _, err = client.PullRequests.Get(ctx, r.owner, r.name, number)
		return err
	})
	if err != nil {
		return PullRequest{}, err
	}
	head, base := pr.GetHead().GetRepo(), pr.GetBase().GetRepo()
	present := PullRequest{
		Open:       pr.GetState() != "closed",
		Merged:     pr.GetMerged() || pr.MergedAt != nil,
		Draft:      pr.GetDraft(),
		Fork:       r.isFork(head, base),
		Dependabot: isDependabots(pr),
		Private:    base.GetPrivate(),
		Head:       pr.GetHead().GetSHA(),
		BaseBranch: pr.GetBase().GetRef(),
		CloneURL:   base.GetCloneURL(),
		UpdatedAt:  pr.GetUpdatedAt().Time,
	}
	for _, label := range pr.Labels {
		present.Labels = append(present.Labels, label.GetName())
	}
	return present, nil
}

// dependabotsBranch allows for each separator that Dependabot can be set to use.
var dependabotsBranch = regexp.MustCompile(`^dependabot[-_/]`)

// isDependabots goes by the branch too, since any reader can open a pull request from it.
func isDependabots(pr *gh.PullRequest) bool {
	return strings.EqualFold(pr.GetUser().GetLogin(), "dependabot[bot]") || dependabotsBranch.MatchString(pr.GetHead().GetRef())
}

// isFork compares whichever of its id and name the head's repository has. With nothing to compare,
// as once a fork is deleted, it is a fork.
func (r *Repository) isFork(head, base *gh.Repository) bool {
	id, name := cmp.Or(base.GetID(), r.ref.ID), cmp.Or(base.GetFullName(), r.ref.FullName)
	byID, byName := head.GetID() > 0 && id > 0, head.GetFullName() != ""
	if !byID && !byName {
		return true
	}
	return byID && head.GetID() != id || byName && !strings.EqualFold(head.GetFullName(), name)
}

// CanWrite reports whether the user has write access.
func (r *Repository) CanWrite(ctx context.Context, login string) (bool, error) {
	var level *gh.RepositoryPermissionLevel
	err := r.call("reading a user's permission", func(client *gh.Client) (err error) {
		level, _, err = client.Repositories.GetPermissionLevel(ctx, r.owner, r.name, login)
		return err
	})
	if status := Status(err); status/100 == 4 && status != http.StatusUnauthorized {
		return false, nil
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// Deployments returns the commit's newest deployments, each with its newest status. One that has
// no status yet is pending.
func (r *Repository) Deployments(ctx context.Context, commit string) ([]webhook.Deployment, error) {
	var found []webhook.Deployment
	err := r.call("reading the deployments", func(client *gh.Client) error {
		deployments, _, err := client.Repositories.ListDeployments(ctx, r.owner, r.name, &gh.DeploymentsListOptions{SHA: commit})
		if err != nil {
			return err
		}
		for _, deployment := range deployments {
			statuses, _, err := client.Repositories.ListDeploymentStatuses(ctx, r.owner, r.name, deployment.GetID(), nil)
			if err != nil {
				return err
			}
			d := webhook.Deployment{ID: deployment.GetID(), Environment: deployment.GetEnvironment(), State: "pending"}
			if len(statuses) > 0 {
				d.StatusID, d.State, d.URL = statuses[0].GetID(), statuses[0].GetState(), statuses[0].GetEnvironmentURL()
			}
			found = append(found, d)
		}
		return nil
	})
	return found, err
}
