// Package git reads repositories, and makes checkouts and mirrors of them, with the git program.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const deepenAdvice = "run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout"

// Repo is a repository on this machine. It is safe for concurrent use.
type Repo struct {
	// Dir is the root of the work tree, or the repository itself when it is bare.
	Dir string

	gitDir    string
	commonDir string // differs from gitDir in a linked worktree
	format    string // sha1 or sha256
	// fetcher is set on a Sealed repository.
	fetcher Fetcher
	tokens  TokenSource
}

// Open finds the repository that holds dir, which may be a sub-folder, a linked worktree or bare.
func Open(ctx context.Context, dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("open the repository: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder: name a git repository", dir)
	}
	env := withUserConfig(os.Environ())
	describe := []string{"rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format", "--is-inside-work-tree"}
	out, err := run(ctx, dir, env, describe...)
	if root, ok := workspaceCheckout(dir); ok && err != nil && strings.Contains(err.Error(), "safe.directory") {
		env = workTreeEnviron(filepath.Join(root, ".git"), root)
		out, err = run(ctx, dir, env, describe...)
	}
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return nil, fmt.Errorf("%s is not in a git repository: run loadgate inside one, or name one with --repo", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open the repository at %s: %w", dir, err)
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return nil, fmt.Errorf("open the repository at %s: git answered %q; loadgate needs git 2.32 or later", dir, out)
	}
	repo := &Repo{Dir: lines[0], gitDir: lines[0], commonDir: lines[1], format: lines[2]}
	if lines[3] == "true" {
		if repo.Dir, err = run(ctx, dir, env, "rev-parse", "--show-toplevel"); err != nil {
			return nil, fmt.Errorf("open the repository at %s: %w", dir, err)
		}
	}
	return repo, nil
}

// Resolve returns the full id of the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	if rev == "" || strings.ContainsAny(rev[:1], "-^") || strings.ContainsAny(rev, "\x00\n") {
		return "", fmt.Errorf("%q is not a revision: give a branch, a tag or a commit", rev)
	}
	id, err := r.verify(ctx, rev+"^{commit}")
	if err != nil && strings.HasPrefix(rev, ":/") { // a search by message takes no suffix
		id, err = r.verify(ctx, rev)
	}
	var refusal *commandError
	if errors.As(err, &refusal) {
		return "", fmt.Errorf("unknown revision %q: %s", rev, r.adviceOn(ctx, rev))
	}
	return id, err
}

func (r *Repo) verify(ctx context.Context, rev string) (string, error) {
	return r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev)
}

func (r *Repo) adviceOn(ctx context.Context, rev string) string {
	if _, err := r.verify(ctx, "refs/remotes/origin/"+rev); err == nil {
		return fmt.Sprintf("did you mean %q?", "origin/"+rev)
	}
	if anyCommit, err := r.run(ctx, "rev-list", "--all", "--max-count=1"); err == nil && anyCommit == "" {
		return "the repository has no commits yet"
	}
	if r.isShallow() {
		return "this is a shallow clone, which may lack it; " + deepenAdvice
	}
	return "the repository has no such branch, tag or commit; check the spelling, or fetch it"
}

// MergeBase returns the commit from which a and b diverged.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	first, second, err := r.resolveBoth(ctx, a, b)
	if err != nil {
		return "", err
	}
	id, err := r.run(ctx, "merge-base", first, second)
	switch {
	case answeredNo(err) && r.isShallow():
		return "", fmt.Errorf("this shallow clone lacks the commit where %s and %s diverged: %s", a, b, deepenAdvice)
	case answeredNo(err):
		return "", fmt.Errorf("%s and %s have no history in common: give a base that the head was branched from", a, b)
	case err != nil:
		return "", fmt.Errorf("find the merge base of %s and %s: %w", a, b, err)
	}
	return id, nil
}

func (r *Repo) resolveBoth(ctx context.Context, a, b string) (first, second string, err error) {
	if first, err = r.Resolve(ctx, a); err != nil {
		return "", "", err
	}
	second, err = r.Resolve(ctx, b)
	return first, second, err
}

func (r *Repo) isShallow() bool {
	info, err := os.Stat(filepath.Join(r.commonDir, "shallow"))
	return err == nil && info.Size() > 0
}

// fetchMissingFiles has a partial clone fetch a commit's files in one request, where reading them
// would fetch each alone.
func (r *Repo) fetchMissingFiles(ctx context.Context, commit string) error {
	packs, _ := os.ReadDir(filepath.Join(r.commonDir, "objects", "pack"))
	for _, pack := range packs {
		if !strings.HasSuffix(pack.Name(), ".promisor") {
			continue
		}
		emptyTree, err := r.run(ctx, "hash-object", "-t", "tree", "--stdin")
		if err == nil {
			_, err = r.run(ctx, "diff-tree", "-r", "--shortstat", emptyTree, commit)
		}
		if err != nil {
			return fmt.Errorf("fetch the files that this partial clone lacks: %w", err)
		}
		break
	}
	return nil
}

func (r *Repo) run(ctx context.Context, args ...string) (string, error) {
	return run(ctx, r.gitDir, r.environ(), args...)
}

// environ hides the user's index and work tree, whose .gitattributes could mark source as binary.
func (r *Repo) environ() []string {
	return append(withUserConfig(os.Environ()),
		"GIT_DIR="+r.gitDir,
		"GIT_WORK_TREE="+r.gitDir,
		"GIT_INDEX_FILE="+filepath.Join(r.gitDir, "no-index"))
}
