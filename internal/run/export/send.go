package export

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// Run is a run that has reached its report.
type Run struct {
	// Repository is owner/name, and is empty for a local run.
	ID, Repository string
	Records        []pipeline.Record
	Report         report.Report
}

// walk is a run with the entries that led to its report.
type walk struct {
	Run
	entries    []pipeline.Entry
	start, end time.Time
	// hash is the journal's last.
	hash []byte
}

// Send delivers the run to each target. Its error is for a warning, and is no reason to fail the run.
func (t Targets) Send(ctx context.Context, run Run) error {
	if t.hec == nil && t.otlp == nil || len(run.Records) == 0 {
		return nil
	}
	w, err := newWalk(run)
	if err != nil {
		return fmt.Errorf("the run was not exported: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()

	var group sync.WaitGroup
	var hecErr, otlpErr error
	if t.hec != nil {
		group.Go(func() { hecErr = t.explain(t.hec, t.sendEvents(ctx, w)) })
	}
	if t.otlp != nil {
		group.Go(func() { otlpErr = t.explain(t.otlp, t.sendTrace(ctx, w)) })
	}
	group.Wait()
	return errors.Join(hecErr, otlpErr)
}

func newWalk(run Run) (walk, error) {
	entries, err := pipeline.History(run.Records)
	if err != nil {
		return walk{}, err
	}
	// A journal that was rewound holds several reports, and each has been sent with its own steps.
	first := 0
	for i, e := range entries[:len(entries)-1] {
		if e.Action == pipeline.Report && e.Refused == "" {
			first = i + 1
		}
	}
	return walk{run, entries[first:], entries[first].Started, ended(entries[len(entries)-1]), run.Records[len(entries)-1].Hash}, nil
}

func ended(e pipeline.Entry) time.Time {
	return e.Started.Add(time.Duration(e.Seconds * float64(time.Second)))
}

func outcome(e pipeline.Entry) string {
	switch {
	case e.Refused != "":
		return "refused"
	case e.Marker:
		return "marker"
	default:
		return string(e.State.Outcome)
	}
}

func (t Targets) explain(to *target, err error) error {
	if err == nil {
		return nil
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	reason := t.redactor.String(err.Error())
	if errors.Is(err, context.DeadlineExceeded) {
		reason = fmt.Sprintf("it gave no answer in %s", t.patience)
	} else if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		reason += "; name the certificate's authority in LOADGATE_EXPORT_CA_FILE"
	}
	return fmt.Errorf("the run was not exported to %s: %s", to.variable, reason)
}

// post returns the reply's body.
func (t Targets) post(ctx context.Context, to *target, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Close = header, true
	response, err := to.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("it answered %d %.200q", response.StatusCode, strings.Join(strings.Fields(t.redactor.String(string(reply))), " "))
	}
	return reply, err
}
