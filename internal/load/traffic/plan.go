// Package traffic turns an OpenAPI spec into k6 traffic that reaches a service's logic, tries it
// against both sides, and repairs what it can.
package traffic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/load/traffic/source"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/recorded"
)

const (
	defaultTimeout = 10 * time.Second
	// absent is the recipe of an operation on a side that lacks it.
	absent = -1
	// maxPlanSize bounds the recipes' JSON, which each of k6's users holds a copy of.
	maxPlanSize = 32 << 20
)

// Input is what a plan is made from.
type Input struct {
	Picks []Pick
	// Base and Head may each be nil.
	Base, Head *openapi.Spec
	// Policy has its ${NAME} references unexpanded.
	Policy config.Policy
	// Allow says which methods may be sent, in set-up requests too. Nil allows all.
	Allow func(method string) bool
	// Functions is the text of Policy.Script.
	Functions string
	// Creators asks for Plan.Creators. Set it only where the run made the databases.
	Creators bool
	// Offline says that the service can reach nothing but what the run started, so that fetching a URL
	// or sending mail does no harm.
	Offline bool
	// Routes are the endpoints that both sides' code serves, picked or not. They stand in for a missing spec.
	Routes []endpoint.Endpoint
	// Bodies are read from the handlers that no spec describes, by Endpoint.Key.
	Bodies map[string]source.Body
	// Recorded is the traffic that the config names.
	Recorded []recorded.Request
}

// Pick is an endpoint to test.
type Pick struct {
	endpoint.Endpoint
	// New is set when base lacks the endpoint.
	New bool
	// Requested is set when the config names the endpoint exactly.
	Requested bool
	// Neighbour is for Operation.Neighbour.
	Neighbour bool
	// Broad is set when the change is not known to reach its code. It then gets no variant but the largest page.
	Broad bool
	// Code says which variants to plan.
	Code request.Code
}

// Plan is all that the k6 runtime needs to know. It holds no secret, and round-trips through JSON.
type Plan struct {
	Operations []Operation `json:"operations"`
	// Creators make a row of each resource, parents first. They are validated, but never judged.
	Creators []Operation `json:"creators,omitempty"`
	// Variants wait here until a validation finds that base takes them, and then join Operations.
	Variants  []Operation       `json:"variants,omitempty"`
	LeftOut   []LeftOut         `json:"leftOut,omitempty"`
	Recipes   []*request.Recipe `json:"recipes"`
	Base      Book              `json:"base"`
	Head      Book              `json:"head"`
	Functions string            `json:"functions,omitempty"`
	// TimeoutMS is how long a set-up or validation request may wait.
	TimeoutMS int64 `json:"timeoutMs"`
	// Repairs counts the validations whose repairs were taken.
	Repairs int `json:"repairs"`
	// AuthRemedy is the `auth:` section that would answer a 401.
	AuthRemedy string `json:"authRemedy,omitempty"`
}

// Operation is one way to call an endpoint under test.
type Operation struct {
	endpoint.Endpoint
	// Variant is what sets it apart from the endpoint's ordinary request, such as "limit=100".
	Variant string `json:"variant,omitempty"`
	// New is set when only head has the endpoint.
	New bool `json:"new,omitempty"`
	// Neighbour is set when it is only loaded beside the others, to see whether they hold it up.
	Neighbour bool `json:"neighbour,omitempty"`
	// Broad is set when the change is not known to reach it, so that validation does not wait long for it.
	Broad bool `json:"broad,omitempty"`
	// Retried is set once it has failed and been reopened. Searched is set when it has failed then too,
	// so that it gets a try but no further search for repairs.
	Retried  bool `json:"retried,omitempty"`
	Searched bool `json:"searched,omitempty"`
	// HeadOnly is set when both sides have the endpoint, and it works on head but never succeeded on base.
	HeadOnly bool `json:"headOnly,omitempty"`
	// Problem is set when the operation cannot be exercised.
	Problem *Problem `json:"problem,omitempty"`
	// Proven is set when a validation found nothing to repair, so that the next can pass it over.
	Proven bool `json:"proven,omitempty"`
	// Sound is set when its requests worked on every side that has it.
	Sound bool `json:"sound,omitempty"`
	// Base and Head index Plan.Recipes, and are equal where both sides get the same request.
	Base int `json:"base"`
	Head int `json:"head"`
}

// Problem says why an operation cannot be exercised.
type Problem struct {
	// Status is zero when no answer came, or no request could be made.
	Status int `json:"status"`
	// Message is a clause: what happened, with the service's words.
	Message string `json:"message"`
	// Remedy is the lines of config that would mend it.
	Remedy string `json:"remedy"`
	// Refused is the request, the operation's own or one of its set-up, that other values might mend.
	Refused string `json:"refused,omitempty"`
	// OnBase is set when it cannot be exercised on base either, so that the change is not to blame.
	OnBase bool `json:"onBase,omitempty"`
	// CausedByHead is set when base has the endpoint, and head alone keeps it from being measured.
	CausedByHead bool `json:"causedByHead,omitempty"`
	// Stream is set when its reply ends on neither side.
	Stream bool `json:"stream,omitempty"`
	// Final is set when more data would not help, so that Reopen passes it over.
	Final bool `json:"final,omitempty"`
}

// LeftOut is a pick that is not sent, on purpose.
type LeftOut struct {
	endpoint.Endpoint
	// Hazard is what sending it would do. Reason adds how to have it sent all the same.
	Hazard string `json:"hazard"`
	Reason string `json:"reason"`
}

// Book is what differs between the sides. Its maps are keyed by endpoint.
type Book struct {
	Recipes  map[string]int              `json:"recipes"`
	Security map[string][]request.Scheme `json:"security"`
	// Login and WhoAmI are keys of Recipes.
	Login  string `json:"login,omitempty"`
	WhoAmI string `json:"whoAmI,omitempty"`
	// TokenPath is where the spec says that OAuth2 tokens come from.
	TokenPath string `json:"tokenPath,omitempty"`
	// TokenStyle counts through the ways to send a token that the spec does not describe.
	TokenStyle int `json:"tokenStyle"`
	// Refused lists the recipes that got 401 or 403 with a new token, and are not worth many logins.
	Refused []string `json:"refused,omitempty"`
	// Created names the rows that validation added. Reads pass them over for seeded ones.
	Created []string `json:"created,omitempty"`
	// Stalling indexes the recipes after whose request the side stopped answering, or whose reply never ends.
	Stalling []int `json:"stalling,omitempty"`
}

// New plans the requests of the picks, in their order.
func New(ctx context.Context, in Input) (*Plan, error) {
	p := newPlanner(in)
	for _, pick := range in.Picks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if name := in.Policy.RequestFor(pick.Endpoint).Function; name != "" && in.Functions == "" {
			return nil, fmt.Errorf("requests: %s names the function %s, but there is no script to hold it; set `script:` to a file that exports it", pick, name)
		}
		if p.add(pick); p.size > maxPlanSize {
			return nil, fmt.Errorf("%s: the requests up to this one hold more than %d MiB of values; simplify its schema, or leave it out under endpoints.never", pick, maxPlanSize>>20)
		}
	}
	if err := p.addCreators(ctx); err != nil {
		return nil, err
	}
	if login := in.Policy.Auth.Login; login != nil {
		if login.Request.Path == "" {
			return nil, errors.New("auth.login needs a request, such as `request: POST /login`")
		}
		p.addLogin(login.Request)
	}
	p.addWhoAmI()
	return p.plan, nil
}

// toValidate lists all that validation tries, in the order of Validation.Operations.
func (p *Plan) toValidate() []*Operation {
	var all []*Operation
	for _, group := range [][]Operation{p.Operations, p.Creators, p.Variants} {
		for i := range group {
			all = append(all, &group[i])
		}
	}
	return all
}

func (p *Plan) clone() *Plan {
	copied := new(Plan)
	if err := json.Unmarshal(mustJSON(*p), copied); err != nil {
		panic(err) // A plan round-trips.
	}
	return copied
}
