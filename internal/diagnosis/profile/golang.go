package profile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"
)

// goProfiles is the part of Go's answer that runtime/pprof wrote.
type goProfiles struct {
	CPU []byte `json:"cpu_pprof"`
	// CPUTime is what the process used meanwhile. A kernel drops the samples that come faster than it ticks.
	CPUTime int64  `json:"cpu_time"`
	Heap    []byte `json:"heap_pprof"`
}

func (g goProfiles) samples() ([]sample, error) {
	cpu, err := samplesOf(g.CPU, CPU)
	if err != nil {
		return nil, err
	}
	var count int64
	for _, each := range cpu {
		count += each.Count
	}
	for i := range cpu {
		cpu[i].Value = cpu[i].Count * (g.CPUTime / max(count, 1))
	}
	all, err := samplesOf(g.Heap, Allocated)
	if err == nil && g.CPU == nil {
		var retained []sample
		retained, err = samplesOf(g.Heap, Retained)
		all = append(all, retained...)
	}
	isHook := func(f frame) bool {
		return strings.HasSuffix(f.File, "/loadgate_hook.go") || strings.HasPrefix(f.Function, "runtime/pprof.")
	}
	return slices.DeleteFunc(append(all, cpu...), func(s sample) bool { return slices.ContainsFunc(s.Stack, isHook) }), err
}

// samplesOf reads one sample type out of a gzipped pprof file, which may be absent.
func samplesOf(zipped []byte, kind string) ([]sample, error) {
	if len(zipped) == 0 {
		return nil, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(reader, maxAnswerBytes/8))
	if err != nil {
		return nil, err
	}
	parsed, err := pprof.ParseUncompressed(plain)
	if err != nil {
		return nil, err
	}
	index, err := parsed.SampleIndexByName(kind)
	if err = errors.Join(err, parsed.CheckValid()); err != nil || index >= len(parsed.SampleType) {
		return nil, fmt.Errorf("its %s profile cannot be read", kind)
	}
	var samples []sample
	for _, each := range parsed.Sample {
		// The period is the nanoseconds or bytes between two observations.
		found := sample{Kind: kind, Value: each.Value[index], Count: max(each.Value[index]/max(parsed.Period, 1), 1)}
		for _, location := range each.Location {
			for _, line := range location.Line {
				found.Stack = append(found.Stack, frame{File: line.Function.Filename, Function: line.Function.Name, Line: line.Line, Start: line.Function.StartLine})
			}
		}
		samples = append(samples, found)
	}
	return samples, nil
}
