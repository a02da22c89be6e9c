package git_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

func TestLandingsNameTheirPullRequests(t *testing.T) {
	t.Parallel()
	source := gittest.New(t)
	root := source.Commit(map[string]string{"README": "1"})
	configured := source.Commit(map[string]string{"config": "1"})
	source.Git("commit", "--allow-empty", "-m", "Mend #3 by hand")
	source.Git("commit", "--allow-empty", "-m", "Cache quotes (#7)", "-m", "* One\n* Two")
	source.Git("switch", "-c", "topic")
	source.Git("commit", "--allow-empty", "-m", "Not on the branch itself (#8)")
	source.Git("switch", "-")
	source.Git("merge", "--no-ff", "topic", "-m", "Merge pull request #9 from acme/topic\n\nAdd search")
	repo, err := git.Open(t.Context(), source.Dir)
	if err != nil {
		t.Fatal(err)
	}

	landings, start, err := repo.Landings(t.Context(), configured, "HEAD")
	if err != nil || start.Commit != configured || start.At.IsZero() {
		t.Fatalf("the start is %+v: %v", start, err)
	}
	head := landings[0].Commit
	for i := range landings {
		landings[i].Commit, landings[i].At = "", time.Time{}
	}
	want := []git.Landing{{PullRequest: 9, Title: "Add search"}, {PullRequest: 7, Title: "Cache quotes"}, {Title: "Mend #3 by hand"}}
	if diff := cmp.Diff(want, landings); diff != "" {
		t.Error(diff)
	}
	for _, c := range []struct {
		at         time.Time
		file, want string
	}{{time.Now().Add(time.Hour), "config", head}, {time.Unix(1, 0), "config", configured}, {time.Unix(1, 0), "other", root}} {
		if got, err := repo.TipAt(t.Context(), head, c.at, c.file); got != c.want || err != nil {
			t.Errorf("at %v, with %s: %s, %v", c.at, c.file, got, err)
		}
	}
}
