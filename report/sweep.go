package report

import (
	"time"

	"github.com/loadgate/loadgate/internal/text/format"
)

// Uses is what one endpoint is known to use.
type Uses struct {
	Service string `json:"service,omitempty"`
	Method  string `json:"method"`
	Path    string `json:"path"`
	// Reads and Writes are tables, Needs the config's needs, and Calls services that the run does not start.
	Reads  []string `json:"reads,omitempty"`
	Writes []string `json:"writes,omitempty"`
	Needs  []string `json:"needs,omitempty"`
	Calls  []string `json:"calls,omitempty"`
}

// Name is the endpoint's, after its service's where the repository has several.
func (u Uses) Name() string {
	return LeftOut{Service: u.Service, Method: u.Method, Path: u.Path}.name()
}

// Sweep is what a sweep of the default branch adds to its report, whose base is the commit of a week ago.
type Sweep struct {
	// Mapped counts the endpoints that were watched at work, and Unmapped holds those that could not be.
	Mapped   int       `json:"mapped"`
	Unmapped []LeftOut `json:"unmapped,omitempty"`
	// Complete is false when a service could not be watched throughout. Such a sweep retires nothing.
	Complete bool `json:"complete"`
	// Retired holds the uses that this was the third complete sweep to miss.
	Retired []Uses `json:"retired,omitempty"`
	// Since is when base was committed.
	Since time.Time `json:"since,omitzero"`
	// Merged holds what the branch has gained since base, newest first. MoreMerged counts those left out.
	Merged     []Merge `json:"merged,omitempty"`
	MoreMerged int     `json:"more_merged,omitempty"`
}

// Merge is a commit of the default branch.
type Merge struct {
	// PullRequest is zero when the commit's message names none.
	PullRequest int    `json:"pull_request,omitempty"`
	Commit      string `json:"commit"`
	Title       string `json:"title"`
}

// Summary says in a sentence or two what was mapped and what was compared.
func (s Sweep) Summary() string {
	summary := "The sweep mapped " + format.Count(s.Mapped, "endpoint")
	if len(s.Unmapped) > 0 {
		summary += ", and could not map " + format.Thousands(len(s.Unmapped))
	}
	if summary += "."; !s.Complete {
		summary += " It was incomplete, so it retired nothing."
	}
	if len(s.Merged) > 0 {
		summary += " Base is the commit of " + s.Since.UTC().Format("2 January 2006") + ", " + format.Count(len(s.Merged)+s.MoreMerged, "change") + " ago."
	}
	return summary
}
