package prometheus

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
)

// series is one counter: its value at the window's start, and its samples from then on.
type series struct {
	labels  map[string]string
	opening float64
	opened  bool
	samples []sample
}

type sample struct {
	time  time.Time
	value float64
}

func join(before, during gjson.Result) []*series {
	var all []*series
	byLabels := map[string]*series{}
	find := func(result gjson.Result) *series {
		labels := map[string]string{}
		for name, value := range result.Get("metric").Map() {
			labels[name] = value.Str
		}
		key := fmt.Sprintf("%q", labels)
		if byLabels[key] == nil {
			byLabels[key] = &series{labels: labels}
			all = append(all, byLabels[key])
		}
		return byLabels[key]
	}
	for _, result := range before.Array() {
		s := find(result)
		s.opening, s.opened = wire.Number(result.Get("value.1")), true
	}
	for _, result := range during.Array() {
		s := find(result)
		for _, pair := range result.Get("values").Array() {
			s.samples = append(s.samples, sample{time.UnixMilli(int64(math.Round(pair.Get("0").Num * 1000))), wire.Number(pair.Get("1"))})
		}
	}
	return all
}

// firstHistogram keeps one histogram, since a service with two would count each request twice.
func firstHistogram(q source.Query, all []*series) []*series {
	for _, name := range histograms(q) {
		own := slices.DeleteFunc(slices.Clone(all), func(s *series) bool {
			return s.labels["__name__"] != name+"_count" && s.labels["__name__"] != name+"_bucket"
		})
		if len(own) > 0 {
			return own
		}
	}
	return nil
}

func (s *series) first(names []string) string {
	for _, name := range names {
		if value := s.labels[name]; value != "" {
			return value
		}
	}
	return ""
}

func (s *series) target() string { return s.labels["job"] + " " + s.labels["instance"] }

// increases gives what each sample added, up to the moment. A counter that fell was restarted.
func (s *series) increases(until time.Time) []sample {
	var added []sample
	last := s.opening
	for _, next := range s.samples {
		if next.time.After(until) {
			break
		}
		if next.value < last {
			last = 0
		}
		added, last = append(added, sample{next.time, next.value - last}), next.value
	}
	return added
}

// scrapes is what is known of one target's scrapes.
type scrapes struct {
	// closing is the first at or after the window's end, or else the last.
	closing        time.Time
	opened, closed bool
	times          map[time.Time]bool
}

func scrapesOf(q source.Query, all []*series) map[string]*scrapes {
	targets := map[string]*scrapes{}
	for _, s := range all {
		if targets[s.target()] == nil {
			targets[s.target()] = &scrapes{times: map[time.Time]bool{}}
		}
		t := targets[s.target()]
		t.opened = t.opened || s.opened
		for _, sample := range s.samples {
			t.times[sample.time] = true
		}
	}
	for _, t := range targets {
		for _, moment := range slices.SortedFunc(maps.Keys(t.times), time.Time.Compare) {
			if t.closing, t.closed = moment, !moment.Before(q.End); t.closed {
				break
			}
		}
	}
	return targets
}

// ofSides keeps the series of the two sides, and says whose each is.
func ofSides(q source.Query, all []*series) ([]*series, func(*series) string) {
	fields := labels(q.Fields.Side, "loadgate_side", "side", "service_version", "version", "commit", "host", "instance")
	values := map[string][]string{}
	for _, s := range all {
		for _, field := range fields {
			if !slices.Contains(values[field], s.labels[field]) {
				values[field] = append(values[field], s.labels[field])
			}
		}
	}
	field := q.Tell(fields, values).Field
	if field == "" {
		return all, func(*series) string { return source.Both }
	}
	sideOf := func(s *series) string { return q.SideOf(s.labels[field]) }
	return slices.DeleteFunc(all, func(s *series) bool { return sideOf(s) == "" }), sideOf
}

// group is one side's requests, to one endpoint or, with none, to all.
type group struct{ side, endpoint string }

func tally(q source.Query, all []*series) source.Reading {
	all, sideOf := ofSides(q, all)
	targets, routes := scrapesOf(q, all), q.Routes()
	statusLabels := labels(q.Fields.Status, "http_response_status_code", "http_status_code", "status_code", "status", "code")
	methodLabels := labels(q.Fields.Method, "http_request_method", "http_method", "method")
	pathLabels := labels(q.Fields.Path, "http_route", "route", "uri", "handler", "path", "endpoint")

	tallies, histograms, seconds := map[group]source.Tally{}, map[group]histogram{}, map[string]map[int64]source.Tally{}
	for _, s := range all {
		side := sideOf(s)
		groups := []group{{side: side}}
		if name, ok := routes.Find(s.first(methodLabels), s.first(pathLabels)); ok {
			groups = append(groups, group{side, name})
		}
		// Some libraries give only the class, as 5xx.
		status, _ := strconv.Atoi(strings.ReplaceAll(strings.ToLower(s.first(statusLabels)), "x", "0"))
		bound, err := strconv.ParseFloat(s.labels["le"], 64)
		for _, added := range s.increases(targets[s.target()].closing) {
			if err == nil {
				for _, g := range groups {
					histograms[g] = histograms[g].add(bound*milliseconds(q, s), added.value)
				}
				continue
			}
			for _, g := range groups {
				count(tallies, g, status, added.value)
			}
			if seconds[side] == nil {
				seconds[side] = map[int64]source.Tally{}
			}
			count(seconds[side], added.time.Unix(), status, added.value)
		}
	}

	reading := coverage(q, targets)
	reading.Traffic = assemble(tallies, histograms, seconds)
	return reading
}

func count[K comparable](tallies map[K]source.Tally, key K, status int, requests float64) {
	t := tallies[key]
	t.Add(status, int(math.Round(requests)))
	tallies[key] = t
}

func assemble(tallies map[group]source.Tally, histograms map[group]histogram, seconds map[string]map[int64]source.Tally) *source.Traffic {
	traffic := &source.Traffic{}
	for g, t := range tallies {
		if t.P95 = histograms[g].p95(); g.endpoint == "" {
			traffic.Side(g.side).Total = t
		} else {
			traffic.Side(g.side).Endpoints[g.endpoint] = t
		}
	}
	for name, tallies := range seconds {
		side := traffic.Side(name)
		for _, second := range slices.Sorted(maps.Keys(tallies)) {
			side.Timeline = append(side.Timeline, source.Point{Time: time.Unix(second, 0), Tally: tallies[second]})
		}
	}
	return traffic
}

func milliseconds(q source.Query, s *series) float64 {
	switch {
	case q.Fields.LatencyUnit != "":
		return q.Fields.Milliseconds()
	case strings.HasSuffix(s.labels["__name__"], "_milliseconds_bucket"), strings.HasSuffix(s.labels["__name__"], "_ms_bucket"):
		return 1
	default:
		return 1000
	}
}

// coverage says how well the scrapes enclose the window.
func coverage(q source.Query, targets map[string]*scrapes) source.Reading {
	var reading source.Reading
	var lone bool
	var overrun time.Duration
	for _, t := range targets {
		reading.Late = reading.Late || !t.closed
		lone = lone || !t.opened && len(t.times) < 2
		overrun = max(overrun, t.closing.Sub(q.End))
	}
	switch {
	case lone:
		reading.Gaps = []string{"it has a single sample of the service, which is too coarse to trust; scrape every 1 to 5 s"}
	case reading.Late:
		reading.Gaps = []string{"it has not scraped the service since the test ended, so it lacks the last requests"}
	case overrun > q.End.Sub(q.Start):
		reading.Gaps = []string{"it scrapes too coarsely for so short a test, so its figures may hold other requests; scrape every 1 to 5 s"}
	}
	return reading
}

// histogram holds cumulative counts by upper bound.
type histogram map[float64]float64

func (h histogram) add(bound, count float64) histogram {
	if h == nil {
		h = histogram{}
	}
	h[bound] += count
	return h
}

// p95 interpolates within the bucket. Above the highest finite bound, it is that bound.
func (h histogram) p95() float64 {
	rank := 0.95 * h[math.Inf(1)]
	var lower, below float64
	for _, bound := range slices.Sorted(maps.Keys(h)) {
		if rank == 0 || math.IsInf(bound, 1) {
			break
		}
		if h[bound] >= rank {
			return lower + (bound-lower)*(rank-below)/(h[bound]-below)
		}
		lower, below = bound, h[bound]
	}
	return lower
}
