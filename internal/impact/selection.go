package impact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/impact/usage"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// Input is what is known of a change to one service.
type Input struct {
	Impact trace.Result
	// Base and Head may each be nil. Documents from the repository are compared only when
	// Impact.Documents lists a change; documents that the sides served always are.
	Base, Head *openapi.Spec
	Rules      config.Endpoints
	Intent     string
	// Uses are the service's edges in the sweeps' map, and All picks every endpoint.
	Uses []usage.Edge
	All  bool
}

// PicksBeyondDiff reports whether endpoints may be picked although the diff reaches none.
func (in Input) PicksBeyondDiff() bool { return in.All || in.Intent != "" || len(in.Rules.Always) > 0 }

// Result is the choice.
type Result struct {
	// Picks is ranked: when time runs short, the last go first.
	Picks   []Pick
	LeftOut []LeftOut
	Notes   []string
	// Nearest suggests endpoints when Intent matched nothing.
	Nearest []endpoint.Endpoint
	// NothingToPick is set when Picks is empty although the change may affect the service, because
	// no endpoint that could show it is known. Such a run is inconclusive, not skipped.
	NothingToPick bool
	// Prefix is where the code mounts a document that does not say so itself. Picks include it, so
	// look them up in Spec.Under(Prefix).
	Prefix string
	// Routes are the traced endpoints that both sides have, picked or not, less those of endpoints.never.
	Routes []endpoint.Endpoint
	// Handlers are those of the writes that no document describes.
	Handlers []Handler
	// Migrates is set when the change holds a database migration.
	Migrates bool

	// asked records what each rule and the intent came to, for Reconcile.
	asked []request
	// unanswered is set by a change that no known endpoint can show.
	unanswered bool
}

// Pick is an endpoint to test.
type Pick struct {
	endpoint.Endpoint
	Reason string
	// New is set when base is known to lack the endpoint.
	New    bool
	InSpec bool
	// Requested is set when endpoints.always names the endpoint without a wildcard.
	Requested bool
	// Broad is set when the only reason for the pick is that the change may reach any endpoint.
	Broad bool
	// Dropped is set when head's document lacks the operation, and the code does not show whether head still serves it.
	Dropped bool
	// Changed is the changed code that the endpoint is known to reach.
	Changed []trace.Span
	// Reached is head's code for the endpoint, as far as it is known: the definitions from the handler to
	// the change, then the handler and what it uses.
	Reached []trace.Span
	// TouchesQuery is set when a changed line that the endpoint reaches holds SQL or a call to an ORM.
	TouchesQuery bool
	// TouchesCall is set when such a line holds a call to another service.
	TouchesCall bool
	// AltersWrites is set when the changed code that it reaches may decide what it writes.
	AltersWrites bool
	// Shares is set when it only shares a table or a service with an endpoint that runs changed code.
	Shares bool
}

// LeftOut is an endpoint that the change reaches and that is not tested.
type LeftOut struct {
	endpoint.Endpoint
	Reason string
}

type chooser struct {
	Input
	result     Result
	base, head *side
	picked     map[endpoint.Endpoint]bool
	removed    map[string]bool
	// broad is Impact.Broad, and the changes that could not be joined to an endpoint.
	broad []trace.Broad
}

// Choose joins what a diff reaches to the documents, and applies the intent and the rules.
func Choose(in Input) Result {
	prefix := mountPrefix(in.Head, in.Impact.Head)
	c := &chooser{
		Input:   in,
		result:  Result{Prefix: prefix, Migrates: in.Impact.Migrates},
		base:    newSide(in.Base.Under(mountPrefix(in.Base, in.Impact.Base)), in.Impact.Base),
		head:    newSide(in.Head.Under(prefix), in.Impact.Head),
		picked:  map[endpoint.Endpoint]bool{},
		removed: map[string]bool{},
		broad:   slices.Clone(in.Impact.Broad),
	}
	c.pickReached()
	markWriters(c.result.Picks)
	reached := slices.Clone(c.result.Picks)
	c.pickChangedOperations()
	c.pickAlways()
	c.pickIntended()
	c.pickSharers(reached)
	if in.All {
		c.pickBroadly(c.available(), "")
	}
	c.pickEverything()
	c.pickUntraced()
	c.dropNever()
	c.result.Routes = slices.DeleteFunc(c.available(), func(e endpoint.Endpoint) bool {
		_, never := c.never(e)
		return never || !c.head.routes(e) || !c.base.routes(e)
	})
	c.result.Handlers = c.handlers()
	c.result.NothingToPick = c.result.unanswered && len(c.result.Picks) == 0
	return c.result
}

func (c *chooser) pickReached() {
	for _, reach := range c.Impact.Reached {
		if reach.Removed {
			for _, e := range c.base.join(reach.Route) {
				c.remove(e)
			}
			continue
		}
		joined := c.head.join(reach.Route)
		for _, e := range joined {
			if isCatchAll(e) {
				c.broad = append(c.broad, trace.Broad{File: reach.File, Why: "mounts " + e.String() + ", which the change reaches"})
			} else {
				c.pickWith(Pick{
					Endpoint: e, Reason: chain(reach.Chain, e), Changed: reach.Changed, Reached: reach.Through,
					AltersWrites: reach.TouchesWrite, TouchesQuery: reach.TouchesQuery, TouchesCall: reach.TouchesCall,
				})
			}
		}
		if len(joined) == 0 && reach.Path == "" {
			why := fmt.Sprintf("handles the operation %s, whose path is in no OpenAPI document", reach.OperationID)
			c.broad = append(c.broad, trace.Broad{File: reach.File, Why: why})
		}
	}
}

func chain(from string, e endpoint.Endpoint) string {
	if from == "" {
		return e.String()
	}
	return from + " → " + e.String()
}

func (c *chooser) pick(e endpoint.Endpoint, reason string) {
	c.pickWith(Pick{Endpoint: e, Reason: reason})
}

// pickWith completes a pick and adds it, unless an earlier reason has.
func (c *chooser) pickWith(p Pick) {
	if c.picked[p.Endpoint] {
		return
	}
	c.picked[p.Endpoint] = true
	_, p.InSpec = c.head.spec.Lookup(p.Endpoint)
	p.New = c.isNew(p.Endpoint)
	for _, span := range c.head.code[p.Key()] {
		if !slices.Contains(p.Reached, span) {
			p.Reached = append(slices.Clip(p.Reached), span)
		}
	}
	c.result.Picks = append(c.result.Picks, p)
}

// isNew asks for evidence, since a new endpoint is not compared with base.
func (c *chooser) isNew(e endpoint.Endpoint) bool {
	if c.base.knows(e) {
		return false
	}
	if c.head.routes(e) && (len(c.base.served) > 0 || c.base.spec.Served()) {
		return true
	}
	// An operation that is added to the document alone describes what base serves as well.
	codeChanged := len(c.Impact.Reached)+len(c.Impact.Broad) > 0 || c.head.spec.Served()
	_, documented := c.head.spec.Lookup(e)
	return documented && c.base.spec != nil && codeChanged
}

func (c *chooser) remove(e endpoint.Endpoint) {
	if c.removed[e.Key()] || c.head.routes(e) || isCatchAll(e) {
		return
	}
	c.removed[e.Key()] = true
	c.result.LeftOut = append(c.result.LeftOut, LeftOut{Endpoint: e, Reason: "the change removes it"})
}

// available lists head's endpoints: the document's, then those that only the code has.
func (c *chooser) available() []endpoint.Endpoint {
	return slices.DeleteFunc(c.head.endpoints(), func(e endpoint.Endpoint) bool { return c.removed[e.Key()] || isCatchAll(e) })
}

func (c *chooser) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.result.Notes, note) {
		c.result.Notes = append(c.result.Notes, note)
	}
}

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func isParameter(segment string) bool { return strings.Contains(segment, "{") }
