package mcp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
)

func TestScriptThatRanIsJournalledOnceAndOutlivesAnUpgrade(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	c := connect(t, server)
	scriptOf := func(id string) audit.Script {
		var details audit.Details
		check(t, json.Unmarshal([]byte(c.read("loadgate://runs/"+id)), &details))
		return details.Scripts[0]
	}
	s := newShop(t, "README.md")
	// A build that fails ends the run with no measurement to wait for.
	s.Commit(map[string]string{".loadgate.yml": "openapi: openapi.json\nservice: {build: exit 1, start: exit 1}\n"})
	id := c.start(s).AppID
	c.walkTo("")
	ran := scriptOf(id)
	if ran.Rewritten || ran.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(ran.Text))) {
		t.Errorf("the script has the hash %q, and rewritten is %t", ran.SHA256, ran.Rewritten)
	}

	// The same journal, as a loadgate with another runtime would have written it.
	older := strings.Replace(ran.Text, "Written by", "Once written by", 1)
	age := strings.NewReplacer("Written by", "Once written by", ran.SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(older))))
	stored, err := server.archive().Find(t.Context(), id)
	check(t, err)
	entries, err := stored.Entries()
	check(t, err)
	aged, err := filejournal.Create(server.DataDir)
	check(t, err)
	run, err := pipeline.Open(t.Context(), aged, nil)
	check(t, err)
	copies := 0
	for _, e := range entries {
		copies += strings.Count(string(e.State.Facts), "// Written by loadgate")
		e.State.Facts = []byte(age.Replace(string(e.State.Facts)))
		check(t, run.Restore(t.Context(), e.Action, nil, e.State))
	}
	if got := scriptOf(aged.ID()); copies != 1 || got.Text != older || got.Rewritten {
		t.Errorf("with %d copies, the script begins %.30q, and rewritten is %t", copies, got.Text, got.Rewritten)
	}
	if forked := connect(t, server).do("fork_from_past", args{"app_id": aged.ID()}).AppID; !scriptOf(forked).Rewritten {
		t.Error("a run that lacks the text passes the new script for the one that ran")
	}
}
