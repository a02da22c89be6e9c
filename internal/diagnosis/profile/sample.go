package profile

import "context"

// mode is what a profiler is to record. Tracking memory slows a service too much to time it as well.
type mode string

const (
	forTime   mode = "time"
	forMemory mode = "memory"
)

// profiler records one side, or some of its processes.
type profiler interface {
	// start returns once it is recording. No request is under way, so whatever waits then is idle.
	start(context.Context, mode) error
	stop(context.Context) ([]recording, error)
}

// recording is what one process did.
type recording struct {
	Runtime string   `json:"runtime"`
	Samples []sample `json:"samples"`
}

// sample is the cost of one stack.
type sample struct {
	// Kind is a sample type, and Count the number of observations that Value rests on.
	Kind  string `json:"kind"`
	Value int64  `json:"value"`
	Count int64  `json:"count"`
	// Stack has the innermost frame first.
	Stack []frame `json:"stack"`
}

type frame struct {
	File     string `json:"file"`
	Function string `json:"function"`
	Line     int64  `json:"line"`
	// Start is the function's first line, where the runtime tells.
	Start int64 `json:"start"`
}
