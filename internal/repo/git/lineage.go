package git

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Ancestors lists up to most of the commit and those before it, children before their parents. It
// leaves out since and its ancestors, unless since is empty.
func (r *Repo) Ancestors(ctx context.Context, commit, since string, most int) ([]string, error) {
	args := []string{"rev-list", "--date-order", "--max-count=" + strconv.Itoa(most), "--end-of-options", commit}
	if since != "" {
		args = append(args, "^"+since)
	}
	out, err := r.run(ctx, append(args, "--")...)
	if err != nil {
		return nil, fmt.Errorf("list the commits up to %s: %w", commit, err)
	}
	return strings.Fields(out), nil
}

// remoteAddress matches both scheme://user@host:port/path and user@host:path.
var remoteAddress = regexp.MustCompile(`^(?:[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:]+):)/?([^/].*?)(?:\.git)?/*$`)

// Identity tells the repository from any other: by the host and path of its origin, which its clones
// share, or without one by its folder and its first commit. It holds no credential.
func (r *Repo) Identity(ctx context.Context) (string, error) {
	origin, _ := r.run(ctx, "config", "--get", "remote.origin.url")
	if parts := remoteAddress.FindStringSubmatch(origin); parts != nil {
		return strings.ToLower(parts[1]+parts[2]) + "/" + parts[3], nil
	}
	folder, err := filepath.EvalSymlinks(r.commonDir)
	if err != nil {
		return "", fmt.Errorf("find the repository's folder: %w", err)
	}
	// A repository with no commit has its folder alone.
	first, _ := r.run(ctx, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
	return folder + " " + first, ctx.Err()
}
