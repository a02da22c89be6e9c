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

// HasUncommitted reports whether the work tree differs from HEAD, by an untracked file too.
func (r *Repo) HasUncommitted(ctx context.Context) (bool, error) {
	if r.Dir == r.gitDir {
		return false, nil
	}
	status, err := run(ctx, r.Dir, workTreeEnviron(r.gitDir, r.Dir), "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")
	return status != "", err
}

// Snapshot returns a commit on top of HEAD that holds the work tree as it is, untracked files too,
// but not ignored ones or those in the folder leaveOut. With no change, it returns HEAD. It adds
// objects that no ref names, as `git stash create` does, and touches nothing else.
func (r *Repo) Snapshot(ctx context.Context, leaveOut string) (string, error) {
	if r.Dir == r.gitDir {
		return "", fmt.Errorf("%s has no work tree, so it has no uncommitted changes", r.Dir)
	}
	head, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	tree, err := r.writeWorkTree(ctx, leaveOut)
	if err != nil {
		return "", fmt.Errorf("read the uncommitted changes: %w", err)
	}
	if committed, err := r.verify(ctx, head+"^{tree}"); err != nil || committed == tree {
		return head, err
	}
	return r.commitTree(ctx, tree, head, "Uncommitted changes")
}

// writeWorkTree stages everything in a copy of the index, under the user's config, so that line ends
// and filters come out as they would in a commit.
func (r *Repo) writeWorkTree(ctx context.Context, leaveOut string) (string, error) {
	scratch, err := os.MkdirTemp("", "loadgate-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	index := filepath.Join(scratch, "index")
	if err := copyIndex(filepath.Join(r.gitDir, "index"), index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	env := append(workTreeEnviron(r.gitDir, r.Dir), "GIT_INDEX_FILE="+index)
	git := func(args ...string) (string, error) {
		return run(ctx, r.Dir, env, append([]string{"-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}, args...)...)
	}

	untracked, err := git("ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return "", err
	}
	add := []string{"add", "--all", "--", "."}
	for _, folder := range unwantedFolders(strings.Split(untracked, "\x00"), r.relative(leaveOut)) {
		add = append(add, ":(exclude,literal)"+folder)
	}
	if _, err := git(add...); err != nil {
		return "", err
	}
	return git("write-tree")
}

// unwantedFolders picks leaveOut, if it has untracked files, and other repositories that lie in the
// work tree, which git lists with a final slash and could not check out.
func unwantedFolders(untracked []string, leaveOut string) (folders []string) {
	for _, path := range untracked {
		if strings.HasSuffix(path, "/") {
			folders = append(folders, path)
		} else if leaveOut != "" && strings.HasPrefix(path, leaveOut+"/") {
			folders, leaveOut = append(folders, leaveOut), ""
		}
	}
	return folders
}

// relative returns the folder's path from the work tree's root, or "" when it does not exist.
func (r *Repo) relative(folder string) string {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return ""
	}
	path, _ := filepath.Rel(r.Dir, resolved)
	return filepath.ToSlash(path)
}

// copyIndex keeps the time of the file, by which git knows to look again at files changed just then.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func (r *Repo) holds(name string) bool {
	_, err := os.Stat(filepath.Join(r.gitDir, name))
	return err == nil
}
