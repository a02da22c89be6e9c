package github

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v62/github"
)

var (
	// ErrReadOnly is the error of a write to contents, which is an optional permission.
	ErrReadOnly = errors.New("the App has no write access to this repository's contents")
	// ErrBranchTaken is the error of a branch that exists, and holds something else.
	ErrBranchTaken = errors.New("the branch exists with other changes")
)

// File is a text file to commit. Its mode is git's, in octal.
type File struct{ Path, Mode, Content string }

// Commit is one that has a single parent.
type Commit struct{ ID, Tree, Parent string }

// Proposal is a pull request from a branch of the App's. The zero value is none.
type Proposal struct {
	Number       int
	Open, Merged bool
}

// Refusal returns GitHub's words when it has refused a call for good.
func Refusal(err error) (message string, refused bool) {
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	if status := Status(err); !ok || status != http.StatusUnprocessableEntity && status != http.StatusForbidden {
		return "", false
	}
	message = refusal.Message
	for _, detail := range refusal.Errors {
		if detail.Message != "" {
			message += ": " + detail.Message
		}
	}
	return message, true
}

// HeadBranch returns the branch that a pull request comes from.
func (r *Repository) HeadBranch(ctx context.Context, number int) (branch string, err error) {
	err = r.call("reading the pull request", func(client *gh.Client) error {
		pr, _, err := client.PullRequests.Get(ctx, r.owner, r.name, number)
		branch = pr.GetHead().GetRef()
		return err
	})
	return branch, err
}

// ReadFile returns a file's bytes at a commit.
func (r *Repository) ReadFile(ctx context.Context, commit, path string) (content []byte, err error) {
	err = r.call("reading a file", func(client *gh.Client) error {
		// go-github's own call refuses a name such as [...slug].ts.
		address := url.URL{Path: fmt.Sprintf("repos/%s/%s/contents/%s", r.owner, r.name, path), RawQuery: "ref=" + commit}
		request, err := client.NewRequest(http.MethodGet, address.String(), nil)
		if err != nil {
			return err
		}
		blob := new(gh.Blob)
		// A file over 1 MB comes without its content.
		if _, err = client.Do(ctx, request, blob); err == nil && blob.GetEncoding() == "none" {
			blob, _, err = client.Git.GetBlob(ctx, r.owner, r.name, blob.GetSHA())
		}
		if err == nil {
			content, err = base64.StdEncoding.DecodeString(blob.GetContent())
		}
		return err
	})
	return content, err
}

// CreateCommit commits the files on top of parent. No branch names the result.
func (r *Repository) CreateCommit(ctx context.Context, parent, message string, files []File) (Commit, error) {
	base, err := r.commit(ctx, parent)
	if err != nil {
		return Commit{}, err
	}
	entries := make([]*gh.TreeEntry, len(files))
	for i, file := range files {
		entries[i] = &gh.TreeEntry{Path: &file.Path, Mode: &file.Mode, Type: new("blob"), Content: &file.Content}
	}
	made := Commit{Parent: parent}
	create := func(client *gh.Client) error {
		tree, _, err := client.Git.CreateTree(ctx, r.owner, r.name, base.Tree, entries)
		if err != nil {
			return err
		}
		commit, _, err := client.Git.CreateCommit(ctx, r.owner, r.name,
			&gh.Commit{Message: &message, Tree: tree, Parents: []*gh.Commit{{SHA: &parent}}}, nil)
		made.ID, made.Tree = commit.GetSHA(), tree.GetSHA()
		return err
	}
	// The second try has a new token, in case the permission was granted since the first was issued.
	if err = r.call("creating a commit", create); Status(err) == http.StatusForbidden {
		err = r.call("creating a commit", create)
	}
	if status := Status(err); status == http.StatusForbidden || status == http.StatusNotFound {
		err = ErrReadOnly
	}
	return made, err
}

func (r *Repository) commit(ctx context.Context, id string) (Commit, error) {
	found := Commit{ID: id}
	err := r.call("reading a commit", func(client *gh.Client) error {
		commit, _, err := client.Git.GetCommit(ctx, r.owner, r.name, id)
		if found.Tree = commit.GetTree().GetSHA(); err == nil && len(commit.Parents) == 1 {
			found.Parent = commit.Parents[0].GetSHA()
		}
		return err
	})
	// A tree made with no base would delete every other file.
	if err == nil && found.Tree == "" {
		err = fmt.Errorf("GitHub gave commit %s without its tree", id)
	}
	return found, err
}

// CreateBranch never moves a branch. One that holds the same change is as good as created.
func (r *Repository) CreateBranch(ctx context.Context, branch string, commit Commit) error {
	ref := "refs/heads/" + branch
	refusal := r.call("creating a branch", func(client *gh.Client) error {
		_, _, err := client.Git.CreateRef(ctx, r.owner, r.name, &gh.Reference{Ref: &ref, Object: &gh.GitObject{SHA: &commit.ID}})
		return err
	})
	if status := Status(refusal); status != http.StatusUnprocessableEntity && status != http.StatusConflict {
		return refusal
	}
	existing, err := r.BranchTip(ctx, branch)
	if Status(err) == http.StatusNotFound {
		return refusal
	} else if err != nil {
		return err
	}
	tip, err := r.commit(ctx, existing)
	if err == nil && (tip.Tree != commit.Tree || tip.Parent != commit.Parent) {
		err = ErrBranchTaken
	}
	return err
}

// BranchParent returns the parent of a branch's tip, which is empty unless it has exactly one.
func (r *Repository) BranchParent(ctx context.Context, branch string) (string, error) {
	id, err := r.BranchTip(ctx, branch)
	if err != nil {
		return "", err
	}
	tip, err := r.commit(ctx, id)
	return tip.Parent, err
}

// FindProposal returns the newest pull request from the branch, in any state.
func (r *Repository) FindProposal(ctx context.Context, branch string) (found Proposal, err error) {
	err = r.call("listing the pull requests", func(client *gh.Client) error {
		pulls, _, err := client.PullRequests.List(ctx, r.owner, r.name, &gh.PullRequestListOptions{State: "all", Head: r.owner + ":" + branch})
		for _, pr := range pulls {
			if pr.GetHead().GetRef() == branch && pr.GetNumber() > found.Number && !r.isFork(pr.GetHead().GetRepo(), pr.GetBase().GetRepo()) {
				found = Proposal{Number: pr.GetNumber(), Open: pr.GetState() != "closed", Merged: pr.GetMerged() || pr.MergedAt != nil}
			}
		}
		return err
	})
	return found, err
}

// OpenProposal opens a pull request from the branch, or returns the one that is open already.
func (r *Repository) OpenProposal(ctx context.Context, branch, base, title, body string) (opened Proposal, _ error) {
	refusal := r.call("opening a pull request", func(client *gh.Client) error {
		pr, _, err := client.PullRequests.Create(ctx, r.owner, r.name, &gh.NewPullRequest{Title: &title, Body: &body, Head: &branch, Base: &base})
		opened = Proposal{Number: pr.GetNumber(), Open: true}
		return err
	})
	if Status(refusal) != http.StatusUnprocessableEntity {
		return opened, refusal
	}
	opened, err := r.FindProposal(ctx, branch)
	if err == nil && opened.Number == 0 {
		err = refusal
	}
	return opened, err
}
