// Package metrics is what the server shows to Prometheus.
package metrics

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/report"
)

var verdicts = []report.Verdict{report.Pass, report.Regression, report.Inconclusive, report.Skipped, report.Error}

// Outcome is what became of a delivery.
type Outcome string

const (
	Accepted Outcome = "accepted"
	Ignored  Outcome = "ignored"
	Repeated Outcome = "repeated"
	Failed   Outcome = "failed"
)

// Metrics is one server's.
type Metrics struct {
	registry   *prometheus.Registry
	steps      *prometheus.HistogramVec
	finished   *prometheus.CounterVec
	deliveries *prometheus.CounterVec
	lapses     prometheus.Counter
	stuck      atomic.Int64
}

// New reads the store at each scrape. app is nil on a worker.
func New(store *store.Store, app *github.App) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{store, app})
	register := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		steps: register.NewHistogramVec(prometheus.HistogramOpts{
			Name: "loadgate_step_duration_seconds", Help: "Time that this process took over each step of a run.",
			Buckets: []float64{0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900},
		}, []string{"step"}),
		finished: register.NewCounterVec(prometheus.CounterOpts{
			Name: "loadgate_verdicts_reached_total", Help: "Runs that this process ended with a report, by verdict.",
		}, []string{"verdict"}),
		deliveries: register.NewCounterVec(prometheus.CounterOpts{
			Name: "loadgate_deliveries_total", Help: "Verified deliveries, by what became of them.",
		}, []string{"outcome"}),
		lapses: register.NewCounter(prometheus.CounterOpts{
			Name: "loadgate_lapsed_leases_total", Help: "Runs that this process took back from a worker that had stopped answering.",
		}),
	}
	register.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "loadgate_stuck_runs", Help: "Runs that did not stop when told to, and still go on in this process. A restart ends them.",
	}, func() float64 { return float64(m.StuckRuns()) })
	// A series that starts at one hides its first increase.
	for _, verdict := range verdicts {
		m.finished.WithLabelValues(string(verdict))
	}
	for _, outcome := range []Outcome{Accepted, Ignored, Repeated, Failed} {
		m.deliveries.WithLabelValues(string(outcome))
	}
	return m
}

func (m *Metrics) Handler() http.Handler {
	// Compression would keep megabytes of buffers for a few kilobytes of text.
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}

func (m *Metrics) StepTook(step string, d time.Duration) {
	m.steps.WithLabelValues(step).Observe(d.Seconds())
}

func (m *Metrics) RunEnded(verdict report.Verdict) { m.finished.WithLabelValues(string(verdict)).Inc() }
func (m *Metrics) Delivered(outcome Outcome)       { m.deliveries.WithLabelValues(string(outcome)).Inc() }
func (m *Metrics) LeaseLapsed()                    { m.lapses.Inc() }

// AddStuck counts a run that did not stop, or with -1 one that has stopped after all.
func (m *Metrics) AddStuck(n int64) { m.stuck.Add(n) }
func (m *Metrics) StuckRuns() int   { return int(m.stuck.Load()) }
