package profile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
)

var (
	kinds = []string{Samples, CPU, Wait, Allocated, Retained}
	units = []string{"count", "nanoseconds", "nanoseconds", "bytes", "bytes"}
	// elided stands for frames, or whole stacks, that were left out to save room.
	elided = frame{File: libraryPrefix, Function: "…"}
)

// tidy gives the samples of a side's processes the names that may be shown, and drops the waits that no
// code of the repository has a part in. It also returns the runtime in which that code was most often seen.
func tidy(recordings []recording, files *sources, redactor *redact.Redactor) (samples []sample, runtime string) {
	var mostOwn int64
	for _, process := range recordings {
		fileName := cached(func(file string) string { return redactor.String(files.name(process.Runtime, file)) })
		functionName := cached(func(name string) string { return format.Excerpt(redactor.String(name)) })
		var own int64
		for _, each := range process.Samples {
			for i := range each.Stack {
				at := &each.Stack[i]
				at.File, at.Function = fileName(at.File), functionName(at.Function)
			}
			hasOwn := slices.ContainsFunc(each.Stack, func(f frame) bool { return IsOwn(f.File) })
			if each.Value <= 0 || len(each.Stack) == 0 || slices.Index(kinds, each.Kind) < 1 || each.Kind == Wait && !hasOwn {
				continue
			}
			if samples = append(samples, each); hasOwn {
				own += each.Count
			}
		}
		if own > mostOwn && slices.Contains([]string{"Go", "Python", "Node", jvmRuntime}, process.Runtime) {
			mostOwn, runtime = own, process.Runtime
		}
	}
	return samples, runtime
}

func cached(compute func(string) string) func(string) string {
	known := map[string]string{}
	return func(key string) string {
		if _, ok := known[key]; !ok {
			known[key] = compute(key)
		}
		return known[key]
	}
}

// encode writes samples as a pprof file of at most MaxBytes. To fit, it gives up first the frames deep
// inside libraries and then the lightest stacks, so that each type keeps its total.
func encode(samples []sample) []byte {
	samples = merged(samples)
	encoded := write(samples)
	for _, depth := range []int{4, 1} {
		if len(encoded) > MaxBytes {
			for i := range samples {
				samples[i].Stack = shortened(samples[i].Stack, depth)
			}
			samples = merged(samples)
			encoded = write(samples)
		}
	}
	for keep := len(samples); len(encoded) > MaxBytes; {
		keep = min(keep*3/4, keep*MaxBytes/len(encoded))
		for i := keep; i < len(samples); i++ {
			samples[i].Stack = []frame{elided}
		}
		encoded = write(merged(samples))
	}
	return encoded
}

// shortened keeps, of each run of library frames, depth frames at either end.
func shortened(stack []frame, depth int) (short []frame) {
	for len(stack) > 0 {
		run := slices.IndexFunc(stack, func(f frame) bool { return IsOwn(f.File) })
		if run < 0 {
			run = len(stack)
		}
		if run > 2*depth+1 {
			short = slices.Concat(short, stack[:depth], []frame{elided}, stack[run-depth:run])
		} else {
			run = max(run, 1)
			short = append(short, stack[:run]...)
		}
		stack = stack[run:]
	}
	return short
}

// merged adds up equal stacks, and orders them by their share of their type, greatest first.
func merged(samples []sample) (sums []sample) {
	places, numbers, totals := map[string]int{}, map[frame]int{}, map[string]float64{}
	for _, each := range samples {
		key := []byte(each.Kind)
		for _, at := range each.Stack {
			if numbers[at] == 0 {
				numbers[at] = len(numbers) + 1
			}
			key = binary.AppendUvarint(key, uint64(numbers[at]))
		}
		totals[each.Kind] += float64(each.Value)
		if place, ok := places[string(key)]; ok {
			sums[place].Value += each.Value
			sums[place].Count += each.Count
		} else {
			places[string(key)], sums = len(sums), append(sums, each)
		}
	}
	share := func(s sample) float64 { return float64(s.Value) / totals[s.Kind] }
	slices.SortStableFunc(sums, func(a, b sample) int { return cmp.Compare(share(b), share(a)) })
	return sums
}

func write(samples []sample) []byte {
	kept := &pprof.Profile{DefaultSampleType: CPU}
	for i, kind := range kinds {
		kept.SampleType = append(kept.SampleType, &pprof.ValueType{Type: kind, Unit: units[i]})
	}
	functions, locations := map[frame]*pprof.Function{}, map[frame]*pprof.Location{}
	locate := func(at frame) *pprof.Location {
		if locations[at] != nil {
			return locations[at]
		}
		whole := frame{File: at.File, Function: at.Function, Start: at.Start}
		if functions[whole] == nil {
			functions[whole] = &pprof.Function{ID: uint64(len(functions) + 1), Name: at.Function, Filename: at.File, StartLine: at.Start}
			kept.Function = append(kept.Function, functions[whole])
		}
		locations[at] = &pprof.Location{ID: uint64(len(locations) + 1), Line: []pprof.Line{{Function: functions[whole], Line: at.Line}}}
		kept.Location = append(kept.Location, locations[at])
		return locations[at]
	}
	for _, each := range samples {
		added := &pprof.Sample{Value: make([]int64, len(kinds))}
		added.Value[0], added.Value[slices.Index(kinds, each.Kind)] = each.Count, each.Value
		for _, at := range each.Stack {
			added.Location = append(added.Location, locate(at))
		}
		if kept.Sample = append(kept.Sample, added); each.Kind == Retained {
			kept.DefaultSampleType = Retained
		}
	}
	var encoded bytes.Buffer
	_ = kept.Write(&encoded) // A buffer takes any write.
	return encoded.Bytes()
}
