package app

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/report"
)

func (w *world) count(rows string) (n int) {
	w.t.Helper()
	w.check(w.db.QueryRow(w.t.Context(), `SELECT count(*) FROM `+rows).Scan(&n))
	return n
}

func TestMirrorDropsTheRefsOfClosedPullRequests(t *testing.T) {
	w := scripted(t)
	mirror := w.open().Repo
	w.another()
	w.nextWalk()
	w.abandon(1)
	w.await("only the open one's ref", func() bool {
		refs, err := exec.Command("git", "--git-dir", mirror, "for-each-ref", "--format=%(refname)", "refs/pull").Output()
		w.check(err)
		return strings.TrimSpace(string(refs)) == "refs/pull/2/head"
	})
}

func TestCachesOverTheirLimitAreDeletedBeforeARun(t *testing.T) {
	w := scripted(t, "LOADGATE_CACHE_LIMIT=1MB")
	pack := filepath.Join(w.dataDir, "mirrors", "5.git", "pack")
	w.check(os.MkdirAll(filepath.Dir(pack), 0o700))
	for _, megabytes := range []int{0, 2} {
		w.check(os.WriteFile(pack, make([]byte, megabytes<<20), 0o600))
		w.another()
		w.nextWalk().finish(report.Pass)
		if _, err := os.Stat(pack); errors.Is(err, os.ErrNotExist) != (megabytes > 1) {
			t.Errorf("an idle mirror of %d MB: %v", megabytes, err)
		}
	}
}

func TestRemovedRepositoryIsDeletedAfterTheGracePeriod(t *testing.T) {
	tm := newTeam(t, map[string]string{})
	tm.propose(githubtest.Pull{Branch: "topic"}, "orders.go", ordersSlowerBy(0.5))
	tm.command(1, "/loadtest learn the lock", "Stored lesson")
	tm.say(githubtest.Writer, "/loadtest accept worth it")
	tm.expectChecks("success")
	tm.exec(`INSERT INTO memory_nodes VALUES (7, 'lesson', 'another repository', '{}')`)
	const removed = `repositories WHERE removed_at IS NOT NULL`
	// A server looks for what is due as it starts.
	afterDays := func(days string) {
		tm.stop()
		tm.exec(`UPDATE repositories SET removed_at = removed_at - interval '` + days + ` days'`)
		tm.start()
	}
	expectRemoved := func(when string, want int) {
		t.Helper()
		if tm.count(removed) != want || tm.count(`acceptances`) != 1 || tm.count(`memory_nodes`) < 2 {
			t.Fatalf("%s: the data is gone, or the removed repositories are not %d", when, want)
		}
	}

	tm.deliver(tm.Install("removed"))
	expectRemoved("after a removal", 1)
	tm.deliver(tm.Install("added"))
	expectRemoved("after it is added again", 0)

	tm.deliver(tm.Install("deleted"))
	tm.Install("created")
	afterDays("31")
	tm.await("the server ask GitHub", func() bool { return tm.count(removed) == 0 })
	expectRemoved("after a reinstall whose event was lost", 0)

	tm.deliver(tm.Install("deleted"))
	afterDays("29")
	expectRemoved("within the grace period", 1)
	afterDays("2")
	tm.await("the deletion", func() bool { return tm.count(`repositories`) == 0 })
	if mirrors, _ := filepath.Glob(filepath.Join(tm.dataDir, "mirrors", "*.git")); len(mirrors) > 0 {
		t.Errorf("the code is still in %s", mirrors)
	}
	for rows, want := range map[string]int{
		"acceptances": 0, "runs": 0, "journal": 0, "memory_edges": 0,
		"memory_nodes WHERE repository_id <> 7": 0, "memory_nodes WHERE kind = 'lesson'": 1,
	} {
		if got := tm.count(rows); got != want {
			t.Errorf("%s has %d rows, want %d", rows, got, want)
		}
	}
}

func TestRemovalThatNoEventToldOfIsNoticed(t *testing.T) {
	w := scripted(t)
	w.open().finish(report.Pass)
	w.expectChecks("success")
	aDayLater := func() {
		w.stop()
		w.exec(`UPDATE repositories SET checked_at = now() - interval '25 hours'`)
		w.start()
	}
	// Only its name has changed, which another repository may have taken.
	w.exec(`UPDATE repositories SET name = 'acme/earlier-name'`)
	aDayLater()
	w.await("the server ask GitHub", func() bool { return w.count(`repositories WHERE checked_at > now() - interval '1 hour'`) == 1 })
	w.stop()
	if w.count(`repositories WHERE removed_at IS NULL`) != 1 {
		t.Fatal("an installed repository is taken for removed")
	}

	w.Install("deleted")
	aDayLater()
	w.await("the grace period begin", func() bool { return w.count(`repositories WHERE removed_at IS NOT NULL`) == 1 })
	if w.count(`runs`) != 1 {
		t.Error("the run was deleted within the grace period")
	}
}
