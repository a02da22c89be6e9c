package measure

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/host/hotspot"
	"github.com/loadgate/loadgate/internal/load/stats"
)

// jvmWatch looks for a leak in sides that run on a JVM. Their resident memory says little: a reserved
// heap hides a leak, and garbage that fills it looks like one. So both are weighed between rounds,
// twice in a run that passes, and then at doubling intervals for as long as head gains.
type jvmWatch struct {
	s *session
	// reached is false of sides that cannot be weighed, which are judged by their resident memory.
	reached bool
	// live is the heap in use after a full collection, and native the resident memory outside the heap.
	live, native weights
	// outages is how many there had been at the first reading.
	outages int
	// ends is when the present window does, and following means that head gained in the one before.
	ends      time.Duration
	following bool
}

// watchJVMs takes the first reading. It comes before the warm-up, in which a heap that the collection shrank grows back.
func (s *session) watchJVMs(ctx context.Context, trials []*trial) *jvmWatch {
	w := &jvmWatch{s: s, live: weights{noise: 256 << 10}, native: weights{noise: 8 << 20}, outages: len(s.outages)}
	w.reached = s.Base != s.Head && slices.ContainsFunc(trials, func(t *trial) bool { return !t.headOnly() })
	w.read(ctx, 1)
	return w
}

// gained reports whether head's heap may have gained on base's since the first reading.
func (w *jvmWatch) gained(ctx context.Context) bool {
	w.read(ctx, 1)
	return w.reached && (w.restarted() || w.live.window(0).Gain > w.live.noise)
}

// follow closes the window when it is due, and reports whether the load should go on.
func (w *jvmWatch) follow(ctx context.Context, spent time.Duration) bool {
	s := w.s
	if w.restarted() {
		w.live.readings, w.native.readings, w.outages, w.ends, w.following = nil, nil, len(s.outages), 0, false
	}
	if due := spent >= w.ends; !due || !w.reached {
		return !due
	}
	w.read(ctx, 1)
	w.ends = spent + max(spent, s.watchFor)
	if !w.reached || len(w.live.readings) < 2 {
		// The next window is the first, for these readings or for those of resident memory.
		return true
	}
	served := s.result.Sent.Head.Requests - w.live.readings[0].Requests
	toCome := int(float64(served) * float64(s.Load.MaxDuration-spent) / float64(max(spent, s.watchFor)))
	wasFollowing, threshold := w.following, s.Thresholds.Memory
	w.following = w.live.suspect(threshold, toCome) || w.native.suspect(threshold, toCome)
	if w.following && !wasFollowing {
		s.progress("following head's memory")
	}
	for _, kind := range w.kinds() {
		if kind.plainlyLeaks(threshold) || s.decided && kind.leaks(threshold) {
			return false
		}
	}
	return w.following
}

// finish gives the session its leak, if head was still gaining when the watch ended.
func (w *jvmWatch) finish(ctx context.Context, trials []*trial) error {
	s := w.s
	if !w.following || !w.reached || w.restarted() {
		return nil
	}
	// The last reading is taken with more care. It replaces the one before if that leaves a window
	// too short to hold the operations in their usual shares.
	n := len(w.live.readings)
	if last := w.live.readings[n-1].Requests; 2*(s.result.Sent.Head.Requests-last) < last-w.live.readings[n-2].Requests {
		w.live.readings, w.native.readings = w.live.readings[:n-1], w.native.readings[:n-1]
	}
	if w.read(ctx, thoroughCollections); !w.reached {
		return nil
	}
	for _, kind := range w.kinds() {
		if kind.leaks(s.Thresholds.Memory) {
			trend := kind.window(0)
			err := w.weighEach(ctx, kind, trials)
			s.leak = traceLeak(trend, trials)
			s.leak.weighed = kind == &w.live
			return err
		}
	}
	return nil
}

// weighEach loads each operation alone for a moment, to learn which one leaks.
func (w *jvmWatch) weighEach(ctx context.Context, kind *weights, trials []*trial) error {
	s := w.s
	for _, t := range trials {
		t.memory = memoryGain{}
	}
	loaded := where(trials, (*trial).worthWatching)
	if len(loaded) < 2 {
		return nil
	}
	for _, t := range loaded {
		before, err := s.result.Sent.Head.Requests, error(nil)
		for began := s.spent; s.spent-began < s.watchFor/3 && err == nil && !w.restarted(); {
			err = s.step(ctx, t)
		}
		if err == nil && !w.restarted() {
			w.read(ctx, 1)
		}
		if err != nil || w.restarted() || !w.reached {
			for _, each := range trials {
				each.memory = memoryGain{}
			}
			return err
		}
		t.memory = memoryGain{bytes: kind.window(0).Gain, requests: s.result.Sent.Head.Requests - before}
	}
	return nil
}

func (w *jvmWatch) kinds() []*weights { return []*weights{&w.live, &w.native} }

func (w *jvmWatch) restarted() bool { return len(w.s.outages) != w.outages }

// thoroughCollections is enough for the serial collector, which leaves some garbage in place three times out of four.
const thoroughCollections = 4

// read weighs both sides at once, unless one is down.
func (w *jvmWatch) read(ctx context.Context, collections int) {
	if !w.reached || w.s.down != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var base, head jvmMemory
	var both errgroup.Group
	both.Go(func() error { return base.weigh(ctx, w.s.Base, collections) })
	both.Go(func() error { return head.weigh(ctx, w.s.Head, collections) })
	if w.reached = both.Wait() == nil; !w.reached {
		return
	}
	if base.native == 0 || head.native == 0 {
		base.native, head.native = 0, 0
	}
	requests := w.s.result.Sent.Head.Requests
	w.live.readings = append(w.live.readings, stats.Reading{Requests: requests, Base: base.live, Head: head.live})
	w.native.readings = append(w.native.readings, stats.Reading{Requests: requests, Base: base.native, Head: head.native})
}

// jvmMemory is what a side holds, in bytes. native is zero where it cannot be told from the heap.
type jvmMemory struct{ live, native float64 }

// weigh adds up the side's JVMs, since a build tool may have started the service.
func (m *jvmMemory) weigh(ctx context.Context, side Process, collections int) error {
	const patience = 3 * time.Second
	var jvms []hotspot.JVM
	if local, ok := side.(interface{ PIDs() []int }); ok {
		jvms = hotspot.Among(ctx, local.PIDs())
	}
	if len(jvms) == 0 {
		return errors.New("the side runs no JVM")
	}
	for _, jvm := range jvms {
		if err := jvm.Attach(ctx, patience); err != nil {
			return err
		}
		sizes := make([]int64, collections)
		for i := range sizes {
			var err error
			if sizes[i], err = jvm.LiveBytes(ctx); err != nil {
				return err
			}
		}
		m.live += float64(slices.Min(sizes))
	}
	m.native = outsideHeaps(ctx, side, jvms)
	return nil
}

func outsideHeaps(ctx context.Context, side Process, jvms []hotspot.JVM) float64 {
	var heaps uint64
	for _, jvm := range jvms {
		heap, err := jvm.ResidentHeap(ctx)
		if err != nil {
			return 0
		}
		heaps += heap
	}
	resident, _ := side.Memory() // A side that has ended holds nothing.
	return max(float64(resident)-float64(heaps), 0)
}
