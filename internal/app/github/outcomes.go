package github

import (
	"context"

	gh "github.com/google/go-github/v62/github"
)

// Outcome is where one check of a commit stands, whoever runs it.
type Outcome struct {
	Name string
	// Conclusion is GitHub's word, such as success or timed_out. It is empty until the check has ended.
	Conclusion string
}

// CheckOutcomes returns the newest check run of each name.
func (r *Repository) CheckOutcomes(ctx context.Context, commit string) (outcomes []Outcome, err error) {
	options := &gh.ListCheckRunsOptions{ListOptions: gh.ListOptions{PerPage: pageSize, Page: 1}}
	for err == nil && options.Page != 0 {
		err = r.call("listing the check runs", func(client *gh.Client) error {
			page, response, err := client.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, commit, options)
			if err != nil {
				return err
			}
			options.Page = response.NextPage
			for _, run := range page.CheckRuns {
				outcomes = append(outcomes, Outcome{run.GetName(), run.GetConclusion()})
			}
			return nil
		})
	}
	return outcomes, err
}

// StatusOutcomes returns the commit statuses, through which CI systems such as Jenkins report. Reading
// them is an optional permission, so the error may be NotOffered.
func (r *Repository) StatusOutcomes(ctx context.Context, commit string) (outcomes []Outcome, err error) {
	options := &gh.ListOptions{PerPage: pageSize, Page: 1}
	for err == nil && options.Page != 0 {
		err = r.call("listing the commit statuses", func(client *gh.Client) error {
			page, response, err := client.Repositories.GetCombinedStatus(ctx, r.owner, r.name, commit, options)
			if err != nil {
				return err
			}
			options.Page = response.NextPage
			for _, status := range page.Statuses {
				outcome := Outcome{Name: status.GetContext()}
				if status.GetState() != "pending" {
					outcome.Conclusion = status.GetState()
				}
				outcomes = append(outcomes, outcome)
			}
			return nil
		})
	}
	return outcomes, err
}
