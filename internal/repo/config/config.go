// Package config reads and validates .loadgate.yml.
package config

import (
	"encoding/json"
	"time"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// FileName is the config's name, at the repository's root.
const FileName = ".loadgate.yml"

// Config is a validated config with every default filled in. ${NAME} references are still
// unexpanded. Exactly one of Services and Target is set.
type Config struct {
	// Services has one unnamed entry for `service:`, or one entry per name under `services:`.
	Services []Service
	Target   *Target
	Policy
	// Warnings are things that are valid, but probably not meant.
	Warnings []string
}

// Policy is everything that is read from the target branch, so that a pull request cannot relax
// its own gate.
type Policy struct {
	Auth      Auth
	Endpoints Endpoints
	Requests  []Request
	// Script is the repository's file of k6 functions that Request.Function names.
	Script string
	// Traffic names the repository's files of recorded requests. A name may hold wildcards.
	Traffic    []string
	Skip       Skip
	Data       Data
	Load       Load
	Thresholds Thresholds
	Gate       bool
	Strict     bool
	// CommentOnChanges is `comment: changes`.
	CommentOnChanges bool
	// Fix is `fix: true`, which also has a model's patch tried. FixesOff is `fix: false`, which has no fix tried.
	Fix, FixesOff bool
	// Runbooks is the repository's folder of runbooks. Empty: look for it.
	Runbooks  string
	Telemetry Telemetry
}

// Service says how to build and start one side.
type Service struct {
	Name string
	// Dir is the service's folder, relative to the repository's root. Empty is the root.
	Dir string
	// OpenAPI is a file relative to Dir, or a route when it starts with a slash. Empty: look for it.
	OpenAPI      string
	Build        string
	Start        string
	Ready        string
	Seed         string
	Test         string
	Env          map[string]string
	Postgres     bool
	MySQL        bool
	Needs        []Need
	BuildTimeout time.Duration
	ReadyTimeout time.Duration
	// Auth replaces the policy's for this service.
	Auth *Auth
}

// Need is another program that the service talks to.
type Need struct {
	Name    string
	Command string
}

// Target names sides that are already deployed.
type Target struct {
	Base    string
	Head    string
	OpenAPI string
	Ready   string
	// Methods may be sent beside GET, HEAD and OPTIONS.
	Methods []string
	// Environment is the deployment environment whose status says that head is up. Empty: any.
	Environment string
	// Wait is how long head may take to be deployed.
	Wait time.Duration
}

// Auth holds the credentials that requests carry.
type Auth struct {
	Headers map[string]string
	Cookies map[string]string
	Basic   *Basic
	Bearer  string
	// APIKey is sent wherever the spec's apiKey scheme says.
	APIKey string
	OAuth2 *OAuth2
	Login  *Login
	SignUp *SignUp `json:",omitempty"`
}

// SignUp is a request that makes the login's user on a side that loadgate started.
type SignUp struct {
	Request endpoint.Endpoint
	Body    json.RawMessage `json:",omitempty"`
}

// Basic is a user name and a password for HTTP basic authentication.
type Basic struct {
	Username string
	Password string
}

// OAuth2 is a client-credentials grant.
type OAuth2 struct {
	// TokenURL is a path on the service or a whole URL. Empty: the spec's.
	TokenURL     string
	ClientID     string
	ClientSecret string
	Scopes       []string
}

// Login is a request whose reply holds a token or sets a session cookie.
type Login struct {
	Request endpoint.Endpoint
	Body    json.RawMessage `json:",omitempty"`
	Basic   *Basic
	// Token is the dotted path of the token in the reply. Empty: look for it.
	Token string
}

// Endpoints adds to and takes from what the diff picks.
type Endpoints struct {
	Always []endpoint.Pattern
	Never  []endpoint.Pattern
}

// Request is one entry of `requests:`, which applies to the endpoints that Match covers.
type Request struct {
	Match endpoint.Pattern
	// Params holds path and query values by name.
	Params  map[string]json.RawMessage
	Headers map[string]string
	// Body is merged over the generated body.
	Body json.RawMessage `json:",omitempty"`
	// Function names an export of Policy.Script that sends the request instead.
	Function string
	// Weight is the endpoint's share of the measuring time. Zero: not set, which counts as 1.
	Weight float64
	Budget Budget
}

// Budget holds absolute limits on head's latency. Zero: no limit.
type Budget struct {
	P50 time.Duration
	P95 time.Duration
}

// Skip lists the pull requests that are not tested.
type Skip struct {
	Paths  []string
	Labels []string
	Drafts bool
}

// Data says how loadgate fills the databases that it made for a run.
type Data struct {
	Fill bool
	// Rows is about how many rows a side gets, over all its tables.
	Rows int
}

// Load shapes the traffic.
type Load struct {
	VUs         int
	MaxDuration time.Duration
	// MaxDurationSet is false when MaxDuration is only the default, which grows with the number of endpoints.
	MaxDurationSet bool
	// Rate is requests a second for an open loop. Zero: a closed loop.
	Rate float64
	// Timeout is how long a request may wait for its answer.
	Timeout time.Duration
	// MaxWarmup caps the wait for base to become steady.
	MaxWarmup time.Duration
}

// Thresholds are the smallest changes that fail. The ratios are fractions: 0.05 is 5%.
type Thresholds struct {
	Latency float64
	Tail    float64
	Floor   time.Duration
	Errors  float64
	Memory  float64
}
