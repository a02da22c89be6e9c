// Package profiletest makes profiles from text, for tests of the code that reads them.
package profiletest

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/loadgate/loadgate/internal/diagnosis/profile"
)

// Requests is how many a side is said to have served.
const Requests = 100

// Stacks holds what each stack costs a request, in milliseconds or kilobytes. A stack is its frames with
// the outermost first, as in "app.py:3:show > <lib>/json.py:9:dumps". A line such as ~2 is only where
// the function starts.
type Stacks map[string]float64

// Side has one observation for each millisecond or kilobyte, of the given sample type.
func Side(sampleType string, stacks Stacks) profile.Side {
	types := []string{profile.Samples, profile.CPU, profile.Wait, profile.Allocated, profile.Retained}
	unit := map[string]float64{profile.CPU: 1e6, profile.Wait: 1e6, profile.Retained: 1 << 10}[sampleType]
	var p pprof.Profile
	for _, name := range types {
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: name})
	}
	side := profile.Side{Requests: Requests}
	for _, stack := range slices.Sorted(maps.Keys(stacks)) {
		sample := &pprof.Sample{Value: make([]int64, len(types))}
		sample.Value[0], sample.Value[slices.Index(types, sampleType)] = int64(stacks[stack]*Requests), int64(stacks[stack]*Requests*unit)
		for _, frame := range slices.Backward(strings.Split(stack, " > ")) {
			parts := strings.SplitN(frame, ":", 3)
			number, rough := strings.CutPrefix(parts[1], "~")
			line, _ := strconv.ParseInt(number, 10, 64) // A frame may have no line.
			id := uint64(len(p.Function) + 1)
			function := &pprof.Function{ID: id, Name: parts[2], Filename: parts[0]}
			if rough {
				function.StartLine, line = line, 0
			}
			location := &pprof.Location{ID: id, Line: []pprof.Line{{Function: function, Line: line}}}
			p.Function, p.Location, sample.Location = append(p.Function, function), append(p.Location, location), append(sample.Location, location)
		}
		p.Sample, side.Latency = append(p.Sample, sample), side.Latency+stacks[stack]
	}
	var file bytes.Buffer
	_ = p.Write(&file) // A buffer does not fail.
	side.Pprof = file.Bytes()
	return side
}

// Capture is both sides' profiles of an endpoint, under one user.
func Capture(endpoint, sampleType string, base, head Stacks) *profile.Capture {
	return &profile.Capture{Endpoint: endpoint, Users: 1, Base: Side(sampleType, base), Head: Side(sampleType, head)}
}
