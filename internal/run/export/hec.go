package export

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

type envelope[Event any] struct {
	Time       float64 `json:"time"`
	Source     string  `json:"source"`
	SourceType string  `json:"sourcetype"`
	Index      string  `json:"index,omitempty"`
	Event      Event   `json:"event"`
}

// identity joins a run's events in a search.
type identity struct {
	RunID      string `json:"run_id"`
	Repository string `json:"repository,omitempty"`
}

type runEvent struct {
	identity
	Verdict       report.Verdict `json:"verdict"`
	Reason        string         `json:"reason,omitempty"`
	Cause         string         `json:"cause,omitempty"`
	Analysis      string         `json:"analysis,omitempty"`
	BaseCommit    string         `json:"base_commit,omitempty"`
	HeadCommit    string         `json:"head_commit,omitempty"`
	Endpoints     int            `json:"endpoints"`
	Seconds       float64        `json:"seconds"`
	JournalLength int            `json:"journal_length"`
	JournalHash   string         `json:"journal_hash"`
}

type stepEvent struct {
	identity
	Seq     int             `json:"seq"`
	Action  pipeline.Action `json:"action"`
	Outcome string          `json:"outcome"`
	Refused string          `json:"refused,omitempty"`
	Seconds float64         `json:"seconds"`
}

type endpointEvent struct {
	identity
	report.Endpoint
}

func (t Targets) sendEvents(ctx context.Context, w walk) error {
	body, err := events(w, t.index)
	if err != nil {
		return err
	}
	// A token with acknowledgement refuses a request that names no channel, and the rest ignore it.
	header := t.hec.header.Clone()
	header.Set("X-Splunk-Request-Channel", fmt.Sprintf("%x-%x-%x-%x-%x", w.hash[:4], w.hash[4:6], w.hash[6:8], w.hash[8:10], w.hash[10:16]))
	reply, err := t.post(ctx, t.hec, header, body)
	if err != nil {
		return err
	}
	var status struct {
		Code int    `json:"code"`
		Text string `json:"text"`
	}
	if json.Unmarshal(reply, &status) != nil && len(reply) > 0 {
		return errors.New("the reply is not a collector's; its port is usually 8088")
	}
	if status.Code != 0 {
		return fmt.Errorf("it answered with code %d, %.200q", status.Code, status.Text)
	}
	return nil
}

func events(w walk, index string) ([]byte, error) {
	var batch bytes.Buffer
	encoder := json.NewEncoder(&batch)
	id, rep := identity{w.ID, w.Repository}, w.Report
	err := encoder.Encode(wrap("loadgate:run", index, w.end, runEvent{
		identity: id, Verdict: rep.Verdict, Reason: rep.Reason, Cause: rep.Cause, Analysis: rep.Analysis,
		BaseCommit: rep.BaseCommit, HeadCommit: rep.HeadCommit, Endpoints: len(rep.Endpoints),
		Seconds: w.end.Sub(w.start).Seconds(), JournalLength: len(w.Records), JournalHash: hex.EncodeToString(w.hash),
	}))
	for _, e := range w.entries {
		err = errors.Join(err, encoder.Encode(wrap("loadgate:step", index, e.Started, stepEvent{id, e.Seq, e.Action, outcome(e), e.Refused, e.Seconds})))
	}
	for _, e := range rep.Endpoints {
		err = errors.Join(err, encoder.Encode(wrap("loadgate:endpoint", index, w.end, endpointEvent{id, e})))
	}
	return batch.Bytes(), err
}

func wrap[Event any](sourceType, index string, at time.Time, event Event) envelope[Event] {
	return envelope[Event]{float64(at.UnixMilli()) / 1000, "loadgate", sourceType, index, event}
}
