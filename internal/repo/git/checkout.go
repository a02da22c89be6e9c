package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Checkout writes a commit's files and submodules to dir, which must be missing or empty. The
// result is a repository of its own that borrows r's objects and has its tags, so a build can run
// git there while r stays untouched. A submodule that r does not hold is fetched in the
// environment env, which brings the credentials; nil stands for this process's.
func (r *Repo) Checkout(ctx context.Context, commit, dir string, env []string) error {
	id, err := r.Resolve(ctx, commit)
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return fmt.Errorf("check out %s: %w", commit, err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("check out %s: the folder %s is not empty", commit, dir)
	}
	if env == nil {
		env = os.Environ()
	}
	if err := r.checkout(ctx, id, dir, r.origin(ctx, r.Dir), env); err != nil {
		return fmt.Errorf("check out %.12s: %w", id, err)
	}
	return nil
}

func (r *Repo) checkout(ctx context.Context, commit, dir, origin string, env []string) error {
	if err := r.fetchMissingFiles(ctx, commit); err != nil {
		return err
	}
	clone, err := create(ctx, dir, r.format)
	if err != nil {
		return err
	}
	if err := r.lendTo(ctx, clone); err != nil {
		return err
	}
	if err := clone.switchTo(ctx, commit); err != nil {
		return err
	}
	if r.fetcher != nil {
		if err := clone.seal(ctx, commit); err != nil {
			return err
		}
	}
	return r.checkoutSubmodules(ctx, commit, dir, origin, env)
}

// origin is the URL against which submodules' relative URLs are read.
func (r *Repo) origin(ctx context.Context, otherwise string) string {
	if url, err := r.run(ctx, "config", "--get", "remote.origin.url"); err == nil {
		return url
	}
	return otherwise
}

func create(ctx context.Context, dir, format string) (*Repo, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if _, err := run(ctx, dir, withoutConfig(), "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return nil, err
	}
	gitDir := filepath.Join(dir, ".git")
	repo := &Repo{Dir: dir, gitDir: gitDir, commonDir: gitDir, format: format}
	// Installers of hooks, which some builds run, expect the folder.
	return repo, os.MkdirAll(filepath.Join(gitDir, "hooks"), 0o755)
}

// lendTo gives clone r's objects, tags and shallow boundary, at a cost that does not grow with
// the history.
func (r *Repo) lendTo(ctx context.Context, clone *Repo) error {
	tags, err := r.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		return err
	}
	shallow, err := os.ReadFile(filepath.Join(r.commonDir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files := map[string]string{
		"objects/info/alternates": filepath.Join(r.commonDir, "objects"),
		"packed-refs":             tags,
		"shallow":                 strings.TrimSpace(string(shallow)),
	}
	for name, text := range files {
		if text == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(clone.gitDir, name), []byte(text+"\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) switchTo(ctx context.Context, commit string) error {
	// Unlike checkout, read-tree fails when it cannot write a file.
	if _, err := run(ctx, r.Dir, withoutConfig(), "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	_, err := run(ctx, r.Dir, withoutConfig(), "update-ref", "--no-deref", "HEAD", commit)
	return err
}
