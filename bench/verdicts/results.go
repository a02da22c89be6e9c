package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/loadgate/loadgate/report"
)

// result is one line of the results file.
type result struct {
	Suite suite  `json:"suite"`
	Index int    `json:"index"`
	Case  string `json:"case"`
	Kind  string `json:"kind"`
	Noisy bool   `json:"noisy,omitempty"`
	// Miss says what was wrong with the answer. It is empty for a right one.
	Miss string `json:"miss,omitempty"`
	// CauseMiss says the same of the cause.
	CauseMiss   string  `json:"cause_miss,omitempty"`
	WallSeconds float64 `json:"wall_seconds"`
	// VerdictSeconds is when the terminal gave the verdict, which is before any profile or diagnosis.
	VerdictSeconds float64 `json:"verdict_seconds,omitempty"`
	// Report is loadgate's. The baseline's holds only a verdict.
	Report report.Report `json:"report"`

	// AskedSeconds is how long a run that is made to last should have taken.
	AskedSeconds int `json:"asked_seconds,omitempty"`
	// BareRate is bare k6's requests a second.
	BareRate  float64 `json:"bare_rate,omitempty"`
	PeakBytes uint64  `json:"peak_bytes,omitempty"`
}

func (r result) method() report.Method {
	if r.Report.Method == nil {
		return report.Method{}
	}
	return *r.Report.Method
}

// toVerdict is the time until the verdict, less that of building and starting the services.
func (r result) toVerdict() float64 {
	return cmp.Or(r.VerdictSeconds, r.WallSeconds) - r.method().SetupSeconds
}

// overhead is the time outside building, starting and load. A restart counts as starting here,
// but not in toVerdict.
func (r result) overhead() float64 {
	return r.toVerdict() - r.method().RestartSeconds - r.method().LoadSeconds
}

// rate is loadgate's requests a second, to both sides together.
func (r result) rate() float64 {
	requests := 0
	for _, e := range r.Report.Endpoints {
		requests += e.Base.Requests + e.Head.Requests
	}
	if requests == 0 {
		return 0
	}
	return float64(requests) / (r.method().LoadSeconds - r.method().WarmupSeconds)
}

func (r result) String() string {
	text := fmt.Sprintf("%s %d, %s", r.Suite, r.Index, r.Case)
	if r.Noisy {
		text += ", beside the neighbour"
	}
	text += fmt.Sprintf(", %.1f s", r.toVerdict())
	if r.BareRate > 0 {
		text += fmt.Sprintf(", %.0f requests a second against %.0f", r.rate(), r.BareRate)
	}
	if r.PeakBytes > 0 {
		text += fmt.Sprintf(", %.0f MB", megabytes(r))
	}
	text += ": " + cmp.Or(r.Miss, "ok")
	if r.CauseMiss != "" {
		text += ", but " + r.CauseMiss
	}
	return text
}

// readResults skips a line that a killed run left unfinished; its job is simply run again.
func readResults(path string) ([]result, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var results []result
	for line := range bytes.Lines(data) {
		var r result
		if json.Unmarshal(line, &r) == nil {
			results = append(results, r)
		}
	}
	return results, err
}

func appendResult(path string, r result) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if earlier, _ := os.ReadFile(path); len(earlier) > 0 && !bytes.HasSuffix(earlier, []byte("\n")) {
		line = append([]byte("\n"), line...)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}
