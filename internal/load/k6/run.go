package k6

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// Job is one run of a script.
type Job struct {
	// Dir is the working folder, and Script is relative to it.
	Dir    string
	Script string
	// Env is all that the script sees in __ENV, beside proxy and certificate settings.
	Env []string
	// Stdout gets the script's console lines and k6's own log, unadorned. It may be nil.
	Stdout io.Writer
	// Users is how many the script has. Each may take some more memory.
	Users int
}

// Run runs the script to its end, or until ctx is done. k6 exits 0 when every request fails, so a
// nil error says nothing about the requests.
func (p Program) Run(ctx context.Context, job Job) error {
	// Without a summary and thresholds, k6 keeps no samples and its memory stays level.
	noSummary := "--no-summary"
	if p.atLeast(1, 3) {
		noSummary = "--summary-mode=disabled"
	}
	return p.execute(ctx, job, "run", "--address=", "--no-usage-report", "--no-thresholds", noSummary)
}

// Inspect loads the script without running it.
func (p Program) Inspect(ctx context.Context, scriptPath string) error {
	return p.execute(ctx, Job{Dir: filepath.Dir(scriptPath), Script: filepath.Base(scriptPath)}, "inspect")
}

func (p Program) execute(ctx context.Context, job Job, args ...string) error {
	args = append(args, "--quiet", "--no-color", "--log-format=raw", "--log-output=stdout", "--", job.Script)
	dir, err := filepath.Abs(job.Dir)
	if err != nil {
		return err
	}
	box, err := p.Network.NewBox(sandbox.Contents{Environ: inherited(), Programs: []string{p.Path}, ReadOnly: []string{dir}})
	if err != nil {
		return err
	}
	defer box.Close()

	var end tail
	var output io.Writer = &end
	if job.Stdout != nil {
		output = io.MultiWriter(&end, job.Stdout)
	}
	limit := memoryLimit(job.Users)
	err = runWithin(ctx, limit, box.Confine(proc.Command{
		Path: p.Path, Args: args, Dir: dir, Stdout: output, Stderr: output,
		Env: slices.Concat(box.Environ(inherited()), []string{"HOME=" + dir, "K6_AUTO_EXTENSION_RESOLUTION=false"}, fewerCollections(limit), job.Env),
	}))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrMemory):
		return err
	case err != nil:
		return fmt.Errorf("k6 failed (%w): %s", err, strings.ToValidUTF8(strings.TrimSpace(string(end)), ""))
	default:
		return nil
	}
}

// inherited is what k6 needs to reach a deployed target. K6_* variables stay out, since they would
// change the load or send results elsewhere.
func inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return !slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}, name)
	})
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const size = 2000
	*t = append(*t, p...)
	if extra := len(*t) - size; extra > 0 {
		*t = slices.Delete(*t, 0, extra)
	}
	return len(p), nil
}
