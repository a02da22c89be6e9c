package otlp

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
)

const (
	mostSpans      = 200_000
	mostOperations = 2000
	mostDepth      = 64
)

// operation is a kind of span inside a request.
type operation struct {
	name, dependency string
	query            bool
}

// usage is what an endpoint's requests spent on something, in all.
type usage struct {
	count    int
	ms       float64
	location string
}

// endpointProfile is what one side did for one endpoint.
type endpointProfile struct {
	requests   int
	operations map[operation]*usage
}

// profile is all that one side's spans say.
type profile struct {
	service   string
	traffic   source.SideTraffic
	endpoints map[string]*endpointProfile
	// sampled means that spans were dropped here, and refused counts the batches that could not be read.
	sampled bool
	refused int
}

// span is what is kept of each until all have been read, since a child may come before or after its parent.
type span struct {
	parent uint64
	// start and end are in nanoseconds.
	start, end uint64
	inner      *detail
	endpoint   *endpointProfile
}

type detail struct {
	operation
	location string
}

type profiler struct {
	profile
	query     source.Query
	routes    source.Routes
	seed      maphash.Seed
	index     map[uint64]int
	spans     []span
	details   map[detail]*detail
	templates map[string]string
	latencies map[string][]float64
	seconds   map[int64]source.Tally
	// horizon is the end of the last gap in the spool. A request from before it has lost some spans.
	horizon uint64
}

func (r *Receiver) profile(ctx context.Context, q source.Query) (profile, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	p := &profiler{
		query: q, routes: q.Routes(), seed: maphash.MakeSeed(), index: map[uint64]int{}, details: map[detail]*detail{},
		templates: map[string]string{}, latencies: map[string][]float64{}, seconds: map[int64]source.Tally{},
		profile: profile{
			traffic: source.SideTraffic{Endpoints: map[string]source.Tally{}}, endpoints: map[string]*endpointProfile{},
			sampled: r.spool.sampled(), refused: r.refused,
		},
	}
	err := r.spool.each(func(b batch, afterGap bool) bool {
		if data, err := b.decode(); err != nil {
			p.refused++
		} else {
			p.addBatch(data, afterGap)
		}
		return ctx.Err() == nil && len(p.spans) < mostSpans
	})
	p.sampled = p.sampled || len(p.spans) >= mostSpans
	p.attribute()
	p.summarise()
	return p.profile, cmp.Or(ctx.Err(), err)
}

func (p *profiler) addBatch(data *trace.TracesData, afterGap bool) {
	var spans []*trace.Span
	for _, resource := range data.GetResourceSpans() {
		if name := attributes(resource.GetResource().GetAttributes()).get("service.name"); !strings.HasPrefix(name, "unknown_service") {
			p.service = cmp.Or(p.service, name)
		}
		for _, scope := range resource.GetScopeSpans() {
			spans = append(spans, scope.GetSpans()...)
		}
	}
	if afterGap && len(spans) > 0 {
		p.horizon = slices.MinFunc(spans, func(a, b *trace.Span) int { return cmp.Compare(a.GetEndTimeUnixNano(), b.GetEndTimeUnixNano()) }).GetEndTimeUnixNano()
	}
	for _, s := range spans {
		p.add(s)
	}
}

func (p *profiler) id(traceID, spanID []byte) uint64 {
	return maphash.Bytes(p.seed, traceID) ^ maphash.Bytes(p.seed, spanID)
}

func (p *profiler) add(s *trace.Span) {
	id := p.id(s.GetTraceId(), s.GetSpanId())
	// An exporter that was not answered in time sends the batch again.
	if _, repeated := p.index[id]; repeated || len(p.spans) >= mostSpans {
		return
	}
	start := s.GetStartTimeUnixNano()
	kept := span{parent: p.id(s.GetTraceId(), s.GetParentSpanId()), start: start, end: max(start, s.GetEndTimeUnixNano())}
	if s.GetKind() == trace.Span_SPAN_KIND_SERVER {
		kept.endpoint = p.addRequest(s, float64(kept.end-kept.start)/1e6)
	} else {
		kept.inner = p.detailOf(s)
	}
	p.index[id], p.spans = len(p.spans), append(p.spans, kept)
}

// addRequest counts a server span, and returns the profile of its endpoint if that was tested.
func (p *profiler) addRequest(s *trace.Span, ms float64) *endpointProfile {
	started := time.Unix(0, int64(s.GetStartTimeUnixNano()))
	// Some SDKs' clocks are a millisecond off the system's.
	const skew = 5 * time.Millisecond
	if s.GetStartTimeUnixNano() < p.horizon || started.Before(p.query.Start.Add(-skew)) || started.After(p.query.End.Add(skew)) {
		return nil
	}
	a := attributes(s.GetAttributes())
	method, paths, status := a.method(), a.paths(), a.status()
	// A span made by hand may have only its name, such as "GET /orders".
	if named, path, ok := strings.Cut(s.GetName(), " "); ok {
		method, paths = cmp.Or(method, named), append(paths, path)
	}
	if status == 0 && s.GetStatus().GetCode() == trace.Status_STATUS_CODE_ERROR {
		status = 500
	}
	for _, path := range paths {
		name, ok := p.routes.Find(method, path)
		if !ok {
			continue
		}
		tally, second := p.traffic.Endpoints[name], p.seconds[started.Unix()]
		tally.Add(status, 1)
		second.Add(status, 1)
		p.traffic.Endpoints[name], p.seconds[started.Unix()], p.latencies[name] = tally, second, append(p.latencies[name], ms)
		if p.endpoints[name] == nil {
			p.endpoints[name] = &endpointProfile{operations: map[operation]*usage{}}
		}
		p.endpoints[name].requests++
		return p.endpoints[name]
	}
	return nil
}

var (
	// literal matches the values that make each use of a statement or a name differ, and may be private.
	literal = regexp.MustCompile(`'(?:[^']|'')*(?:'|$)|\$\d+|\b[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\b|\b\d+(?:\.\d+)?\b`)
	list    = regexp.MustCompile(`\?(?:\s*,\s*\?)+`)
)

func (p *profiler) template(text string) string {
	template, known := p.templates[text]
	if !known {
		template = list.ReplaceAllString(literal.ReplaceAllString(text, "?"), "?")
		if len(p.templates) < mostOperations {
			p.templates[text] = template
		}
	}
	return template
}

func (p *profiler) detailOf(s *trace.Span) *detail {
	a, name := attributes(s.GetAttributes()), s.GetName()
	d := detail{operation: operation{name: name[:min(len(name), 4<<10)], query: a.database() != ""}, location: a.location()}
	if d.query {
		d.name = cmp.Or(a.statement(), d.name)
	}
	d.name = p.template(d.name)
	if kind := s.GetKind(); d.query || kind == trace.Span_SPAN_KIND_CLIENT || kind == trace.Span_SPAN_KIND_PRODUCER {
		d.dependency = a.dependency()
	}
	// An HTTP client's span is named by its method alone.
	if d.dependency != "" && !d.query && d.name == a.method() {
		d.name += " " + d.dependency
	}
	if len(p.details) >= mostOperations && p.details[d] == nil {
		d = detail{operation: operation{name: "other spans", query: d.query}}
	}
	if p.details[d] == nil {
		p.details[d] = &d
	}
	return p.details[d]
}

func (p *profiler) summarise() {
	var all []float64
	for name, latencies := range p.latencies {
		tally := p.traffic.Endpoints[name]
		tally.P95 = p95(latencies)
		p.traffic.Endpoints[name], p.traffic.Total, all = tally, p.traffic.Total.Plus(tally), append(all, latencies...)
	}
	p.traffic.Total.P95 = p95(all)
	for second, tally := range p.seconds {
		p.traffic.Timeline = append(p.traffic.Timeline, source.Point{Time: time.Unix(second, 0), Tally: tally})
	}
	slices.SortFunc(p.traffic.Timeline, func(a, b source.Point) int { return a.Time.Compare(b.Time) })
}

func p95(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(math.Ceil(0.95*float64(len(values))))-1]
}
