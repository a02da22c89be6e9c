package githubtest

import (
	"fmt"
	"regexp"
	"time"
)

var signedAt = regexp.MustCompile(`(?m)^((?:author|committer) .*>) \d+`)

// Backdate replaces a branch's tip with the same commit, made that long ago.
func (g *GitHub) Backdate(branch string, age time.Duration) (sha string, err error) {
	commit, err := g.git("", "cat-file", "commit", "refs/heads/"+branch)
	if err != nil {
		return "", err
	}
	commit = signedAt.ReplaceAllString(commit, fmt.Sprint("$1 ", time.Now().Add(-age).Unix()))
	if sha, err = g.git(commit, "hash-object", "-t", "commit", "-w", "--stdin"); err == nil {
		_, err = g.git("", "update-ref", "refs/heads/"+branch, sha)
	}
	return sha, err
}
