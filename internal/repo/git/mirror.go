package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/loadgate/loadgate/internal/host/lock"
)

// writerLock is held by whoever creates a mirror or fetches into it.
const writerLock = "loadgate.flock"

// Mirror opens the bare repository at dir, and creates it if it is missing.
func Mirror(ctx context.Context, dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("create the mirror: %w", err)
	}
	mirror := &Repo{Dir: dir, gitDir: dir, commonDir: dir, format: "sha1"}
	lock, err := mirror.lockForWriting(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	// On an existing repository, init only adds what a crash left out.
	if _, err := run(ctx, dir, withoutConfig(), "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, fmt.Errorf("create the mirror: %w", err)
	}
	return mirror, nil
}

// Fetch brings refspecs from url into a Mirror. The token, if any, travels in git's environment as
// a header for that URL alone, so it is never in a command line or a file. Fetches into one mirror
// take turns, across processes too.
func (r *Repo) Fetch(ctx context.Context, url, token string, refspecs ...string) error {
	lock, err := r.lockForWriting(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()

	env := append(withoutConfig(), "GIT_DIR="+r.gitDir, "GIT_ALLOW_PROTOCOL=https:http:file", "GIT_ASKPASS=")
	if token != "" {
		env = withToken(env, url, token)
	}
	args := []string{
		"-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120", // a stalled server must not hold the lock forever
		"fetch", "--quiet", "--force", "--no-write-fetch-head", "--no-recurse-submodules", "--", url,
	}
	_, err = run(ctx, r.gitDir, env, append(args, refspecs...)...)
	if err != nil && r.dropClashingRefs(ctx, env, refspecs) {
		_, err = run(ctx, r.gitDir, env, append(args, refspecs...)...)
	}
	if err == nil { // submodules' relative URLs start from here
		_, err = run(ctx, r.gitDir, env, "config", "--", "remote.origin.url", withoutCredentials(url))
	}
	if err != nil {
		return fmt.Errorf("fetch from %s: %w", withoutCredentials(url), err)
	}
	return nil
}

// DropRefs deletes a Mirror's refs under prefix, such as "refs/pull/", except those that keep wants.
// git's own upkeep, after a later fetch, frees their objects.
func (r *Repo) DropRefs(ctx context.Context, prefix string, keep func(ref string) bool) error {
	lock, err := r.lockForWriting(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	refs, err := r.run(ctx, "for-each-ref", "--format=%(refname)", "--", prefix)
	if err != nil {
		return fmt.Errorf("list the mirror's refs: %w", err)
	}
	var deletions, stderr strings.Builder
	for ref := range strings.FieldsSeq(refs) {
		if !keep(ref) {
			deletions.WriteString("delete " + ref + "\n")
		}
	}
	update := command(ctx, r.gitDir, append(withoutConfig(), "GIT_DIR="+r.gitDir), "update-ref", "--stdin")
	update.Stdin, update.Stderr = strings.NewReader(deletions.String()), &stderr
	if err := update.Run(); err != nil {
		return fmt.Errorf("delete the mirror's refs: %w", explain(ctx, err, stderr.String()))
	}
	return nil
}

// dropClashingRefs makes room when a branch "release" has given way to "release/2", or the
// reverse: git cannot store both. It reports whether it removed anything.
func (r *Repo) dropClashingRefs(ctx context.Context, env, refspecs []string) (dropped bool) {
	refs, _ := run(ctx, r.gitDir, env, "for-each-ref", "--format=%(refname)")
	for ref := range strings.FieldsSeq(refs) {
		for _, refspec := range refspecs {
			_, wanted, _ := strings.Cut(refspec, ":")
			if strings.HasPrefix(wanted, ref+"/") || strings.HasPrefix(ref, wanted+"/") {
				_, err := run(ctx, r.gitDir, env, "update-ref", "-d", ref)
				dropped = dropped || err == nil
			}
		}
	}
	return dropped
}

// lockForWriting also clears git's own lock files: with ours held, they are a killed git's.
func (r *Repo) lockForWriting(ctx context.Context) (*lock.Lock, error) {
	if _, err := os.Stat(filepath.Join(r.gitDir, "index")); err == nil {
		return nil, fmt.Errorf("%s has a work tree, and loadgate fetches only into a mirror", r.Dir)
	}
	lock, err := lock.Acquire(ctx, filepath.Join(r.gitDir, writerLock), lock.Exclusive)
	if err != nil {
		return nil, fmt.Errorf("wait for the mirror: %w", err)
	}
	_ = filepath.WalkDir(r.gitDir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == filepath.Join(r.gitDir, "objects"):
			return fs.SkipDir
		case err == nil && !entry.IsDir() && strings.HasSuffix(path, ".lock"):
			_ = os.Remove(path)
		}
		return nil
	})
	return lock, nil
}
