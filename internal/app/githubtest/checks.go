package githubtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"
)

const maxSummaryBytes = 65_535

// Check is a check run.
type Check struct {
	ID         int64  `json:"-"`
	Name       string `json:"name"`
	Head       string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	DetailsURL string `json:"details_url"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	Output     Output `json:"output"`
}

// Output is what a check run shows.
type Output struct {
	Title   string `json:"title"`
	Summary string `json:"summary"`
	// Annotations holds all that were ever sent.
	Annotations []Annotation `json:"annotations"`
}

// Annotation marks lines of a file.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     string `json:"annotation_level"`
	Message   string `json:"message"`
}

func (a Annotation) invalid() bool {
	return a.Path == "" || a.StartLine < 1 || a.EndLine < a.StartLine || a.Message == "" || !slices.Contains([]string{"notice", "warning", "failure"}, a.Level)
}

// Checks returns every check run, oldest first.
func (g *GitHub) Checks() []Check {
	g.mu.Lock()
	defer g.mu.Unlock()
	checks := make([]Check, len(g.checks))
	for i, c := range g.checks {
		checks[i] = *c
	}
	return checks
}

// Rerun clicks a check's Re-run button. As for a fork, the event names no pull request.
func (g *GitHub) Rerun(c Check) Event {
	return g.event("check_run", "rerequested", Writer, object{"check_run": c.json()})
}

// RerunAll clicks the Re-run button of a commit's whole suite.
func (g *GitHub) RerunAll(head string) Event {
	return g.event("check_suite", "rerequested", Writer, object{"check_suite": object{"head_sha": head, "pull_requests": []object{}}})
}

func (c Check) json() object {
	run := object{"id": c.ID, "name": c.Name, "head_sha": c.Head, "external_id": c.ExternalID, "status": c.Status, "pull_requests": []object{}}
	if c.Conclusion != "" {
		run["conclusion"] = c.Conclusion
	}
	return run
}

// apply reads the request over the check, and returns what GitHub would find wrong.
func (c *Check) apply(r *http.Request) (problem string) {
	earlier := c.Output.Annotations
	c.Output.Annotations = nil
	if json.NewDecoder(r.Body).Decode(c) != nil {
		return "Problems parsing JSON"
	}
	c.Output.Annotations = slices.Concat(earlier, c.Output.Annotations)
	c.Status = cmp.Or(c.Status, "queued")
	if c.Conclusion != "" {
		c.Status = "completed"
	}
	conclusions := []string{"success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"}
	switch {
	case c.Name == "":
		return "name is missing"
	case !slices.Contains([]string{"queued", "in_progress", "completed"}, c.Status):
		return "status is not one that an App may set"
	case c.Status == "completed" && !slices.Contains(conclusions, c.Conclusion):
		return "a completed run needs a conclusion"
	case (c.Output.Title == "") != (c.Output.Summary == ""):
		return "output needs a title and a summary"
	case slices.ContainsFunc(c.Output.Annotations, Annotation.invalid):
		return "an annotation needs a path, lines, a level and a message"
	case len(c.Output.Summary) > maxSummaryBytes:
		return "summary exceeds a maximum bytesize of 65535"
	}
	return ""
}

func (g *GitHub) createCheck(r *http.Request) answer {
	c := &Check{ID: g.nextID()}
	if problem := c.apply(r); problem != "" {
		return refuse(http.StatusUnprocessableEntity, problem)
	}
	if !g.hasCommit(c.Head) {
		return refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+c.Head)
	}
	g.checks = append(g.checks, c)
	return answer{status: http.StatusCreated, body: c.json()}
}

func (g *GitHub) updateCheck(r *http.Request) answer {
	i := slices.IndexFunc(g.checks, func(c *Check) bool { return c.ID == numberIn(r, "id") })
	if i < 0 {
		return notFound
	}
	updated := *g.checks[i]
	if problem := updated.apply(r); problem != "" {
		return refuse(http.StatusUnprocessableEntity, problem)
	}
	*g.checks[i] = updated
	return answer{status: http.StatusOK, body: updated.json()}
}

func (g *GitHub) listChecks(r *http.Request) answer {
	query := r.URL.Query()
	var items []object
	seen := map[string]bool{}
	for _, c := range slices.Backward(g.checks) {
		matches := c.Head == chi.URLParam(r, "sha") && c.Name == cmp.Or(query.Get("check_name"), c.Name)
		if matches && (query.Get("filter") == "all" || !seen[c.Name]) {
			items, seen[c.Name] = append(items, c.json()), true
		}
	}
	a := page(r, items)
	a.body = object{"total_count": len(items), "check_runs": a.body}
	return a
}
