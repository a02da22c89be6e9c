// Command verdicts measures how right and how quick loadgate's verdicts are, on the fault zoo.
//
// It builds loadgate and runs it as a user would. Each result is appended to a file at once, and a
// later start carries on where the last one stopped. Run it on an otherwise idle machine:
//
//	go run ./bench/verdicts -for 10m          # a piece of every suite
//	go run ./bench/verdicts -suites faults    # one suite
//	go run ./bench/verdicts -summary          # the figures so far
//	go run ./bench/verdicts -case go-leak     # one case, not recorded
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/loadgate/loadgate/bench/zoo"
)

type options struct {
	results, work, program string
	suites                 string
	counts                 map[suite]*int
	limit                  time.Duration
	single                 string
	noisy, summary         bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, parseFlags())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "verdicts:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	home := filepath.Join(cache, "loadgate-bench")
	o := options{counts: map[suite]*int{}}
	var names []string
	for _, s := range suites {
		names = append(names, string(s.name))
		o.counts[s.name] = flag.Int(string(s.name), s.runs, "runs of the suite that "+s.does)
	}
	flag.StringVar(&o.suites, "suites", strings.Join(names, ","), "the suites to run")
	flag.StringVar(&o.results, "results", filepath.Join(home, "verdicts.jsonl"), "the `file` of results; remove it to start afresh")
	flag.StringVar(&o.work, "work", filepath.Join(home, "verdicts"), "the `folder` for loadgate's data")
	flag.StringVar(&o.program, "loadgate", "", "a loadgate `program` to measure instead of building one")
	flag.DurationVar(&o.limit, "for", 0, "start no run after this long")
	flag.StringVar(&o.single, "case", "", "run the case with this `name` and print its findings")
	flag.BoolVar(&o.noisy, "noisy", false, "with -case: run beside the bursty neighbour")
	flag.BoolVar(&o.summary, "summary", false, "print the figures so far and run nothing")
	flag.Parse()
	return o
}

func run(ctx context.Context, o options) error {
	if o.single != "" {
		return runCase(ctx, o)
	}
	if !o.summary {
		if err := runSuites(ctx, o); err != nil {
			return err
		}
	}
	results, err := readResults(o.results)
	if err != nil {
		return err
	}
	fmt.Print(summarize(results))
	return nil
}

func runSuites(ctx context.Context, o options) error {
	began := time.Now()
	done, err := readResults(o.results)
	if err != nil {
		return err
	}
	jobs, err := plan(strings.Split(o.suites, ","), o.counts, done)
	if err != nil || len(jobs) == 0 {
		return err
	}
	b, err := newBench(ctx, o.work, o.program)
	if err != nil {
		return err
	}
	defer b.close()
	for i, j := range jobs {
		if o.limit > 0 && time.Since(began) > o.limit {
			fmt.Fprintf(os.Stderr, "Stopped with %d runs to go. Start again to carry on.\n", len(jobs)-i)
			break
		}
		r, err := b.run(ctx, j)
		if err != nil {
			return fmt.Errorf("%s, %s: %w", j.suite, j.subject.Name(), err)
		}
		if err := appendResult(o.results, r); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "[%d/%d] %s\n", i+1, len(jobs), r)
	}
	return nil
}

func runCase(ctx context.Context, o options) error {
	c, err := zoo.Named(o.single)
	if err != nil {
		return err
	}
	b, err := newBench(ctx, o.work, o.program)
	if err != nil {
		return err
	}
	defer b.close()
	r, err := b.run(ctx, job{suite: "case", subject: c, noisy: o.noisy})
	if err != nil {
		return err
	}
	fmt.Println(r)
	for _, e := range r.Report.Endpoints {
		fmt.Printf("  %s %s: %s %s: %s\n    base %+v\n    head %+v\n", e.Method, e.Path, e.Verdict, e.Class, e.Finding, e.Base, e.Head)
	}
	for _, line := range append([]string{r.Report.Reason, r.Report.Cause, r.Report.Log}, r.Report.Notes...) {
		if line != "" {
			fmt.Println(" ", line)
		}
	}
	if d := r.Report.Diagnosis; d != nil {
		fmt.Printf("  %+v\n", *d)
	}
	for _, f := range r.Report.Findings {
		fmt.Printf("  %s %s: %s\n", f.ID, f.Endpoint, f.Text)
	}
	if m := r.Report.Method; m != nil {
		fmt.Printf("  %+v, overhead %.2f s\n", *m, r.overhead())
	}
	return nil
}
