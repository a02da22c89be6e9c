package git

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Landing is a commit that a branch's tip once stood on.
type Landing struct {
	Commit string
	At     time.Time
	// PullRequest is zero unless the message is one that GitHub writes for a merge or a squash.
	PullRequest int
	Title       string
}

// TipAt returns the commit that head's branch stood on at that time. For a younger branch, it is the
// first commit that has the file or, when none has, the first of all.
func (r *Repo) TipAt(ctx context.Context, head string, at time.Time, file string) (string, error) {
	for _, options := range [][]string{
		{"--max-count=1", "--min-age=" + strconv.FormatInt(at.Unix(), 10), "--end-of-options", head, "--"},
		{"--reverse", "--end-of-options", head, "--", file},
		{"--max-parents=0", "--end-of-options", head, "--"},
	} {
		out, err := r.run(ctx, append([]string{"rev-list", "--first-parent"}, options...)...)
		if err != nil {
			return "", fmt.Errorf("read the history of %s: %w", head, err)
		}
		if first, _, _ := strings.Cut(out, "\n"); first != "" {
			return first, nil
		}
	}
	return head, nil
}

var (
	mergeSubject  = regexp.MustCompile(`^Merge pull request #(\d{1,9}) from `)
	squashSubject = regexp.MustCompile(`^(.*) \(#(\d{1,9})\)$`)
)

// Landings lists the commits that head's branch has stood on since base, newest first, and then base.
func (r *Repo) Landings(ctx context.Context, base, head string) (since []Landing, start Landing, err error) {
	since, err = r.landings(ctx, "--end-of-options", head, "^"+base)
	if err != nil {
		return nil, start, err
	}
	starts, err := r.landings(ctx, "--max-count=1", "--end-of-options", base)
	if len(starts) > 0 {
		start = starts[0]
	}
	return since, start, err
}

func (r *Repo) landings(ctx context.Context, revisions ...string) ([]Landing, error) {
	args := append([]string{"rev-list", "--first-parent", "--format=%ct%x00%s%x00%b%x00"}, revisions...)
	out, err := r.run(ctx, append(args, "--")...)
	if err != nil {
		return nil, fmt.Errorf("list the branch's commits: %w", err)
	}
	var all []Landing
	for fields := strings.Split(out, "\x00"); len(fields) > 3; fields = fields[3:] {
		l := Landing{Title: fields[1]}
		var seconds int64
		if _, err := fmt.Sscanf(strings.TrimSpace(fields[0]), "commit %s\n%d", &l.Commit, &seconds); err != nil {
			return nil, fmt.Errorf("read the branch's commits: %w", err)
		}
		l.At = time.Unix(seconds, 0).UTC()
		if merge := mergeSubject.FindStringSubmatch(l.Title); merge != nil {
			l.PullRequest, _ = strconv.Atoi(merge[1])
			l.Title, _, _ = strings.Cut(fields[2], "\n")
		} else if squash := squashSubject.FindStringSubmatch(l.Title); squash != nil {
			l.PullRequest, _ = strconv.Atoi(squash[2])
			l.Title = squash[1]
		}
		all = append(all, l)
	}
	return all, nil
}
