package impact

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

const representativeCount = 5

var (
	// Segments, folded, of endpoints that skip the service's logic, never finish or end the session.
	plumbing = regexp.MustCompile(`^(healthz?|healthcheck|readyz|readiness|livez|liveness|heartbeat|ping|actuator|debug|pprof|` +
		`swagger.*|openapi.*|apidocs|redoc|static|faviconico|robotstxt|wellknown|ws|websockets?|sse|streams?|shutdown|` +
		`log(out|off)|signout|.*password.*|revoke|deactivate)$`)
	// The same, only when nothing but a prefix comes before: /status is a probe, /orders/{id}/status is not.
	plumbingAtTop = regexp.MustCompile(`^(status|ready|live|alive|up|metrics|version|info|docs|schema)$`)
	// These need credentials or rights that generated traffic seldom has.
	guarded = regexp.MustCompile(`^(admin|internal|private|o?auth2?|log[io]n|signin|signup|register|tokens?|accesstoken|sessions?|` +
		`callbacks?|webhooks?|verify|reset|uploads?|import|export|download)$`)
	prefixLike = regexp.MustCompile(`^(api|rest|public|v\d+\w*)$`)
)

// pickRepresentatives answers a change that may reach any endpoint with a few that stand for all.
func (c *chooser) pickRepresentatives() {
	if len(c.broad) == 0 {
		return
	}
	cause := c.broad[0].File + " " + c.broad[0].Why
	causes := cause
	if more := len(c.broad) - 1; more > 0 {
		causes += fmt.Sprintf(" (and %d more like it)", more)
	}
	chosen := representatives(c.candidates())
	if len(chosen) == 0 {
		c.result.unanswered = true
		c.note("%s, so any endpoint may be affected, but none was found to stand for the rest. "+
			"Set `openapi:` to the service's document, or list endpoints under `endpoints.always`.", causes)
		return
	}
	c.note("%s, so any endpoint may be affected. A representative set stands for them all.", causes)
	for _, e := range chosen {
		c.pick(e, chain(cause+" → representative set", e))
	}
}

type candidate struct {
	endpoint.Endpoint
	resource string
	// risk is how likely a generated request is to fail or to show little. Lower is better.
	risk int
}

func (c *chooser) candidates() []candidate {
	var allowed, forbidden []candidate
	for _, e := range c.available() {
		op, _ := c.head.spec.Lookup(e)
		own := ownSegments(e, op)
		if isPlumbing(e, own) {
			continue
		}
		next := candidate{Endpoint: e, risk: pathRisk(e, own) + c.documentRisk(e, op)}
		if len(own) > 0 {
			next.resource = stem(foldName(own[0]))
		}
		if _, never := c.never(e); never {
			forbidden = append(forbidden, next)
		} else {
			allowed = append(allowed, next)
		}
	}
	if len(allowed) == 0 {
		// They are dropped again, and so are reported as left out on purpose.
		return forbidden
	}
	return allowed
}

// ownSegments is the path without the base path and without prefixes such as /api/v1.
func ownSegments(e endpoint.Endpoint, op *openapi.Operation) []string {
	path := e.Path
	if op != nil {
		path = strings.TrimPrefix(path, op.BasePath)
	}
	own := segments(path)
	for len(own) > 0 && prefixLike.MatchString(own[0]) {
		own = own[1:]
	}
	return own
}

func hasSegment(own []string, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(own, func(s string) bool { return !isParameter(s) && pattern.MatchString(foldName(s)) })
}

func isPlumbing(e endpoint.Endpoint, own []string) bool {
	switch {
	case hasSegment(own, plumbing), len(own) == 1 && hasSegment(own, plumbingAtTop), strings.Contains(e.Path, "*"):
		return true
	case e.Method == http.MethodDelete:
		// With no id, it deletes the caller's own account or session, or everything.
		return !isParameter(e.Path)
	}
	return slices.Contains([]string{http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodConnect}, e.Method)
}

func pathRisk(e endpoint.Endpoint, own []string) int {
	risk := len(own) + 2*strings.Count(e.Path, "{")
	if len(own) == 0 {
		risk += 6
	}
	if hasSegment(own, guarded) {
		risk += 20
	}
	switch asSent(e).Method {
	case http.MethodGet, http.MethodPost:
	case http.MethodDelete:
		risk += 8
	default:
		risk += 2
	}
	return risk
}

func (c *chooser) documentRisk(e endpoint.Endpoint, op *openapi.Operation) int {
	if op == nil {
		if asSent(e).Safe() {
			return 10
		}
		return 30
	}
	risk := 0
	if op.Op.Deprecated || c.isNew(e) {
		risk += 10
	}
	for _, p := range op.Parameters {
		if p.Value.Required && p.Value.In != openapi3.ParameterInPath && p.Value.Example == nil {
			risk += 2
		}
	}
	if body := op.Op.RequestBody; body != nil && body.Value.Content.Get("application/json") == nil {
		risk += 4
	}
	if ok := op.Op.Responses.Status(http.StatusOK); ok != nil && ok.Value.Content["text/event-stream"] != nil {
		risk += 40
	}
	return risk
}

// representatives takes reads from as many resources as it can, and one write.
func representatives(candidates []candidate) []endpoint.Endpoint {
	var reads, writes []candidate
	for _, c := range candidates {
		if asSent(c.Endpoint).Safe() {
			reads = append(reads, c)
		} else {
			writes = append(writes, c)
		}
	}
	if len(reads) == 0 {
		return varied(writes, representativeCount)
	}
	// A write that is likely to be refused would only make the run inconclusive.
	const tooRisky = 20
	write := varied(slices.DeleteFunc(writes, func(c candidate) bool { return c.risk >= tooRisky }), 1)
	if safer := slices.DeleteFunc(slices.Clone(reads), func(c candidate) bool { return c.risk >= tooRisky }); len(safer) > 0 {
		reads = safer
	}
	return append(varied(reads, representativeCount-len(write)), write...)
}

func varied(candidates []candidate, count int) []endpoint.Endpoint {
	const repeatRisk = 5
	// A resource with many endpoints is more central to the service.
	size, used := map[string]int{}, map[string]int{}
	for _, c := range candidates {
		size[c.resource]++
	}
	var chosen []endpoint.Endpoint
	for len(chosen) < count && len(candidates) > 0 {
		best := slices.MinFunc(candidates, func(a, b candidate) int {
			return cmp.Or(
				cmp.Compare(a.risk+repeatRisk*used[a.resource], b.risk+repeatRisk*used[b.resource]),
				cmp.Compare(size[b.resource], size[a.resource]),
				endpoint.Compare(a.Endpoint, b.Endpoint),
			)
		})
		chosen = append(chosen, best.Endpoint)
		used[best.resource]++
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c == best })
	}
	return chosen
}
