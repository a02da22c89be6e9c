package memory

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/loadgate/loadgate/internal/host/lock"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func recordedFile(t *testing.T) (subject, string) {
	t.Helper()
	s := subject{Store: inFile(t)(t), T: t}
	s.record(run(1, "a1"))
	return s, s.tables.(*fileTables).path
}

func TestADamagedFileIsAnErrorAndIsKept(t *testing.T) {
	s, path := recordedFile(t)
	whole, err := os.ReadFile(path)
	check(t, err)
	head := whole[: 2*os.Getpagesize() : 2*os.Getpagesize()]
	for name, content := range map[string][]byte{
		"not a database": []byte("hello"),
		"cut short":      head,
		"overwritten":    append(head, bytes.Repeat([]byte{0xa5}, len(whole)-len(head))...),
	} {
		check(t, os.WriteFile(path, content, 0o600))
		_, readErr := s.Recall(t.Context(), queryOf(run(2, "b1")))
		for _, err := range []error{readErr, s.Record(t.Context(), run(2, "b1"))} {
			if err == nil || !strings.Contains(err.Error(), path+" is damaged") {
				t.Errorf("%s: %v", name, err)
			}
		}
		if now, _ := os.ReadFile(path); !bytes.Equal(now, content) {
			t.Errorf("%s: the file was changed", name)
		}
	}
	check(t, os.WriteFile(path, whole, 0o600))
	s.record(run(1, "a2", passes(0)))
	expect(s, "once restored", s.only().FixedBy, "commit a2, which passed")
}

func TestALaterFormatIsRefused(t *testing.T) {
	s, path := recordedFile(t)
	db, err := bolt.Open(path, 0o600, nil)
	check(t, err)
	check(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put(formatKey, []byte("2")) }))
	check(t, db.Close())
	if err := s.Record(t.Context(), run(2, "b1")); err == nil || !strings.Contains(err.Error(), "upgrade loadgate") {
		t.Errorf("got %v", err)
	}
}

func TestTheWaitForAnotherProcessEnds(t *testing.T) {
	s, path := recordedFile(t)
	lock, err := lock.TryLock(path+".lock", lock.Exclusive)
	check(t, err)
	defer lock.Release()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := s.Record(ctx, run(2, "b1")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestWhichFoldersAreOneRepository(t *testing.T) {
	dataDir := t.TempDir()
	fileOf := func(dir string) string {
		path, err := OpenLocal(dataDir, dir).tables.(*fileTables).find(t.Context())
		check(t, err)
		return path
	}
	one, other := gittest.New(t), gittest.New(t)
	one.Commit(map[string]string{"api/main.go": "package main"})
	other.Commit(map[string]string{"api/main.go": "package main"})
	linked := filepath.Join(t.TempDir(), "linked")
	one.Git("worktree", "add", "--detach", linked)
	if file := fileOf(one.Dir); file != fileOf(linked) || file != fileOf(filepath.Join(one.Dir, "api")) || file == fileOf(other.Dir) {
		t.Error("without an origin, a repository is its folders and worktrees, and no other")
	}

	one.Git("config", "remote.origin.url", "https://user:password@Example.com:8443/acme/shop.git/")
	for origin, same := range map[string]bool{
		"git@example.com:acme/shop": true, "ssh://git@example.com/acme/shop.git": true,
		"https://example.com/acme/shop2": false, "https://example.org/acme/shop": false, "../acme/shop": false,
	} {
		other.Git("config", "remote.origin.url", origin)
		if got := fileOf(one.Dir) == fileOf(other.Dir); got != same {
			t.Errorf("%s: same = %v", origin, got)
		}
	}
}

func TestAServersMemoryIsFoundByName(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool := migrated(t, url)
	// The name passes from one repository to another.
	for id := range 2 {
		check(t, InPostgres(pool, int64(id)).Record(t.Context(), run(id+1, "a", func(r *Run) { r.Repository = "Acme/Shop" })))
	}
	store, release, err := Location{DatabaseURL: url, Repository: "acme/shop"}.Open(t.Context())
	check(t, err)
	defer release()
	s := subject{Store: store, T: t}
	expect(s, "the pull request", s.only().PullRequest, 2)

	for want, where := range map[string]Location{
		"remembers no run":          {DatabaseURL: url, Repository: "acme/other"},
		"set LOADGATE_DATABASE_URL": {Repository: "acme/shop"},
		"is not valid":              {DatabaseURL: "postgres://user:hunter2@:bad", Repository: "acme/shop"},
	} {
		if _, _, err := where.Open(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
