// Command endpoints measures `loadgate endpoints`.
//
//	endpoints score -commits FILE -clones DIR   how well its picks match labelled commits
//	endpoints scale                             its time and memory on generated repositories
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "endpoints:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	switch {
	case len(args) > 0 && args[0] == "score":
		return score(ctx, args[1:], out)
	case len(args) > 0 && args[0] == "scale":
		return scale(ctx, args[1:], out)
	}
	return errors.New("usage: endpoints score -commits FILE -clones DIR, or endpoints scale; add -h for the other flags")
}

// listing is one run of `loadgate endpoints`.
type listing struct {
	Endpoints []endpoint.Endpoint `json:"endpoints"`

	elapsed, processor time.Duration
	peakBytes          int64
}

func list(ctx context.Context, program, repo, base, head string) (listing, error) {
	cmd := exec.CommandContext(ctx, program, "endpoints", "--repo", repo, "--base", base, "--head", head, "--format", "json")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return listing{}, fmt.Errorf("%s endpoints: %w: %s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	l := listing{elapsed: time.Since(start), processor: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if l.peakBytes = usage.Maxrss; runtime.GOOS != "darwin" {
			l.peakBytes *= 1024
		}
	}
	return l, json.Unmarshal(output, &l)
}
