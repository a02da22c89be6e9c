package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// CommitOnto returns a commit that is parent with these files written, each keeping its mode. It
// adds objects that no ref names, and touches nothing else.
func (r *Repo) CommitOnto(ctx context.Context, parent, message string, files map[string][]byte) (string, error) {
	scratch, err := os.MkdirTemp("", "loadgate-commit-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	env := append(r.environ(), "GIT_INDEX_FILE="+filepath.Join(scratch, "index"), "GIT_LITERAL_PATHSPECS=1")
	git := func(args ...string) (string, error) {
		return run(ctx, r.gitDir, env, append([]string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"}, args...)...)
	}

	if _, err := git("read-tree", parent); err != nil {
		return "", err
	}
	for path, content := range files {
		if err := stage(git, filepath.Join(scratch, "blob"), parent, path, content); err != nil {
			return "", fmt.Errorf("writing %s: %w", path, err)
		}
	}
	tree, err := git("write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	return r.commitTree(ctx, tree, parent, message)
}

func stage(git func(...string) (string, error), spare, parent, path string, content []byte) error {
	if err := os.WriteFile(spare, content, 0o600); err != nil {
		return err
	}
	blob, err := git("hash-object", "-w", "--no-filters", spare)
	if err != nil {
		return err
	}
	entry, err := git("ls-tree", "--full-tree", parent, "--", path)
	if err != nil {
		return err
	}
	mode, _, _ := strings.Cut(entry, " ")
	_, err = git("update-index", "--add", "--cacheinfo", cmp.Or(mode, "100644"), blob, path)
	return err
}

// commitTree uses the parent's date, so that the same changes always make the same commit.
func (r *Repo) commitTree(ctx context.Context, tree, parent, message string) (string, error) {
	date, err := r.run(ctx, "rev-list", "--max-count=1", "--timestamp", parent)
	if err != nil {
		return "", err
	}
	date, _, _ = strings.Cut(date, " ")
	env := r.environ()
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		env = append(env, role+"NAME=loadgate", role+"EMAIL=loadgate@localhost", role+"DATE=@"+date+" +0000")
	}
	return run(ctx, r.gitDir, env, "commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree)
}

// Patch is the unified diff between two commits, with this many lines around each change. With
// paths, it covers only those.
func (r *Repo) Patch(ctx context.Context, from, to string, around int, paths ...string) (string, error) {
	args := []string{"--literal-pathspecs", "diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", "-U" + strconv.Itoa(around), from, to, "--"}
	patch, err := r.run(ctx, append(args, paths...)...)
	if patch == "" || err != nil {
		return "", err
	}
	return patch + "\n", nil
}
