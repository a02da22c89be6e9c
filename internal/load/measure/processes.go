package measure

import (
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/stats"
)

// Process is a side that loadgate started.
type Process interface {
	// Exited says how the service ended, if it has.
	Exited() (how string, exited bool)
	// Memory is the resident memory of its process tree, in bytes.
	Memory() (uint64, error)
	// LogTail is the end of its output since it was last started, redacted.
	LogTail() string
}

// Death is the end of a side's process under requests.
type Death struct {
	// Side is base when both died: head is then no worse.
	Side string `json:"side"`
	How  string `json:"how"`
	// During is what was being requested, and is empty before the load.
	During string `json:"during,omitempty"`
	// Log is the end of the side's output. The side may have been restarted since.
	Log string `json:"log,omitempty"`
}

// OnHead reports whether head alone died.
func (d *Death) OnHead() bool { return d != nil && d.Side == string(rounds.Head) }

// processWatch follows what belongs to the processes rather than to an endpoint. It does nothing
// for deployed sides, which have none.
type processWatch struct {
	// base is head itself for a service that head added.
	base, head Process
	// latest is the last reading of these processes, and is zero before the first.
	latest stats.Reading
	// line holds the readings until the first restart, which closes it.
	line       memoryLine
	lineClosed bool
}

// crash returns the death of a side, if one has died.
func (w *processWatch) crash(during string, played ...rounds.Pair) *outage {
	if w.head == nil {
		return nil
	}
	// A process closes its sockets a moment before its exit is known.
	if slices.ContainsFunc(played, func(p rounds.Pair) bool { return hungUp(p.Base) || hungUp(p.Head) }) {
		for wait := 0; wait < 10 && !exited(w.head) && !exited(w.base); wait++ {
			time.Sleep(10 * time.Millisecond)
		}
	}
	var died *outage
	if how, gone := w.head.Exited(); gone {
		// Base got the same requests, and may be dying of them too.
		time.Sleep(50 * time.Millisecond)
		died = &outage{Death: Death{Side: string(rounds.Head), How: how, During: during, Log: w.head.LogTail()}, crashed: true}
	}
	if how, gone := w.base.Exited(); gone && w.base != w.head {
		died = &outage{Death: Death{Side: string(rounds.Base), How: how, During: during, Log: w.base.LogTail()}, crashed: true}
	}
	return died
}

// hungUp reports whether most of a round's requests got no answer.
func hungUp(r rounds.Round) bool {
	return len(r.Failures) > len(r.Latencies) && slices.Contains(r.Failures, 0)
}

func exited(p Process) bool {
	_, gone := p.Exited()
	return gone
}

// readMemory returns how many bytes head has gained on base since the last reading.
func (w *processWatch) readMemory(requests int) (gained float64) {
	if w.head == nil {
		return 0
	}
	base, baseErr := w.base.Memory()
	head, headErr := w.head.Memory()
	// A reading fails when a process is just ending, which crash reports.
	if baseErr != nil || headErr != nil {
		return 0
	}
	if !w.lineClosed {
		w.line.add(memoryReading{at: time.Now(), MemoryPoint: MemoryPoint{Requests: requests, Base: base, Head: head}})
	}
	before := w.latest
	if w.latest = (stats.Reading{Requests: requests, Base: float64(base), Head: float64(head)}); before.Head == 0 {
		return 0
	}
	return (w.latest.Head - w.latest.Base) - (before.Head - before.Base)
}

func (w *processWatch) restarted() { w.latest, w.lineClosed = stats.Reading{}, len(w.line) > 0 }
