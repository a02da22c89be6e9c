package rounds_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/rounds/roundstest"
)

const benchUsers = 8

// BenchmarkRate compares the requests a second of timed rounds with those of a k6 that does nothing else.
func BenchmarkRate(b *testing.B) {
	rig := roundstest.Serve(b, same(echo, notes, ""))
	rig.Options.Users = benchUsers
	bare, player := bareRate(b, rig.Options.K6), rig.Start()
	for _, name := range []string{"GET /notes", "GET /notes/{id}", "POST /notes"} {
		for _, perUser := range []int{20, 120} {
			b.Run(fmt.Sprint(name, " ", perUser, " a user"), func(b *testing.B) {
				order := rounds.Order{Sides: bothSides, Purpose: rounds.Timed, Requests: perUser * benchUsers, Bodies: rounds.FewBodies}
				for b.Loop() {
					if _, err := player.Play(b.Context(), rig.Operation(name), order); err != nil {
						b.Fatal(err)
					}
				}
				rate := float64(2*order.Requests*b.N) / b.Elapsed().Seconds()
				b.ReportMetric(rate, "requests/s")
				b.ReportMetric(100*rate/bare, "%-of-bare")
			})
		}
	}
}

func bareRate(b *testing.B, program k6.Program) float64 {
	const length = 3 * time.Second
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		echo(w, r)
	}))
	defer server.Close()
	job := k6.Job{Dir: b.TempDir(), Script: "bare.js"}
	script := fmt.Sprintf(`import http from 'k6/http';
export const options = { vus: %d, duration: '%s', discardResponseBodies: true };
export default function () { http.get('%s/notes'); }`, benchUsers, length, server.URL)
	if err := os.WriteFile(filepath.Join(job.Dir, job.Script), []byte(script), 0o600); err != nil {
		b.Fatal(err)
	}
	if err := program.Run(b.Context(), job); err != nil {
		b.Fatal(err)
	}
	return float64(served.Load()) / length.Seconds()
}
