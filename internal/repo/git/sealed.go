package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Fetcher runs git in dir, where it can see none of this machine's credentials or repositories. Its
// error holds git's own words.
type Fetcher func(ctx context.Context, dir string, env, args []string) error

// Sealed returns r for checkouts that go into a sandbox. They hold their own objects, since r's
// include other pull requests. Submodules, whose URLs the commit chooses, go through fetcher.
func (r *Repo) Sealed(fetcher Fetcher) *Repo {
	sealed := *r
	sealed.fetcher = fetcher
	return &sealed
}

// Origin is the URL that r was fetched from, or else its folder.
func (r *Repo) Origin(ctx context.Context) string { return r.origin(ctx, r.Dir) }

// seal replaces what clone has borrowed with a copy of the commit's files, and of the commits and
// tags that lead to it. That serves `git describe`, `git log` and `git status`.
func (r *Repo) seal(ctx context.Context, commit string) error {
	var objects []string
	for _, args := range [][]string{
		{"rev-list", commit},
		{"rev-list", "--objects", "--no-walk", commit},
		{"for-each-ref", "--merged", commit, "--format=%(objectname)", "refs/tags"},
	} {
		listed, err := run(ctx, r.Dir, withoutConfig(), args...)
		if err != nil {
			return err
		}
		for line := range strings.Lines(listed) {
			objects = append(objects, strings.Fields(line)[0])
		}
	}
	tags, err := run(ctx, r.Dir, withoutConfig(), "for-each-ref", "--merged", commit, "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		return err
	}
	// With no window, it copies what is packed already and looks for no new deltas.
	pack := command(ctx, r.Dir, withoutConfig(), "pack-objects", "--quiet", "--window=0", "--compression=1", "--include-tag",
		filepath.Join(r.gitDir, "objects", "pack", "pack"))
	var stderr bytes.Buffer
	pack.Stdin, pack.Stderr = strings.NewReader(strings.Join(objects, "\n")+"\n"), &stderr
	if err := pack.Run(); err != nil {
		return fmt.Errorf("copy the commit's objects: %w", explain(ctx, err, stderr.String()))
	}
	return errors.Join(
		os.WriteFile(filepath.Join(r.gitDir, "packed-refs"), []byte(strings.TrimLeft(tags+"\n", "\n")), 0o644),
		os.Remove(filepath.Join(r.gitDir, "objects", "info", "alternates")),
	)
}

func (r *Repo) fetchFrom(ctx context.Context, url string, env []string, args ...string) error {
	args = slices.Concat([]string{"fetch", "--quiet", "--no-recurse-submodules", "--no-auto-gc"}, args)
	// A path passes GIT_ALLOW_PROTOCOL only when the parent came from this machine too.
	if r.fetcher == nil || isLocal(url) {
		_, err := run(ctx, r.Dir, env, args...)
		return err
	}
	return r.fetcher(ctx, r.Dir, env, slices.Concat(overrides, args))
}

func isLocal(url string) bool { return filepath.IsAbs(url) || strings.HasPrefix(url, "file://") }
