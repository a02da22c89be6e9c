package metrics

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/report"
)

const queryTimeout = 5 * time.Second

var (
	databaseUp     = describe("loadgate_database_up", "1 when Postgres answered. Otherwise the gauges of runs are left out.")
	runs           = describe("loadgate_runs", "Stored runs, by status.", "status")
	storedVerdicts = describe("loadgate_verdicts", "Stored runs that have a report, by verdict.", "verdict")
	queueDepth     = describe("loadgate_queue_depth", "Runs that wait for a worker.")
	queueAge       = describe("loadgate_queue_age_seconds", "Age of the oldest queued run.")
	quotaRemaining = describe("loadgate_github_rate_limit_remaining", "Requests left in GitHub's hourly quota.", "installation")
	quotaLimit     = describe("loadgate_github_rate_limit", "GitHub's hourly quota of requests.", "installation")

	statuses = []store.Status{store.Received, store.Queued, store.Running, store.Reported, store.Unapproved, store.Cancelled}
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// gauges are read at each scrape. Those from the database are the same on every server.
type gauges struct {
	store *store.Store
	app   *github.App
}

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{databaseUp, runs, storedVerdicts, queueDepth, queueAge, quotaRemaining, quotaLimit} {
		out <- desc
	}
}

type scrape chan<- prometheus.Metric

func (s scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	s := scrape(out)
	if g.app != nil {
		for id, quota := range g.app.Quotas() {
			s.gauge(quotaRemaining, float64(quota.Remaining), strconv.FormatInt(id, 10))
			s.gauge(quotaLimit, float64(quota.Limit), strconv.FormatInt(id, 10))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	if counts, err := g.store.Runs.Count(ctx); err != nil {
		s.gauge(databaseUp, 0)
	} else {
		s.gauge(databaseUp, 1)
		s.runs(counts)
	}
}

func (s scrape) runs(counts []store.Count) {
	byStatus, byVerdict, oldestQueued := map[store.Status]int{}, map[report.Verdict]int{}, 0.0
	for _, c := range counts {
		byStatus[c.Status] += c.Runs
		byVerdict[c.Verdict] += c.Runs
		if c.Status == store.Queued {
			oldestQueued = c.OldestSeconds
		}
	}
	for _, status := range statuses {
		s.gauge(runs, float64(byStatus[status]), string(status))
	}
	for _, verdict := range verdicts {
		s.gauge(storedVerdicts, float64(byVerdict[verdict]), string(verdict))
	}
	s.gauge(queueDepth, float64(byStatus[store.Queued]))
	s.gauge(queueAge, oldestQueued)
}
