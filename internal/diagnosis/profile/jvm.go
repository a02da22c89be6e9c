package profile

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/hotspot"
)

const jvmRuntime = "JVM"

// jvm profiles a HotSpot process from outside, so nothing is added to one that passes. Its time is
// sampled by thread dumps, which need no tool, start at once, and show short waits too.
type jvm struct {
	hotspot.JVM
	// folder is at folderPath, for the JVM and for this process alike.
	folder     *os.Root
	folderPath string
	finish     func(context.Context) ([]sample, error)
}

func (j *jvm) start(ctx context.Context, m mode) (err error) {
	if err := j.Attach(ctx, 2*patienceOf(ctx)); err != nil {
		return err
	}
	if m == forMemory {
		j.finish, err = j.trackMemory(ctx)
	} else {
		j.finish, err = j.sampleThreads(ctx)
	}
	return err
}

func (j *jvm) stop(ctx context.Context) ([]recording, error) {
	samples, err := j.finish(ctx)
	return []recording{{Runtime: jvmRuntime, Samples: samples}}, err
}

// sampleThreads dumps the threads until the function that it returns is called, or ctx ends.
func (j *jvm) sampleThreads(ctx context.Context) (func(context.Context) ([]sample, error), error) {
	dump, err := j.Ask(ctx, "threaddump", "")
	if err != nil {
		return nil, err
	}
	idle := map[string]bool{}
	for _, stack := range threadsIn(dump) {
		idle[stack] = kindOf(stack) == Wait
	}
	totals := map[string]sample{}
	sampling, end := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		for last := time.Now(); sampling.Err() == nil; {
			began := time.Now()
			dump, err := j.Ask(ctx, "threaddump", "")
			if err != nil {
				ended <- err
				return
			}
			for _, stack := range threadsIn(dump) {
				if total, known := totals[stack]; !idle[stack] && (known || len(totals) < mostStacks) {
					totals[strings.Clone(stack)] = sample{Value: total.Value + int64(began.Sub(last)), Count: total.Count + 1}
				}
			}
			last = began
			// A dump stops the world, so the service gets at least as long to run.
			time.Sleep(min(time.Millisecond+time.Since(began), 50*time.Millisecond))
		}
		ended <- nil
	}()
	return func(context.Context) ([]sample, error) {
		end()
		if err := <-ended; err != nil {
			return nil, err
		}
		var samples []sample
		for stack, total := range totals {
			total.Kind, total.Stack = kindOf(stack), framesOf(stack)
			samples = append(samples, total)
		}
		return samples, nil
	}, nil
}

const mostStacks = 5000

var (
	// lockNote is a line on a monitor, whose address would make equal stacks differ.
	lockNote   = regexp.MustCompile(`\n\t- .*`)
	dumpedCall = regexp.MustCompile(`\tat ([^(\s]+)\((?:[^)]*/)?([^:)]*)(?::(\d+))?\)`)
	// blockingCall is a native method that waits, which the JVM reports as running.
	blockingCall = regexp.MustCompile(`^RUNNABLE\n\tat (sun\.nio\.ch\.|java\.net\.|java\.io\.File|io\.netty\.channel\.|java\.lang\.(Process|ref\.)).*Native Method`)
)

// threadsIn gives the state and the frames of each Java thread in a dump.
func threadsIn(dump string) []string {
	var stacks []string
	for thread := range strings.SplitSeq(dump, "\n\n") {
		if _, stack, _ := strings.Cut(thread, "java.lang.Thread.State: "); strings.Contains(stack, "\tat ") {
			stacks = append(stacks, lockNote.ReplaceAllString(stack, ""))
		}
	}
	return stacks
}

func kindOf(stack string) string {
	if strings.HasPrefix(stack, "RUNNABLE") && !blockingCall.MatchString(stack) {
		return CPU
	}
	return Wait
}

func framesOf(stack string) []frame {
	var frames []frame
	for _, call := range dumpedCall.FindAllStringSubmatch(stack, -1) {
		frames = append(frames, javaFrame(call[1], call[2], call[3]))
	}
	return frames
}

// javaFrame names a method's file as its package's folders and its source. Without a source, that is
// named after the outermost class.
func javaFrame(method, source, line string) frame {
	names := strings.Split(method, ".")
	folders, own := names[:max(len(names)-2, 0)], names[max(len(names)-2, 0):]
	if source == "" && !strings.Contains(own[0], "$$") { // That marks a generated class.
		class, _, _ := strings.Cut(own[0], "$")
		source = class + ".java"
	}
	number, _ := strconv.ParseInt(line, 10, 64)
	return frame{File: strings.Join(folders, "/") + "/" + source, Function: strings.Join(own, "."), Line: max(number, 0)}
}
