package audit

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/app/audit/audittest"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func find(t testing.TB, archive *Archive, id string) *Journal {
	t.Helper()
	defer archive.Close()
	journal, err := archive.Find(t.Context(), id)
	check(t, err)
	return journal
}

func storeJournal(t *testing.T, dataDir string, records []pipeline.Record) filejournal.Journal {
	t.Helper()
	journal, err := filejournal.Create(dataDir)
	check(t, err)
	for _, record := range records {
		check(t, journal.Append(t.Context(), record))
	}
	return journal
}

func expectDamage(t *testing.T, v Verification, entry int, words string) {
	t.Helper()
	if v.Intact || v.Entry == nil || *v.Entry != entry || !strings.Contains(v.Problem, fmt.Sprintf("entry %d ", entry)) || !strings.Contains(v.Problem, words) {
		t.Errorf("got %+v, want entry %d named with %q", v, entry, words)
	}
}

func TestDamageToALocalJournalIsNamed(t *testing.T) {
	type lines = []string
	for name, c := range map[string]struct {
		damage func(lines) lines
		entry  int
		words  string
	}{
		"edited":         {func(l lines) lines { l[5] = strings.Replace(l[5], "regression", "pass", 1); return l }, 5, "edited"},
		"renumbered":     {func(l lines) lines { l[2] = strings.Replace(l[2], `"seq":2`, `"seq":7`, 1); return l }, 2, "edited"},
		"removed":        {func(l lines) lines { return slices.Delete(l, 3, 4) }, 3, "removed"},
		"first removed":  {func(l lines) lines { return l[1:] }, 0, "removed"},
		"repeated":       {func(l lines) lines { return slices.Insert(l, 4, l[3]) }, 4, "reordered"},
		"reordered":      {func(l lines) lines { l[3], l[4] = l[4], l[3]; return l }, 3, "reordered"},
		"half a line":    {func(l lines) lines { l[8] = l[8][:200]; return l }, 8, "cut off"},
		"a brace short":  {func(l lines) lines { l[8] = strings.TrimSuffix(l[8], "}\n"); return l }, 8, "cut off"},
		"end cut":        {func(l lines) lines { return l[:6] }, 6, "cut off"},
		"emptied":        {func(lines) lines { return nil }, 0, "cut off"},
		"edited and cut": {func(l lines) lines { l[1], l[8] = strings.Replace(l[1], "done", "gone", 1), "{"; return l }, 1, "edited"},
	} {
		t.Run(name, func(t *testing.T) {
			archive := &Archive{DataDir: t.TempDir()}
			journal := storeJournal(t, archive.DataDir, audittest.Records(t))
			stored, err := os.ReadFile(journal.Path)
			check(t, err)
			check(t, os.WriteFile(journal.Path, []byte(strings.Join(c.damage(slices.Collect(strings.Lines(string(stored)))), "")), 0o600))

			expectDamage(t, find(t, archive, journal.ID()).Verify(Anchor{}), c.entry, c.words)
			if runs, err := archive.List(t.Context(), 0); err != nil || len(runs) != 1 || runs[0].Status != "damaged" {
				t.Errorf("the list is %+v, with error %v", runs, err)
			}
		})
	}
}

func TestJournalAsAnEditorSavesItIsIntact(t *testing.T) {
	for _, mark := range []string{"", "\uFEFF"} {
		archive := &Archive{DataDir: t.TempDir()}
		journal := storeJournal(t, archive.DataDir, audittest.Records(t))
		stored, err := os.ReadFile(journal.Path)
		check(t, err)
		check(t, os.WriteFile(journal.Path, []byte(mark+strings.ReplaceAll(string(stored), "\n", "\r\n")+"\r\n"), 0o600))
		if v := find(t, archive, journal.ID()).Verify(Anchor{}); !v.Intact || !v.Anchored {
			t.Errorf("with the mark %q: %+v", mark, v)
		}
	}
}

// rewrite edits an entry, and mends the hashes of that one and of the next `more`.
func rewrite(records []pipeline.Record, seq, more int) []pipeline.Record {
	from, to := []byte(`"done"`), []byte(`"gone"`)
	for i := seq; i <= seq+more; i++ {
		entry := bytes.Replace(records[i].Entry, from, to, 1)
		hash := sha256.Sum256(entry)
		from, to = fmt.Appendf(nil, "%x", records[i].Hash), fmt.Appendf(nil, "%x", hash)
		records[i].Entry, records[i].Hash = entry, hash[:]
	}
	return records
}

func TestPublishedAnchorShowsARewrittenChain(t *testing.T) {
	archive, records := &Archive{DataDir: t.TempDir()}, audittest.Records(t)
	verify := func(records []pipeline.Record, published Anchor) Verification {
		return find(t, archive, storeJournal(t, archive.DataDir, records).ID()).Verify(published)
	}
	published := Anchor{len(records), records[8].Hash}
	if v := verify(records, published); !v.Intact {
		t.Errorf("the true journal fails: %+v", v)
	}
	forged := rewrite(audittest.Records(t), 4, 4)
	if v := verify(forged, Anchor{}); !v.Intact {
		t.Fatalf("the forgery is no sound chain: %+v", v)
	}
	expectDamage(t, verify(forged, published), 8, "rewritten")
	expectDamage(t, verify(forged, Anchor{Hash: published.Hash}), 8, "rewritten")
	expectDamage(t, verify(rewrite(audittest.Records(t), 4, 0), Anchor{}), 4, "rewritten")
	expectDamage(t, verify(records[:7], published), 7, "cut off")
	expectDamage(t, verify(records, Anchor{7, records[6].Hash}), 7, "added")
	expectDamage(t, verify(records, Anchor{Hash: records[6].Hash}), 7, "added")
	expectDamage(t, verify(nil, Anchor{Hash: published.Hash}), 0, "cut off")
}

func TestCrashBeforeTheAnchorIsNoDamage(t *testing.T) {
	archive := &Archive{DataDir: t.TempDir()}
	behind := storeJournal(t, archive.DataDir, audittest.Records(t)[:8])
	check(t, os.Rename(audittest.Local(t, t.TempDir()).Path, behind.Path))
	if v := find(t, archive, behind.ID()).Verify(Anchor{}); !v.Intact || v.Length != 9 {
		t.Errorf("got %+v", v)
	}
}

func TestCrashInMidLineLeavesTheRunResumable(t *testing.T) {
	archive := &Archive{DataDir: t.TempDir()}
	whole, err := os.ReadFile(audittest.Local(t, t.TempDir()).Path)
	check(t, err)
	for anchored, resumable := range map[int]bool{8: true, 9: false} {
		journal := storeJournal(t, archive.DataDir, audittest.Records(t)[:anchored])
		check(t, os.WriteFile(journal.Path, whole[:len(whole)-100], 0o600))
		torn := find(t, archive, journal.ID())
		expectDamage(t, torn.Verify(Anchor{}), 8, "cut off")
		if entries, err := torn.Entries(); len(entries) != 8 || (err == nil) != resumable {
			t.Errorf("anchored at %d: %d entries, with error %v", anchored, len(entries), err)
		}
	}
}

func TestDamageInPostgresIsNamed(t *testing.T) {
	archive := &Archive{DataDir: t.TempDir(), DatabaseURL: pgtest.URL(t)}
	conn, err := pgx.Connect(t.Context(), archive.DatabaseURL)
	check(t, err)
	defer conn.Close(t.Context())
	for _, c := range []struct {
		statement string
		entry     int
		words     string
	}{
		{`UPDATE journal SET entry = entry || ' ' WHERE seq = 5 AND run_id = $1`, 5, "edited"},
		{`DELETE FROM journal WHERE seq = 2 AND run_id = $1`, 2, "removed"},
		{`UPDATE journal SET seq = 20 WHERE seq = 3 AND run_id = $1`, 3, "reordered"},
		{`DELETE FROM journal WHERE seq > 6 AND run_id = $1`, 7, "cut off"},
		{`DELETE FROM journal WHERE run_id = $1`, 0, "cut off"},
		{`WITH older AS (UPDATE runs SET journal_length = 0, journal_hash = NULL WHERE id = $1) DELETE FROM journal WHERE seq = 8 AND run_id = $1`, 8, "cut off"},
	} {
		id := audittest.Served(t, archive.DatabaseURL)
		if v := find(t, archive, id[:13]).Verify(Anchor{}); !v.Intact || !v.Anchored || v.Length != audittest.Length {
			t.Errorf("before the damage: %+v", v)
		}
		_, err := conn.Exec(t.Context(), c.statement, id)
		check(t, err)
		expectDamage(t, find(t, archive, id).Verify(Anchor{}), c.entry, c.words)
	}

	// A database that an older server still runs on is read as it is.
	id := audittest.Served(t, archive.DatabaseURL)
	_, err = conn.Exec(t.Context(), `ALTER TABLE runs DROP COLUMN journal_length, DROP COLUMN journal_hash`)
	check(t, err)
	audittest.Local(t, archive.DataDir)
	defer archive.Close()
	runs, err := archive.List(t.Context(), 0)
	at := slices.IndexFunc(runs, func(s Summary) bool { return s.ID == id })
	if err != nil || len(runs) != 8 || at < 0 || runs[at].Repository != audittest.Repository || runs[at].Status != "reported" || runs[at].Verdict != report.Regression {
		t.Errorf("the list is %+v, with error %v", runs, err)
	}
}

func TestJournalOfTheFirstFormatIsShownWhole(t *testing.T) {
	archive := &Archive{DataDir: t.TempDir()}
	audittest.Local(t, archive.DataDir)
	d, err := find(t, archive, audittest.ID).Details(nil)
	check(t, err)
	if !d.Journal.Intact || d.Journal.Anchored || d.Verdict != report.Regression || len(d.History) != audittest.Length {
		t.Errorf("got %+v and %+v", d.Summary, d.Journal)
	}
	if len(d.BaseCommit) != 40 || len(d.HeadCommit) != 40 || d.Seed == 0 || d.K6Version == "" || len(d.Scripts) != 1 || !strings.Contains(d.Scripts[0].Text, "/orders") {
		t.Errorf("the run cannot be repeated from %+v", d)
	}
	if early, err := find(t, archive, audittest.ID).Details(new(1)); err != nil || early.Stage != pipeline.ReadDiff || early.Report != nil {
		t.Errorf("after entry 1: %+v, with error %v", early.Summary, err)
	}
}

func TestIDThatNamesNoSingleRunIsRefused(t *testing.T) {
	archive := &Archive{DataDir: t.TempDir()}
	storeJournal(t, archive.DataDir, nil)
	audittest.Local(t, archive.DataDir)
	for _, id := range []string{"", "2", "nothing", "../runs/" + audittest.ID} {
		if _, err := archive.Find(t.Context(), id); !errors.Is(err, ErrUnknownRun) {
			t.Errorf("%q: error = %v", id, err)
		}
	}
}

func TestDatabasePasswordStaysOutOfErrors(t *testing.T) {
	for _, url := range []string{"postgres://user:s3cr3t@host:port/db", strings.Replace(pgtest.URL(t), "@", "s3cr3t@", 1)} {
		_, err := (&Archive{DataDir: t.TempDir(), DatabaseURL: url}).List(t.Context(), 0)
		if err == nil || strings.Contains(err.Error(), "s3cr3t") || !strings.Contains(err.Error(), "LOADGATE_DATABASE_URL") {
			t.Errorf("error = %v", err)
		}
	}
}

// unsynced writes a journal's lines without waiting for the disk.
type unsynced struct{ *bufio.Writer }

func (u unsynced) Append(_ context.Context, r pipeline.Record) error {
	_, err := fmt.Fprintf(u, `{"seq":%d,"hash":"%x","entry":%s}`+"\n", r.Seq, r.Hash, r.Entry)
	return err
}

func (unsynced) Records(context.Context) ([]pipeline.Record, error) { return nil, nil }

// BenchmarkVerify reads and verifies a file of 10,000 entries, of a small run's size and a large one's.
func BenchmarkVerify(b *testing.B) {
	for _, kilobytes := range []int{8, 32} {
		b.Run(fmt.Sprintf("10000x%dKB", kilobytes), func(b *testing.B) {
			archive := &Archive{DataDir: b.TempDir()}
			journal, err := filejournal.Create(archive.DataDir)
			check(b, err)
			file, err := os.Create(journal.Path)
			check(b, err)
			out := unsynced{bufio.NewWriter(file)}
			run, err := pipeline.Open(b.Context(), out, nil)
			check(b, err)
			facts, err := json.Marshal(slices.Repeat([]report.Side{{Requests: 2410, ErrorRate: 0.125, P50: 6.125, P95: 8}}, kilobytes*16))
			check(b, err)
			for range 10_000 {
				check(b, run.Restore(b.Context(), "fork_at", nil, pipeline.State{Stage: pipeline.RunTest, Facts: facts}))
			}
			check(b, errors.Join(out.Flush(), file.Close()))

			b.SetBytes(10_000 * int64(len(facts)))
			for b.Loop() {
				if v := find(b, archive, journal.ID()).Verify(Anchor{Length: 10_000}); !v.Intact {
					b.Fatal(v.Problem)
				}
			}
		})
	}
}
