package audit

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Anchor is where a journal is known to end. Either field may be unset.
type Anchor struct {
	Length int
	Hash   []byte
}

func (a Anchor) isSet() bool { return a.Length > 0 || len(a.Hash) > 0 }

// Verification is the result of checking a journal.
type Verification struct {
	ID     string `json:"id"`
	Intact bool   `json:"intact"`
	// Length and Hash are of the journal as it is now.
	Length int    `json:"length"`
	Hash   string `json:"hash,omitempty"`
	// Anchored is false when nothing says where the journal should end, so that a cut would not show.
	Anchored bool `json:"anchored"`
	// Entry is the first damaged one.
	Entry   *int   `json:"entry,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Verify checks the chain, and its end against the stored anchor and against a published one.
func (j *Journal) Verify(published Anchor) Verification {
	v := Verification{ID: j.ID, Intact: true, Length: len(j.records), Anchored: j.anchor.isSet() || published.isSet()}
	if len(j.records) > 0 {
		v.Hash = hex.EncodeToString(j.records[len(j.records)-1].Hash)
	}
	if err := j.firstDamage(published); err != nil {
		v.Intact, v.Problem = false, err.Error()
		if damage, ok := errors.AsType[*pipeline.DamageError](err); ok {
			v.Entry = &damage.Seq
		}
	}
	return v
}

// Entries decodes the journal, for resuming it. With an error, it returns the entries before the damage.
func (j *Journal) Entries() ([]pipeline.Entry, error) {
	whole := *j
	// A crash can leave half a line past the anchor, which is a step that never ended.
	if j.anchor.isSet() && len(j.records) >= j.anchor.Length {
		whole.unreadable = nil
	}
	entries, err := pipeline.History(j.records)
	return entries, cmp.Or(whole.firstDamage(Anchor{}), err)
}

func (j *Journal) firstDamage(published Anchor) error {
	if err := pipeline.Verify(j.records); err != nil {
		return err
	}
	if j.unreadable != nil {
		return j.unreadable
	}
	// A local anchor is written just after its entry, and a live run may have gone on since either was read.
	mayGoOn := j.row == nil || j.row.Status != store.Reported
	return cmp.Or(j.checkEnd(j.anchor, "stored", mayGoOn), j.checkEnd(published, "given", false), j.checkReported())
}

func (j *Journal) checkEnd(anchor Anchor, kind string, mayGoOn bool) error {
	if !anchor.isSet() {
		return nil
	}
	have, want := len(j.records), anchor.Length
	if want == 0 {
		want = cmp.Or(1+slices.IndexFunc(j.records, func(r pipeline.Record) bool { return bytes.Equal(r.Hash, anchor.Hash) }), have, 1)
	}
	switch {
	case have < want:
		return damaged(have, "was cut off: the journal's length is %d, and the %s length is %d", have, kind, want)
	case len(anchor.Hash) > 0 && !bytes.Equal(j.records[want-1].Hash, anchor.Hash):
		return damaged(want-1, "does not have the %s hash: it is not the last that was written, or the chain was rewritten at it or before it", kind)
	case have > want && !mayGoOn:
		return damaged(want, "was added: the journal's length is %d, and the %s one ends at %d", have, kind, want)
	}
	return nil
}

// checkReported stands in for the anchor of a server's run that has none. Only a run that broke has
// a verdict that its journal did not reach.
func (j *Journal) checkReported() error {
	if j.row == nil || j.anchor.isSet() || j.row.Status != store.Reported || j.row.Verdict == report.Error || len(j.records) == 0 {
		return nil
	}
	entries, err := pipeline.History(j.records)
	if err == nil && entries[len(entries)-1].State.Stage != pipeline.Report {
		return damaged(len(entries), "was cut off: the run has a report, and its journal ends before that")
	}
	return err
}

func damaged(seq int, format string, args ...any) error {
	return &pipeline.DamageError{Seq: seq, Problem: fmt.Sprintf(format, args...)}
}
