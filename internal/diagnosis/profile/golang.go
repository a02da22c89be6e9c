package profile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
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
	allocated, err := samplesOf(g.Heap, Allocated)
	if err != nil {
		return nil, err
	}
	var retained []sample
	if g.CPU == nil {
		retained, err = samplesOf(g.Heap, Retained)
	}
	isHook := func(f frame) bool {
		return strings.HasSuffix(f.File, "/loadgate_hook.go") || strings.HasPrefix(f.Function, "runtime/pprof.")
	}
	all := slices.Concat(chargeCollection(cpu, allocated), allocated, retained)
	return slices.DeleteFunc(all, func(s sample) bool { return slices.ContainsFunc(s.Stack, isHook) }), err
}

// collector matches the background work that garbage causes. The sweeper yields all the time.
var collector = regexp.MustCompile(`^runtime\.(gcBgMarkWorker|bgsweep|bgscavenge|gosched_m|_GC)`)

// chargeCollection moves the collector's time to the code that made the garbage, by the bytes that it allocated.
func chargeCollection(cpu, allocated []sample) []sample {
	var total, nanoseconds, count float64
	for _, each := range allocated {
		total += float64(each.Value)
	}
	if total <= 0 {
		return cpu
	}
	cpu = slices.DeleteFunc(cpu, func(s sample) bool {
		collects := slices.ContainsFunc(s.Stack, func(f frame) bool { return collector.MatchString(f.Function) })
		if collects {
			nanoseconds, count = nanoseconds+float64(s.Value), count+float64(s.Count)
		}
		return collects
	})
	for _, each := range allocated {
		share := float64(each.Value) / total
		stack := slices.Concat([]frame{{File: "runtime", Function: "(garbage collection)"}}, each.Stack)
		cpu = append(cpu, sample{Kind: CPU, Value: int64(share * nanoseconds), Count: max(int64(share*count), 1), Stack: stack})
	}
	return cpu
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
