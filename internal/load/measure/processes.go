package measure

import (
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Process is a side that loadgate started.
type Process interface {
	// Exited says how the service ended, if it has.
	Exited() (how string, exited bool)
	// Memory is the resident memory of its process tree, in bytes.
	Memory() (uint64, error)
}

// Death is the end of a side's process under requests.
type Death struct {
	// Side is base when both died: head is then no worse.
	Side string `json:"side"`
	How  string `json:"how"`
	// During is what was being requested, and is empty before the load.
	During string `json:"during,omitempty"`
}

// OnHead reports whether head alone died.
func (d *Death) OnHead() bool { return d != nil && d.Side == headSide }

// processWatch follows what belongs to the processes rather than to an endpoint. It does nothing
// for deployed sides, which have none.
type processWatch struct {
	// base is head itself for a service that head added.
	base, head Process

	death    *Death
	last     endpoint.Endpoint
	requests int
	readAt   time.Time
	leaks    leakWatch
	memory   memoryLine
}

func (w *processWatch) observe(loaded endpoint.Endpoint, played pair) {
	if w.head == nil {
		return
	}
	w.last = loaded
	w.requests += played.head.requests()
	w.checkAlive()
	// A process closes its sockets a moment before its exit is known.
	if silent(played.head) || silent(played.base) {
		for wait := 0; w.death == nil && wait < 10; wait++ {
			time.Sleep(10 * time.Millisecond)
			w.checkAlive()
		}
	}
	if w.death == nil && played.base.requests() > 0 && time.Since(w.readAt) > 80*time.Millisecond {
		w.readMemory()
	}
}

func silent(r round) bool { return len(r.Latencies) == 0 && slices.Contains(r.Failures, 0) }

func (w *processWatch) checkAlive() {
	during := ""
	if w.requests > 0 {
		during = w.last.String()
	}
	if how, exited := w.head.Exited(); exited {
		w.death = &Death{Side: headSide, How: how, During: during}
		// Base got the same requests, and may be dying of them too.
		time.Sleep(50 * time.Millisecond)
	}
	if how, exited := w.base.Exited(); exited && w.base != w.head {
		w.death = &Death{Side: baseSide, How: how, During: during}
	}
}

func (w *processWatch) readMemory() {
	w.readAt = time.Now()
	base, baseErr := w.base.Memory()
	head, headErr := w.head.Memory()
	// A reading fails when a process is just ending, which checkAlive reports.
	if baseErr == nil && headErr == nil {
		w.leaks.window.Add(stats.Reading{Requests: w.requests, Base: float64(base), Head: float64(head)})
		w.memory.add(memoryReading{at: w.readAt, MemoryPoint: MemoryPoint{Requests: w.requests, Base: base, Head: head}})
	}
}

func (w *processWatch) finish() {
	if w.head != nil && w.death == nil {
		w.checkAlive()
		w.leaks.finish()
	}
}
