package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/apptest"
	"github.com/loadgate/loadgate/internal/app/githubtest"
)

const (
	branch       = "count-quotes"
	slowEndpoint = "GET /api/quotes"
)

type story struct {
	github  *githubtest.GitHub
	webhook string
}

func (s story) tell(ctx context.Context) error {
	files, err := apptest.Files()
	if err != nil {
		return err
	}
	if _, err := s.github.Commit("main", "Add the orders service", files); err != nil {
		return err
	}

	head, err := s.commit("1. A pull request counts shipping quotes, under a lock that it holds too long:", apptest.Lock())
	if err != nil {
		return err
	}
	number, opened, err := s.github.Open(githubtest.Pull{Branch: branch})
	if err != nil {
		return err
	}
	if err := s.expect(ctx, opened, number, head, "failure"); err != nil {
		return err
	}

	if head, err = s.commit("2. A second commit releases the lock before the slow call:", apptest.Fix()); err != nil {
		return err
	}
	pushed, err := s.github.Synchronize(number)
	if err != nil {
		return err
	}
	if err := s.expect(ctx, pushed, number, head, "success"); err != nil {
		return err
	}
	fmt.Println("\nThe check failed on the regression, and turned green on the fix.")
	return nil
}

func (s story) commit(narration string, files map[string]string) (sha string, err error) {
	_, function, _ := strings.Cut(files["shipping.go"], "func ")
	fmt.Printf("\n%s\n\n%s\n\n", narration, indent("func "+function, "    "))
	return s.github.Commit(branch, "Count quotes by country", files)
}

// expect delivers the event, shows what comes of it, and fails unless that is what was promised.
func (s story) expect(ctx context.Context, event githubtest.Event, number int, head, conclusion string) error {
	if err := s.github.Deliver(ctx, s.webhook, event); err != nil {
		return err
	}
	check, err := s.follow(ctx, head)
	if err != nil {
		return err
	}
	comments := s.github.Comments(number)
	if len(comments) != 1 {
		return fmt.Errorf("the pull request has %d comments instead of one", len(comments))
	}
	body := comments[0].Body
	fmt.Printf("\n  The comment by %s:\n\n%s\n", comments[0].Author, indent(asDisplayed(body), "  │ "))
	switch {
	case check.Conclusion != conclusion:
		return fmt.Errorf("the check concluded %s instead of %s", check.Conclusion, conclusion)
	case !strings.Contains(body, slowEndpoint) || !strings.Contains(body, head[:7]):
		return fmt.Errorf("the comment does not name %s and commit %s", slowEndpoint, head[:7])
	}
	return nil
}

// follow prints each state of the commit's check until it concludes.
func (s story) follow(ctx context.Context, head string) (githubtest.Check, error) {
	start, shown := time.Now(), ""
	for {
		for _, check := range s.github.Checks() {
			// The title gives the verdict before the check concludes.
			if check.Head != head || check.Output.Title == shown && check.Conclusion == "" {
				continue
			}
			shown = check.Output.Title
			state := check.Status
			if check.Conclusion != "" {
				state = strings.ToUpper(check.Conclusion)
			}
			fmt.Printf("  %3.0f s  check %-11s  %s\n", time.Since(start).Seconds(), state, shown)
			if check.Conclusion != "" {
				return check, nil
			}
		}
		select {
		case <-ctx.Done():
			return githubtest.Check{}, fmt.Errorf("waiting for the check: %w", ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

var (
	folded = regexp.MustCompile(`(?s)<details><summary>(.*?)</summary>.*?</details>`)
	hidden = regexp.MustCompile(`<!--.*?-->|</?sub>`)
)

// asDisplayed closes the comment's folds and drops its markup, as a browser would.
func asDisplayed(markdown string) string {
	return hidden.ReplaceAllString(folded.ReplaceAllString(markdown, "▸ $1"), "")
}

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+prefix)
}
