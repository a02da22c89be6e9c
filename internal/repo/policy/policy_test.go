package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

// request commits a config for each of base, tip and head. An empty one is no file.
func request(t *testing.T, base, tip, head string) Request {
	t.Helper()
	repo := gittest.New(t)
	commit := func(cfg string, files ...string) string {
		contents := map[string]string{config.FileName: cfg}
		for _, name := range files {
			contents[name] = name
		}
		sha := repo.Commit(contents)
		if cfg == "" {
			repo.Remove(config.FileName)
			sha = repo.Commit(map[string]string{"removed": sha})
		}
		return sha
	}
	r := Request{Parse: config.Parse, WorkTree: true}
	r.Base, r.Tip, r.Head = commit(base, "api/a", "web/a"), commit(tip, "api/b"), commit(head, "new/a")
	var err error
	if r.Repo, err = git.Open(t.Context(), repo.Dir); err != nil {
		t.Fatal(err)
	}
	return r
}

func one(start, latency string) string {
	return fmt.Sprintf("service: {start: %s}\nthresholds: {latency: %s}\n", start, latency)
}

func TestLoad(t *testing.T) {
	const two = "services:\n  api: {dir: api, start: a}\n  web: {dir: web, start: w}\n"
	for name, c := range map[string]struct{ base, tip, head, want, note string }{
		"each side builds itself, and the tip gates": {one("b", "1%"), one("t", "2%"), one("h", "90%"), "0.02 [:b/h]", "edits `thresholds.latency`"},
		"a policy that only the tip changed":         {one("b", "1%"), one("b", "2%"), one("b", "1%"), "0.02 [:b/b]", ""},
		"the change adds the config":                 {"", "", one("h", "9%"), "0.09 [:h/h]", "has no `.loadgate.yml`"},
		"the change mends the config":                {"servce: {}", "servce: {}", one("h", "9%"), "0.09 [:h/h]", "is broken"},
		"the branch is older than the config":        {"", one("t", "2%"), "", "0.02 [:t/t]", ""},
		"the change deletes the config":              {one("b", "2%"), one("b", "2%"), "", "0.02 [:b/b]", ""},
		"the change switches to a target":            {one("b", "2%"), one("b", "2%"), "target: {base: 'http://a', head: 'http://b'}\nthresholds: {latency: 2%}", "0.02 [:b/b]", ""},
		"the change drops one service and adds one":  {two, two, "services:\n  api: {dir: api, start: a2}\n  new: {dir: new, start: n}\n", "0.05 [api:a/a2 new:added web:w/w]", ""},
	} {
		s, err := Load(t.Context(), request(t, c.base, c.tip, c.head))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var units []string
		for _, u := range s.Units {
			if u.Added {
				units = append(units, u.Name+":added")
			} else {
				units = append(units, u.Name+":"+u.Base.Start+"/"+u.Head.Start)
			}
		}
		notes := strings.Join(s.Notes, " ")
		if got := fmt.Sprint(s.Thresholds.Latency, units); got != c.want || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got %s with notes %q, want %s with %q", name, got, notes, c.want, c.note)
		}
	}
}

func TestMistakeOnHeadIsPublishedByTheTipsPolicy(t *testing.T) {
	reportOnly := one("b", "2%") + "gate: false\n"
	s, err := Load(t.Context(), request(t, reportOnly, reportOnly, "servce: {}"))
	if _, ok := errors.AsType[*config.Mistake](err); !ok || s.Gate {
		t.Errorf("error = %v and gate = %v, want a mistake that is only reported", err, s.Gate)
	}
}

func TestUncommittedConfigServesOnlyWhereAllowed(t *testing.T) {
	r := request(t, "", "", "")
	if err := os.WriteFile(filepath.Join(r.Repo.Dir, config.FileName), []byte(one("w", "3%")), 0o600); err != nil {
		t.Fatal(err)
	}
	if s, err := Load(t.Context(), r); err != nil || s.Units[0].Head.Start != "w" || s.Source != "" {
		t.Errorf("with the work tree: %+v, %v", s, err)
	}
	r.WorkTree = false
	if _, err := Load(t.Context(), r); !errors.Is(err, ErrNoConfig) {
		t.Errorf("without it: error = %v, want ErrNoConfig", err)
	}
}

func TestAFoundConfigNeverGates(t *testing.T) {
	r := request(t, "", "", "")
	r.Found = one("f", "3%")
	if s, err := Load(t.Context(), r); err != nil || s.Gate || !r.WorkTree {
		t.Errorf("got %+v, %v", s, err)
	}
}
