// Package report holds the result of a run, and its JSON, Markdown and text forms.
package report

// Version is the version of the report's JSON form.
const Version = 1

// Verdict is the outcome of a run or of one endpoint.
type Verdict string

// The verdicts. An endpoint's is never Skipped or Error.
const (
	Pass         Verdict = "pass"
	Regression   Verdict = "regression"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
	Error        Verdict = "error"
)

// Class is the kind of a regression.
type Class string

// The classes, in the order in which they apply.
const (
	Crash      Class = "crash"
	Throttling Class = "throttling"
	Timeouts   Class = "timeouts"
	Errors     Class = "errors"
	Memory     Class = "memory"
	Growth     Class = "growth"
	Latency    Class = "latency"
	// Scaling means that more rows cost head more work, while base's stays level or rises far less.
	Scaling Class = "scaling"
)

// Report is the result of one run. Its strings are plain text, and may quote the repository or
// the service.
type Report struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	// CausedByHead marks an inconclusive run that head made so, which blocks until it is accepted.
	CausedByHead bool `json:"caused_by_head,omitempty"`
	// Reason says why a run that judged no endpoint was skipped, inconclusive or an error.
	Reason string `json:"reason,omitempty"`
	// Log is the end of the output that goes with Reason or with a crash.
	Log string `json:"log,omitempty"`
	// Endpoints holds those that were measured or could not be exercised, worst first.
	Endpoints []Endpoint `json:"endpoints"`
	// LeftOut holds the endpoints left out on purpose, and those that head removed.
	LeftOut []LeftOut `json:"left_out,omitempty"`
	// Unserved holds the changed files of a run that was skipped because the service uses none of them.
	Unserved []Unserved `json:"unserved,omitempty"`
	// Cause says why head regressed. It quotes the dominant new error in the service's own words,
	// where there is one.
	Cause    string   `json:"cause"`
	Analysis string   `json:"analysis"`
	Notes    []string `json:"notes,omitempty"`
	// Diagnosis is set on a regression. It and the analysis cite the findings by their ids.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
	Findings  []Finding  `json:"findings,omitempty"`
	Sources   []Source   `json:"sources,omitempty"`
	// Docs cites k6's documentation for what the script uses.
	Docs []Citation `json:"docs,omitempty"`
	Fix  *Fix       `json:"fix,omitempty"`

	SeenBefore []Precedent `json:"seen_before,omitempty"`
	Runbooks   []Runbook   `json:"runbooks,omitempty"`
	Drift      []Drift     `json:"drift,omitempty"`
	Accepted   *Acceptance `json:"accepted,omitempty"`

	// Uses holds what the picked endpoints are known to use or, for a sweep, what all do.
	Uses []Uses `json:"uses,omitempty"`
	// Sweep is set when the run is a sweep of the default branch.
	Sweep *Sweep `json:"sweep,omitempty"`

	// SuggestedConfig is set when the repository has no config.
	SuggestedConfig string `json:"suggested_config,omitempty"`
	// NearestOperations is set when the run's sentence matched no operation.
	NearestOperations []string `json:"nearest_operations,omitempty"`

	BaseCommit string  `json:"base_commit,omitempty"`
	HeadCommit string  `json:"head_commit,omitempty"`
	Policy     Policy  `json:"policy"`
	Method     *Method `json:"method,omitempty"`
	// Command repeats the run in a terminal.
	Command string `json:"command,omitempty"`
}

// Endpoint is the result for one endpoint.
type Endpoint struct {
	// Service is set when the repository has several.
	Service string  `json:"service,omitempty"`
	Method  string  `json:"method"`
	Path    string  `json:"path"`
	Verdict Verdict `json:"verdict"`
	Class   Class   `json:"class,omitempty"`
	// Variant is the optional parameters, such as limit=100, of the request that this result is for.
	Variant string `json:"variant,omitempty"`
	// CausedByHead marks an inconclusive endpoint that head made so.
	CausedByHead bool `json:"caused_by_head,omitempty"`
	// Improved marks a pass in which head is clearly faster or fails less.
	Improved bool `json:"improved,omitempty"`
	// New marks an endpoint that base lacks. It is measured alone.
	New bool `json:"new,omitempty"`
	// Users is 1 when the figures are those of a single user, since more would only have queued.
	Users int  `json:"users,omitempty"`
	Base  Side `json:"base"`
	Head  Side `json:"head"`
	// Latency is the relative change in typical latency, and Tail in p95.
	Latency *Change `json:"latency_change,omitempty"`
	Tail    *Change `json:"tail_change,omitempty"`
	// Errors is the difference between the error rates.
	Errors *Change `json:"error_change,omitempty"`
	// Leak is how many bytes head's memory gains on base's with each request, when it keeps growing.
	Leak float64 `json:"leak_bytes_per_request,omitempty"`
	// CrashedAfter is how many requests a head that crashed had served, on all endpoints and in warm-up too.
	CrashedAfter int `json:"crashed_after,omitempty"`
	// Finding is a clause that follows the endpoint's name and gives its deciding number: what
	// regressed, what a pass rules out, or why there is no answer.
	Finding string `json:"finding"`
	// Obstacle is a few words, such as "too noisy" or "answered 404", that inconclusive endpoints are grouped by.
	Obstacle string `json:"obstacle,omitempty"`
	// Curl is a shell command that repeats a regressed request. It holds no credentials.
	Curl string `json:"curl,omitempty"`
	// MeasuredOn is the data that the endpoint used, such as "50,000 tickets".
	MeasuredOn string `json:"measured_on,omitempty"`
	// Replies is set when the sides answer the same request differently.
	Replies *Replies `json:"replies,omitempty"`
	// Reason says why the endpoint was picked.
	Reason string `json:"reason,omitempty"`
	// Remedy holds config lines that would let an endpoint that was not exercised be tested.
	Remedy string `json:"remedy,omitempty"`
}

// Replies holds what each side answered to one request, short and redacted.
type Replies struct {
	Base string `json:"base"`
	Head string `json:"head"`
}

// Side is what one side did on one endpoint. Latencies are of successful requests only.
type Side struct {
	Requests int `json:"requests"`
	// ErrorRate is the share, from 0 to 1, of requests that got no success status.
	ErrorRate float64 `json:"error_rate"`
	P50       float64 `json:"p50_ms"`
	P95       float64 `json:"p95_ms"`
}

// Change is an estimate with its interval, as fractions: 0.12 is 12% more on head.
type Change struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// LeftOut is an endpoint that was not tested and does not change the verdict.
type LeftOut struct {
	Service string `json:"service,omitempty"`
	Method  string `json:"method"`
	Path    string `json:"path"`
	Reason  string `json:"reason"`
}

// Unserved is the changed files that cannot affect the service, all for one reason.
type Unserved struct {
	// Why is a sentence about the files.
	Why   string   `json:"why"`
	Files []string `json:"files"`
	// More counts those that Files leaves out.
	More int `json:"more,omitempty"`
}

// Policy holds the settings that decide how the verdict is published.
type Policy struct {
	// Gate is false when what would fail the check is only reported.
	Gate bool `json:"gate"`
	// Strict makes an inconclusive run fail the check.
	Strict bool `json:"strict"`
	// CommentOnChanges holds the comment back until something regresses or improves.
	CommentOnChanges bool `json:"comment_on_changes"`
	// FixesOff is set when no fix is tried unless one is asked for.
	FixesOff bool `json:"fixes_off,omitempty"`
}

// Method records how the endpoints were measured.
type Method struct {
	Users int `json:"users"`
	// Rate is the requests a second of an open loop, and zero for a closed one.
	Rate float64 `json:"rate,omitempty"`
	// Pairs counts the pairs of rounds, each one round of base and one of head.
	Pairs         int     `json:"pairs"`
	WarmupSeconds float64 `json:"warmup_seconds"`
	// LoadSeconds is the time under load, warm-up included.
	LoadSeconds float64 `json:"load_seconds"`
	// SetupSeconds is the time spent building and starting the sides.
	SetupSeconds float64 `json:"setup_seconds"`
	// RestartSeconds is the time spent starting them again.
	RestartSeconds float64 `json:"restart_seconds,omitempty"`
	// DiagnosisSeconds is the time spent gathering evidence and finding the cause, without that of
	// telemetry sources and models.
	DiagnosisSeconds float64 `json:"diagnosis_seconds,omitempty"`
	// Pooled counts the requests, far from the change, that passed on a wider bound of their own
	// because together they show no slowdown above PooledBound.
	Pooled      int     `json:"pooled,omitempty"`
	PooledBound float64 `json:"pooled_bound,omitempty"`
	// Restarted is true when both sides were restarted to confirm a small slowdown.
	Restarted bool   `json:"restarted,omitempty"`
	Seed      uint32 `json:"seed"`
	K6        string `json:"k6"`
}
