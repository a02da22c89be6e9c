// Package profile takes a profile of base and of head on a regressed endpoint, and keeps both with the run.
package profile

import (
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/loadgate/loadgate/internal/load/measure"
)

// The sample types. Every kept profile has all five, in this order, and zeros for one that was not taken.
const (
	// Samples is how many observations the other values of a sample rest on.
	Samples = "samples"
	// CPU is the nanoseconds spent running.
	CPU = "cpu"
	// Wait is the nanoseconds that requests spent asleep, or waiting for a lock, a socket or a promise.
	// It leaves out idle threads, and does not overlap with CPU.
	Wait = "wait"
	// Allocated is the bytes allocated. Only Go gives it.
	Allocated = "alloc_space"
	// Retained is the bytes that were allocated during the profile and still live at its end. It is
	// taken only for a leak.
	Retained = "inuse_space"
)

// Capture is the profiles of one endpoint. It is journalled.
type Capture struct {
	// Endpoint is the request that was sent, such as "GET /cart", and Operation its number in the plan.
	Endpoint  string `json:"endpoint"`
	Operation int    `json:"operation,omitempty"`
	// Runtime is "Go", "Python", "Node" or "JVM".
	Runtime string `json:"runtime,omitempty"`
	// Users is how many requests were under way at once.
	Users int  `json:"users,omitempty"`
	Base  Side `json:"base,omitzero"`
	Head  Side `json:"head,omitzero"`
	// Missing is a clause that says why there are no profiles. It is empty when there are both.
	Missing string `json:"missing,omitempty"`
	// Seconds is what profiling added to the run.
	Seconds float64 `json:"seconds,omitempty"`
	// Sent counts all the extra requests, and End is when they had ended. Telemetry sources see them too.
	Sent measure.Sent `json:"sent,omitzero"`
	End  time.Time    `json:"end,omitzero"`
}

// Side is one side's profile.
type Side struct {
	// Pprof is a gzipped pprof file of at most MaxBytes. Its frames have lines, numbered as in the side's
	// own commit, and IsOwn tells the repository's from the others. It holds no path of the machine.
	// Line 0 means that only the function is known, by its StartLine.
	Pprof []byte `json:"pprof"`
	// Requests is how many were served while it was taken.
	Requests int `json:"requests"`
	// Latency is their mean, in milliseconds.
	Latency float64 `json:"latency_ms"`
}

// MaxBytes bounds a kept profile, since the journal repeats it with every later step.
const MaxBytes = 32 << 10

// Parse decodes the profile.
func (s Side) Parse() (*pprof.Profile, error) { return pprof.ParseData(s.Pprof) }

// libraryPrefix starts the name of every file that is not in the repository.
const libraryPrefix = "<lib>/"

// IsOwn reports whether a frame's file is in the repository. Its name is then the path from the root.
func IsOwn(file string) bool {
	return file != "" && !strings.HasPrefix(file, libraryPrefix)
}
