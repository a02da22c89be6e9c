package profile

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"
)

// Frame is one call of a stack.
type Frame struct {
	Function, File string
	Line           int
	// Rough says that the profiler knew only the function, so that Line is where that starts.
	Rough bool
}

// Stack is one sample, with what it costs each request.
type Stack struct {
	// Frames has the outermost call first.
	Frames []Frame
	// CPU and Wait are in milliseconds, and Retained in bytes.
	CPU, Wait, Retained float64
	// Observations is how often the profiler saw it, and at least 1.
	Observations float64
}

// Taken reports whether there are profiles to read. A nil Capture has none.
func (c *Capture) Taken() bool { return c != nil && len(c.Base.Pprof) > 0 && len(c.Head.Pprof) > 0 }

// Stacks decodes both sides' profiles.
func (c *Capture) Stacks() (base, head []Stack, err error) {
	base, baseErr := c.Base.stacks()
	head, headErr := c.Head.stacks()
	return base, head, errors.Join(baseErr, headErr)
}

func (s Side) stacks() ([]Stack, error) {
	parsed, err := s.Parse()
	if err != nil {
		return nil, err
	}
	value := func(sample *pprof.Sample, name string) float64 {
		if at := slices.IndexFunc(parsed.SampleType, func(t *pprof.ValueType) bool { return t.Type == name }); at >= 0 {
			return float64(sample.Value[at])
		}
		return 0
	}
	requests := float64(max(s.Requests, 1))
	stacks := make([]Stack, len(parsed.Sample))
	for i, sample := range parsed.Sample {
		stacks[i] = Stack{
			Frames: callsOf(sample), Observations: max(value(sample, Samples), 1),
			CPU: value(sample, CPU) / 1e6 / requests, Wait: value(sample, Wait) / 1e6 / requests, Retained: value(sample, Retained) / requests,
		}
	}
	return stacks, nil
}

func callsOf(sample *pprof.Sample) []Frame {
	var frames []Frame
	for _, location := range sample.Location {
		for _, l := range location.Line {
			if l.Function != nil {
				frames = append(frames, Frame{l.Function.Name, l.Function.Filename, int(cmp.Or(l.Line, l.Function.StartLine)), l.Line == 0})
			}
		}
	}
	slices.Reverse(frames)
	return frames
}

var (
	// closureSuffix is what Go adds for a closure or for type parameters.
	closureSuffix = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+|-range\d+|\[.*\])+$`)
	javaLambda    = regexp.MustCompile(`^lambda\$(\w+)\$\d+$`)
	identifier    = regexp.MustCompile(`^[\pL_$#][\pL\d_$]*$`)
)

// Name is the function's own name, without its package or class. It is empty for an anonymous one.
func (f Frame) Name() string {
	name := closureSuffix.ReplaceAllString(f.Function, "")
	name = javaLambda.ReplaceAllString(name[strings.LastIndex(name, ".")+1:], "$1")
	if !identifier.MatchString(name) {
		return ""
	}
	return name
}
