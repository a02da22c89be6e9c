// Package policy puts together the config that a run goes by, from three commits. Each side is
// built by its own service section, and all else comes from the target branch's tip, so that a pull
// request cannot relax its own gate.
package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/text/textfile"
)

// ErrNoConfig is the error of a repository that has no config.
var ErrNoConfig = errors.New("no config")

// Commits are the three that a run reads.
type Commits struct {
	// Tip is the target branch's commit, and Base the merge base.
	Tip  string `json:"tip,omitempty"`
	Base string `json:"base,omitempty"`
	Head string `json:"head,omitempty"`
}

// Resolve finds the commits of two revisions. With an error, it returns those that it did find.
func Resolve(ctx context.Context, repo *git.Repo, base, head string) (c Commits, err error) {
	if c.Head, err = repo.Resolve(ctx, head); err != nil {
		return c, err
	}
	if c.Tip, err = repo.Resolve(ctx, base); err != nil {
		return c, err
	}
	c.Base, err = repo.MergeBase(ctx, c.Tip, c.Head)
	return c, err
}

// Request names the commits to read.
type Request struct {
	Repo *git.Repo
	Commits
	// Parse is config.Parse or config.ParsePartial.
	Parse func(name string, data []byte) (config.Config, error)
	// WorkTree lets an uncommitted config serve when no commit has one.
	WorkTree bool
	// Found, unless empty, is a config that was worked out from base, for commits that have none.
	Found string
}

// Settings is the config that a run goes by.
type Settings struct {
	config.Policy
	Target *config.Target
	// Units has one entry for a Target.
	Units []Unit
	// Source is the commit that gave the policy, and is empty for the work tree.
	Source string
	// Text is that commit's config as written.
	Text  string
	Notes []string
}

// Load reads the three commits' configs. With an error, the settings still hold the policy by which
// to publish it.
func Load(ctx context.Context, request Request) (s *Settings, err error) {
	s = &Settings{Policy: config.DefaultPolicy(), Source: request.Tip}
	if request.Found != "" {
		return s, s.adoptFound(ctx, request)
	}
	tip, tipErr := request.at(ctx, request.Tip)
	head, headErr := request.at(ctx, request.Head)
	if tipErr == nil {
		s.Policy = tip.Policy
	}

	switch {
	case headErr != nil && !errors.Is(headErr, ErrNoConfig):
		return s, headErr
	case tipErr != nil && headErr == nil:
		tip, s.Source = head, request.Head
		s.note(whyHeadsConfig(tipErr))
	case errors.Is(tipErr, ErrNoConfig) && request.WorkTree:
		if tip, tipErr = request.read(os.DirFS(request.Repo.Dir)); tipErr != nil {
			return s, tipErr
		}
		head, s.Source = tip, ""
		s.note(fmt.Sprintf("Neither commit has `%s`, so the one in the work tree was used.", config.FileName))
	case tipErr != nil:
		s.Gate = s.Gate && !errors.Is(tipErr, ErrNoConfig)
		return s, fmt.Errorf("on the target branch, %w", tipErr)
	}

	base, baseErr := request.at(ctx, request.Base)
	if changed := base.Differences(head.Policy); s.Source == request.Tip && baseErr == nil && headErr == nil && len(changed) > 0 {
		s.note(fmt.Sprintf("This change edits `%s` in `%s`. The target branch's values apply until it is merged.",
			strings.Join(changed, "`, `"), config.FileName))
	}
	s.Policy, s.Target = tip.Policy, tip.Target
	if s.Text, err = ReadText(ctx, request.Repo, s.Source, config.FileName); err != nil {
		return s, err
	}
	return s, s.pairServices(ctx, request, tip, base, head)
}

// adoptFound has both sides go by the found config. Nobody has agreed to be gated by it, so it only
// reports.
func (s *Settings) adoptFound(ctx context.Context, request Request) error {
	found, err := request.Parse(config.FileName, []byte(request.Found))
	if err != nil {
		return err
	}
	s.Policy, s.Source, s.Text = found.Policy, request.Base, request.Found
	s.Gate = false
	return s.pairServices(ctx, request, found, found, found)
}

// Alone is the settings for trying a config on one commit, which then stands on both sides.
func Alone(cfg config.Config) *Settings {
	s := &Settings{Policy: cfg.Policy, Target: cfg.Target, Units: targetUnits(cfg)}
	for _, service := range cfg.Services {
		s.Units = append(s.Units, Unit{Name: service.Name, Base: service, Head: service, Auth: authOf(service, cfg), Added: true})
	}
	return s
}

func (s *Settings) note(text string) { s.Notes = append(s.Notes, text) }

func whyHeadsConfig(tipErr error) string {
	if errors.Is(tipErr, ErrNoConfig) {
		return fmt.Sprintf("The target branch has no `%s`, so head's was used.", config.FileName)
	}
	return fmt.Sprintf("The target branch's config is broken, so head's was used: %v", tipErr)
}

func (r Request) at(ctx context.Context, commit string) (config.Config, error) {
	tree, err := r.Repo.Tree(ctx, commit)
	if err != nil {
		return config.Config{}, err
	}
	defer tree.Close()
	return r.read(tree)
}

// ReadText reads a text file from the commit, or from the work tree when there is none.
func ReadText(ctx context.Context, repo *git.Repo, commit, name string) (string, error) {
	files := os.DirFS(repo.Dir)
	if commit != "" {
		tree, err := repo.Tree(ctx, commit)
		if err != nil {
			return "", err
		}
		defer tree.Close()
		files = tree
	}
	data, err := fs.ReadFile(files, name)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return string(data), err
}

func (r Request) read(files fs.FS) (config.Config, error) {
	data, err := fs.ReadFile(files, config.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return config.Config{}, ErrNoConfig
	} else if err != nil {
		return config.Config{}, fmt.Errorf("reading %s: %w", config.FileName, err)
	}
	return r.Parse(config.FileName, data)
}
