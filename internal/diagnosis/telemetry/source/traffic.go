package source

import (
	"cmp"
	"time"
)

// The sides of a reading. Both stands for requests that the source cannot assign to one.
const (
	Base = "base"
	Head = "head"
	Both = "both"
)

// MostErrors is how many messages are asked for, for each side.
const MostErrors = 10

// Traffic is a source's own count of the test's requests.
type Traffic struct {
	// Sides has Base and Head, or Both alone. A side with no requests may be absent.
	Sides map[string]*SideTraffic
	// Sampled means that the counts are of a part of the requests, and cannot be checked.
	Sampled bool
}

// SideTraffic is the four views of one side's requests.
type SideTraffic struct {
	Total Tally
	// Endpoints is by the endpoint's String.
	Endpoints map[string]Tally
	// Timeline is in order of time.
	Timeline []Point
	// Errors counts the commonest messages of the requests that failed.
	Errors map[string]int
	// ErrorsAmong is how many failed requests Errors was counted in, when that was not all of them.
	ErrorsAmong int
}

// Tally sums up some requests.
type Tally struct {
	Requests     int `json:"requests"`
	ServerErrors int `json:"server_errors,omitempty"`
	ClientErrors int `json:"client_errors,omitempty"`
	// P95 is in milliseconds, and zero when unknown.
	P95 float64 `json:"p95_ms,omitempty"`
}

// Point is the requests of the interval that starts at Time.
type Point struct {
	Time time.Time
	Tally
}

// Side returns one side's traffic, adding it if need be.
func (t *Traffic) Side(name string) *SideTraffic {
	if t.Sides == nil {
		t.Sides = map[string]*SideTraffic{}
	}
	if t.Sides[name] == nil {
		t.Sides[name] = &SideTraffic{Endpoints: map[string]Tally{}, Errors: map[string]int{}}
	}
	return t.Sides[name]
}

// Of is Side without adding.
func (t *Traffic) Of(name string) *SideTraffic { return cmp.Or(t.Sides[name], &SideTraffic{}) }

// Pooled reports whether the source could not tell base from head.
func (t *Traffic) Pooled() bool { return t.Sides[Both] != nil }

// Total adds up the sides' counts.
func (t *Traffic) Total() Tally {
	var sum Tally
	for _, side := range t.Sides {
		sum = sum.Plus(side.Total)
	}
	return sum
}

// Plus adds the other's counts. Percentiles cannot be added, so P95 stays.
func (t Tally) Plus(other Tally) Tally {
	return Tally{t.Requests + other.Requests, t.ServerErrors + other.ServerErrors, t.ClientErrors + other.ClientErrors, t.P95}
}

// Add counts requests that were answered with the status.
func (t *Tally) Add(status, requests int) {
	t.Requests += requests
	switch {
	case status >= 500:
		t.ServerErrors += requests
	case status >= 400:
		t.ClientErrors += requests
	}
}
