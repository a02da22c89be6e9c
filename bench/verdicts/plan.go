package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/bench/zoo"
)

type suite string

const (
	faults       suite = "faults"
	controls     suite = "controls"
	data         suite = "data"
	dataControls suite = "data-controls"
	small        suite = "small"
	same         suite = "same"
	wide40       suite = "wide-40"
	wide400      suite = "wide-400"
	varied       suite = "varied"
	baseline     suite = "baseline"
	throughput   suite = "throughput"
	memory       suite = "memory"
)

// The lengths of the runs that are made to last, in seconds.
const (
	throughputSeconds = 10
	shortSeconds      = 15
	longSeconds       = 10 * shortSeconds
)

type suiteInfo struct {
	name suite
	runs int
	does string
}

var suites = []suiteInfo{
	{faults, 5 * len(zoo.Faults()), "looks for each fault"},
	{controls, 3 * len(zoo.Controls()), "must pass"},
	{data, 10 * len(zoo.DataFaults()), "looks for each fault in a service with no seed"},
	{dataControls, 100, "must raise no alarm in a service with no seed"},
	{small, 40, "looks for a slowdown of 10%"},
	{same, 300, "counts false alarms, alternately quiet and beside a bursty neighbour"},
	{wide40, 10, "looks for one endpoint that is 25% slower among 40"},
	{wide400, 1, "does so among 400"},
	{varied, 3, "must pass a hundred endpoints of 2 to 200 ms"},
	{baseline, 30, "measures plain k6 on base and then on head"},
	{throughput, 3, "compares requests a second with bare k6"},
	{memory, 2, "measures loadgate's memory, alternately in a short run and one ten times as long"},
}

// job is one run. Its suite and index decide the rest, so a job means the same whatever the counts.
type job struct {
	suite   suite
	index   int
	subject zoo.Case
	noisy   bool
	// seconds is how long a run that is made to last should take.
	seconds int
}

func newJob(s suite, index int) job {
	j := job{suite: s, index: index}
	nth := func(cases []zoo.Case, n int) zoo.Case { return cases[n%len(cases)] }
	switch s {
	case faults:
		j.subject = nth(zoo.Faults(), index)
	case controls:
		j.subject = nth(zoo.Controls(), index)
	case data:
		j.subject = nth(zoo.DataFaults(), index)
	case dataControls:
		j.subject = nth(zoo.DataControls(), index)
	case small:
		j.subject = nth(zoo.Small(), index)
	case same:
		j.subject, j.noisy = nth(zoo.Same(), index/2), index%2 == 1
	case wide40:
		j.subject = zoo.Wide(40)
	case wide400:
		j.subject = zoo.Wide(400)
	case varied:
		j.subject = zoo.Varied()
	case baseline:
		like := newJob([]suite{faults, small, same}[index%3], index/3)
		j.subject, j.noisy = like.subject, like.noisy
	case throughput:
		j.seconds = throughputSeconds
	case memory:
		j.seconds = []int{shortSeconds, longSeconds}[index%2]
	}
	if j.seconds > 0 {
		j.subject = zoo.Fast().Lasting(j.seconds)
	}
	return j
}

// plan lists the jobs that have no result yet, with each suite spread evenly over the whole.
func plan(names []string, counts map[suite]*int, done []result) ([]job, error) {
	var jobs []job
	for _, name := range names {
		s := suite(name)
		if counts[s] == nil {
			return nil, fmt.Errorf("no suite is named %q; see -help", name)
		}
		for index := range *counts[s] {
			if !slices.ContainsFunc(done, func(r result) bool { return r.Suite == s && r.Index == index }) {
				jobs = append(jobs, newJob(s, index))
			}
		}
	}
	progress := func(j job) float64 { return (float64(j.index) + 0.5) / float64(*counts[j.suite]) }
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(progress(a), progress(b)) })
	return jobs, nil
}
