package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/redact"
)

var (
	list = endpoint.Endpoint{Method: "GET", Path: "/orders"}
	save = endpoint.Endpoint{Method: "POST", Path: "/orders"}
)

const secret = "hush-hush-value"

// subject is this very process, with a log of its own and perhaps a database.
type subject struct {
	log *os.File
	url string
}

func newSubject(t testing.TB) *subject {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	return &subject{log: log}
}

func (s *subject) PIDs() []int     { return []int{os.Getpid()} }
func (s *subject) LogPath() string { return s.log.Name() }
func (s *subject) Dir() string     { return "/checkout" }

func (s *subject) ConnectDatabase(ctx context.Context) (*pgx.Conn, error) {
	if s.url == "" {
		return nil, nil
	}
	return pgx.Connect(ctx, s.url)
}

func watch(t testing.TB, base, head *subject) *Probe {
	t.Helper()
	p := New(t.Context(), base, head, redact.New(secret))
	t.Cleanup(p.Close)
	return p
}

// play is a round of that many requests, in which the side does the work.
func play(p *Probe, e endpoint.Endpoint, side string, requests int, work func()) {
	turn := rounds.Turn{Operation: rounds.Operation{Endpoint: e}, Side: rounds.Side(side), Purpose: rounds.Warmup}
	p.BeforeRound(turn)
	start := time.Now()
	work()
	p.AfterRound(rounds.Round{Turn: turn, Start: start, Took: time.Since(start), Samples: stats.Samples{Latencies: make([]float64, requests)}})
}

func TestWhatHappensInARoundBelongsToItsEndpointAndSide(t *testing.T) {
	base, head := newSubject(t), newSubject(t)
	p := watch(t, base, head)
	spin := func() {
		for began, _, _ := readProcess(os.Getpid()); ; {
			if now, _, _ := readProcess(os.Getpid()); now.cpu > began.cpu+20 {
				return
			}
		}
	}
	for range 4 {
		play(p, list, "base", 2, func() { fmt.Fprint(base.log, strings.Repeat("SELECT * FROM orders\n", 2)) })
		play(p, list, "head", 2, func() {
			fmt.Fprint(head.log, strings.Repeat("SELECT * FROM orders\n", 2)+strings.Repeat("SELECT * FROM items WHERE id = 7\n", 20))
			spin()
		})
		fmt.Fprintln(head.log, "SELECT * FROM items WHERE id = 8") // Set-up, between rounds.
		play(p, save, "base", 2, func() {})
		play(p, save, "head", 2, func() {
			fmt.Fprintf(head.log, "Error: bad key %s\n    at a (/checkout/node_modules/x/a.js:1:1)\n    at b (/checkout/src/save.js:9:1)\n    at c (/usr/lib/c.js:2:1)\n", secret)
			for range 10 {
				file, err := os.Open(os.DevNull)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { file.Close() })
			}
		})
	}
	evidence := p.Gather([]string{list.String(), save.String()}, false)
	listed, saved := evidence.Of(list.String()), evidence.Of(save.String())
	if listed.CPU.Head < 10 || listed.CPU.Head < 2*listed.CPU.Base || listed.CPU.Head < 2*saved.CPU.Head {
		t.Errorf("CPU a request is %+v on the list and %+v on the other", listed.CPU, saved.CPU)
	}
	if listed.Logged == nil || listed.Logged.Calls != (Pair{1, 11}) || saved.Logged != nil {
		t.Errorf("logged queries are %+v and %+v", listed.Logged, saved.Logged)
	}
	if saved.Gained.Files.Head < 30 {
		t.Errorf("it gained %+v files, and holds %+v", saved.Gained.Files, evidence.Peak.Files)
	}
	line := saved.Lines[0]
	if line.Message != "Error: bad key [redacted]" || line.Here != 4 || len(line.Frames) != 1 || line.Frames[0] != (logs.Frame{File: "src/save.js", Line: 9}) {
		t.Errorf("the new line is %+v", line)
	}
	if encoded, err := json.Marshal(evidence); err != nil || strings.Contains(string(encoded), secret) || evidence.Postgres {
		t.Errorf("the evidence is not fit for the journal (%v): %s", err, encoded)
	}
}

func TestBothSidesGetTheSameCloseLooksAndEverFewer(t *testing.T) {
	p := New(t.Context(), nil, nil, redact.New())
	looks := map[string][]int{}
	for pair := range 1000 {
		for _, side := range [][]string{{"base", "head"}, {"head", "base"}}[pair%2] {
			play(p, list, side, 1, func() {
				if p.current.closely {
					looks[side] = append(looks[side], pair)
				}
			})
		}
	}
	if fmt.Sprint(looks["base"]) != fmt.Sprint(looks["head"]) || len(looks["head"]) > 80 || len(looks["head"]) < fewestLooks {
		t.Errorf("the looks fell on %v", looks)
	}
	if evidence := p.Gather([]string{list.String()}, false); evidence.Peak != nil || evidence.Of(list.String()).Requests != (Pair{1000, 1000}) {
		t.Errorf("deployed sides give %+v", evidence)
	}
}

// flood has head print that many bytes, with one error in 50 lines and its log cut back as a side's is.
func flood(t testing.TB, total, cutAt int) (p *Probe, errors int) {
	t.Helper()
	base, head := newSubject(t), newSubject(t)
	p = watch(t, base, head)
	chatter := `{"time":"2026-01-02T10:00:00Z","level":"debug","msg":"cache lookup 4711","body":"` + strings.Repeat("lorem ipsum ", 30) + "\"}\n"
	round := strings.Repeat(strings.Repeat(chatter, 49)+"2026/01/02 10:00:00 order 17: database is locked\n", 100)
	for printed, size := 0, 0; printed < total; printed += len(round) {
		play(p, save, "base", 100, func() {})
		play(p, save, "head", 100, func() {
			if size += len(round); size > cutAt {
				size = 0
				_ = head.log.Truncate(0)
			}
			fmt.Fprint(head.log, round)
		})
		errors += 100
	}
	return p, errors
}

func TestALargeLogIsSampledAndItsEndIsNot(t *testing.T) {
	for died, want := range map[bool]string{false: "order 17: database is locked", true: "fatal error: out of buffers"} {
		head, errors := newSubject(t), 0
		p := watch(t, newSubject(t), head)
		p.head.output.read = exactBytes // As if it had been read for a while.
		for range 8 {
			play(p, save, "head", 1, func() {
				fmt.Fprint(head.log, strings.Repeat(strings.Repeat("debug: "+strings.Repeat("x", 90)+"\n", 19)+"order 17: database is locked\n", 500))
			})
			errors += 500
		}
		fmt.Fprintln(head.log, "fatal error: out of buffers")
		line := p.Gather([]string{save.String()}, died).Of(save.String()).Lines[0]
		if read := p.head.output.read - exactBytes; line.Message != want || read > 2*sampleBytes+chunkBytes {
			t.Errorf("after reading %d bytes, it quotes %+v; want %q", read, line, want)
		}
		if !died && (!line.Estimated || math.Abs(float64(line.Head-errors)) > 0.1*float64(errors)) {
			t.Errorf("it makes %+v of %d lines", line, errors)
		}
	}
}

func TestARareErrorInALargeLogIsReadFromTheRoundThatFailed(t *testing.T) {
	head := newSubject(t)
	p := watch(t, newSubject(t), head)
	p.head.output.read = exactBytes
	chatter := strings.Repeat("debug: "+strings.Repeat("x", 900)+"\n", 1000)
	turn := rounds.Turn{Operation: rounds.Operation{Endpoint: save}, Side: rounds.Head, Purpose: rounds.Timed}
	p.BeforeRound(turn)
	fmt.Fprint(head.log, chatter, "cannot save\n", chatter)
	p.AfterRound(rounds.Round{Turn: turn, Samples: stats.Samples{Failures: []int{500}}})
	play(p, save, "head", 1, func() { fmt.Fprint(head.log, strings.Repeat(chatter, 4)) })
	if line := p.Gather([]string{save.String()}, false).Of(save.String()).Lines[0]; line.Message != "cannot save" || line.Head != 1 {
		t.Errorf("it quotes %+v", line)
	}
}

func TestALogThatIsCutBackIsStillRead(t *testing.T) {
	p, _ := flood(t, 7<<20, 5<<20)
	if line := p.Gather([]string{save.String()}, false).Of(save.String()).Lines[0]; line.Message != "order 17: database is locked" || line.Head < 100 {
		t.Errorf("it quotes %+v", line)
	}
}

// The time is the probe's own, without that of writing the log.
func BenchmarkGigabyteOfLog(b *testing.B) {
	for b.Loop() {
		p, errors := flood(b, 1<<30, 256<<20)
		evidence := p.Gather([]string{save.String()}, false)
		line := evidence.Of(save.String()).Lines[0]
		if line.Message != "order 17: database is locked" {
			b.Fatalf("it quotes %+v", line)
		}
		b.ReportMetric(evidence.Seconds, "probe-s")
		b.ReportMetric(evidence.Peak.Memory.Head/1e6, "peak-MB")
		b.ReportMetric(float64(line.Head)/float64(errors), "counted/printed")
	}
}

// An operation is what the probe adds to one round of a service with no database.
func BenchmarkRound(b *testing.B) {
	p := watch(b, newSubject(b), newSubject(b))
	for b.Loop() {
		play(p, list, "head", 200, func() {})
	}
}
