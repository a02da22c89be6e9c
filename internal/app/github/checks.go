package github

import (
	"cmp"
	"context"

	gh "github.com/google/go-github/v62/github"
)

// checkName is what branch protection rules require.
const checkName = "loadgate"

// Check is what a check run shows.
type Check struct {
	// Name is empty for the check that gates a pull request.
	Name   string
	RunID  string
	Head   string
	Status string
	// Conclusion is set when Status is "completed".
	Conclusion string
	Title      string
	Summary    string
	DetailsURL string
	// Annotation may be nil. GitHub adds it to those that the check has.
	Annotation *Annotation
}

// Annotation marks a line of head.
type Annotation struct {
	File string
	Line int
	// Level is notice, warning or failure.
	Level, Title, Message string
}

func (c Check) output() *gh.CheckRunOutput {
	output := &gh.CheckRunOutput{Title: &c.Title, Summary: &c.Summary}
	if a := c.Annotation; a != nil {
		output.Annotations = []*gh.CheckRunAnnotation{{
			Path: &a.File, StartLine: &a.Line, EndLine: &a.Line, AnnotationLevel: &a.Level, Title: &a.Title, Message: &a.Message,
		}}
	}
	return output
}

// CreateCheck creates a check run. After an error it may exist all the same.
func (r *Repository) CreateCheck(ctx context.Context, c Check) (id int64, err error) {
	err = r.call("creating the check run", func(client *gh.Client) error {
		run, _, err := client.Checks.CreateCheckRun(ctx, r.owner, r.name, gh.CreateCheckRunOptions{
			Name: cmp.Or(c.Name, checkName), HeadSHA: c.Head, ExternalID: &c.RunID, Status: &c.Status,
			Conclusion: unlessEmpty(c.Conclusion), DetailsURL: unlessEmpty(c.DetailsURL), Output: c.output(),
		})
		id = run.GetID()
		return err
	})
	return id, err
}

// UpdateCheck changes a check run.
func (r *Repository) UpdateCheck(ctx context.Context, id int64, c Check) error {
	return r.call("updating the check run", func(client *gh.Client) error {
		_, _, err := client.Checks.UpdateCheckRun(ctx, r.owner, r.name, id, gh.UpdateCheckRunOptions{
			Name: cmp.Or(c.Name, checkName), Status: &c.Status,
			Conclusion: unlessEmpty(c.Conclusion), DetailsURL: unlessEmpty(c.DetailsURL), Output: c.output(),
		})
		return err
	})
}

// FindCheck returns the check run that was created for a run, or zero.
func (r *Repository) FindCheck(ctx context.Context, head, runID string) (id int64, err error) {
	options := &gh.ListCheckRunsOptions{
		Filter: new("all"), AppID: &r.app.id,
		ListOptions: gh.ListOptions{PerPage: pageSize, Page: 1},
	}
	for err == nil && id == 0 && options.Page != 0 {
		err = r.call("listing the check runs", func(client *gh.Client) error {
			page, response, err := client.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, head, options)
			if err != nil {
				return err
			}
			options.Page = response.NextPage
			for _, run := range page.CheckRuns {
				if run.GetExternalID() == runID {
					id = run.GetID()
				}
			}
			return nil
		})
	}
	return id, err
}

func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
