package webhook

import (
	"regexp"
	"strings"
	"time"
)

// Kind says what happened. It is empty for a delivery that calls for nothing.
type Kind string

// The kinds of delivery.
const (
	// Pushed is a pull request that was opened or has a new head, or a merge group that needs its check.
	Pushed Kind = "pushed"
	// Renewed is a pull request that was reopened, marked ready or given another base.
	Renewed Kind = "renewed"
	// Relabeled is a pull request that gained or lost a label.
	Relabeled Kind = "relabeled"
	// Closed is a pull request that was merged or abandoned, or a merge group that was destroyed.
	Closed Kind = "closed"
	// Rerequested is a click on Re-run.
	Rerequested Kind = "rerequested"
	// Commanded is a new comment with a /loadtest line, from anyone.
	Commanded Kind = "commanded"
	// CommentDeleted is the removal of a comment from a pull request.
	CommentDeleted Kind = "comment_deleted"
	// Deployed is a new status of a deployment.
	Deployed Kind = "deployed"
	// Installed is an installation of the App, or repositories that were added to one.
	Installed Kind = "installed"
	// Uninstalled is the end of an installation, or repositories that were removed from one.
	Uninstalled Kind = "uninstalled"
)

// Delivery is what loadgate keeps of an event. It may be late, so it says nothing sure about the
// present.
type Delivery struct {
	ID         string     `json:"id"`
	Event      string     `json:"event"`
	Kind       Kind       `json:"kind"`
	Repository Repository `json:"repository"`
	// PullRequest is the number, or zero when the event names only a commit.
	PullRequest int    `json:"pull_request,omitempty"`
	Commit      string `json:"commit,omitempty"`
	// At is when it happened by GitHub's clock, where the event says.
	At time.Time `json:"at,omitzero"`
	// Merged is true when a pull request was closed by being merged.
	Merged bool `json:"merged,omitempty"`
	// MergeGroup is set, in place of PullRequest, for an event of a merge queue.
	MergeGroup *MergeGroup `json:"merge_group,omitempty"`
	// RunID is the external id of a rerequested check run.
	RunID      string     `json:"run_id,omitempty"`
	Comment    Comment    `json:"comment,omitzero"`
	Deployment Deployment `json:"deployment,omitzero"`
	// Access is set for Installed and Uninstalled. Of Repository, only the InstallationID then counts.
	Access *Access `json:"access,omitempty"`
}

// Access names the repositories that an installation gained or lost.
type Access struct {
	// Whole is true when the installation itself began or ended. Repositories may then be incomplete.
	Whole        bool         `json:"whole,omitempty"`
	Repositories []Repository `json:"repositories"`
}

// Repository is where a delivery comes from.
type Repository struct {
	// ID is GitHub's. When the payload has none, it is a negative number derived from FullName.
	ID             int64  `json:"id"`
	InstallationID int64  `json:"installation_id"`
	FullName       string `json:"full_name"`
	CloneURL       string `json:"clone_url"`
}

// MergeGroup is the commit that a merge queue wants checked before it merges.
type MergeGroup struct {
	// Base is the commit that the group adds one pull request to. The refs are whole, as refs/heads/main.
	Head    string `json:"head"`
	HeadRef string `json:"head_ref"`
	Base    string `json:"base"`
	BaseRef string `json:"base_ref"`
	// PullRequest is the number in the head's branch name, or zero.
	PullRequest int `json:"pull_request"`
}

// Comment is a comment on a pull request.
type Comment struct {
	ID     int64  `json:"id"`
	Author string `json:"author"`
	// Words follow /loadtest.
	Words string `json:"words"`
}

// Deployment is one status of a deployment.
type Deployment struct {
	ID          int64  `json:"id"`
	StatusID    int64  `json:"status_id"`
	Environment string `json:"environment"`
	State       string `json:"state"`
	URL         string `json:"url"`
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// missing names a field that the delivery's kind cannot do without.
func (d Delivery) missing() string {
	namesPull := d.Kind != Rerequested && d.Kind != Deployed && d.MergeGroup == nil
	namesCommit := d.Kind != Commanded && d.Kind != CommentDeleted && (d.Kind != Closed || d.MergeGroup != nil)
	switch {
	case d.Access != nil:
	case !strings.Contains(d.Repository.FullName, "/"):
		return "the repository's full_name"
	case namesPull && d.PullRequest <= 0:
		return "the pull request's number"
	case namesCommit && !commitID.MatchString(d.Commit):
		return "a commit's full SHA"
	}
	return ""
}
