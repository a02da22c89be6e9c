package webhook

import (
	"cmp"
	"hash/fnv"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"

	"github.com/loadgate/loadgate/internal/text/slashcmd"
)

var translators = map[string]func(payload) Delivery{
	"pull_request":              fromPullRequest,
	"issue_comment":             fromComment,
	"check_run":                 func(p payload) Delivery { return fromCheck(p.Action, p.CheckRun) },
	"check_suite":               func(p payload) Delivery { return fromCheck(p.Action, p.CheckSuite) },
	"deployment_status":         fromDeployment,
	"merge_group":               fromMergeGroup,
	"installation":              fromInstallation,
	"installation_repositories": fromInstallation,
}

// payload holds only the fields that are used, so that a change to any other cannot lose an event.
type payload struct {
	Action              string
	Number              int
	Installation        struct{ ID int64 }
	Repository          repository
	Repositories        []repository
	RepositoriesAdded   []repository `json:"repositories_added"`
	RepositoriesRemoved []repository `json:"repositories_removed"`
	Sender              user
	Changes             struct{ Base *struct{} }
	PullRequest         struct {
		Number    int
		Merged    bool
		Head      struct{ SHA string }
		UpdatedAt github.Timestamp `json:"updated_at"`
	} `json:"pull_request"`
	Issue struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		ID        int64
		Body      string
		User      user
		CreatedAt github.Timestamp `json:"created_at"`
	}
	MergeGroup struct {
		HeadSHA string `json:"head_sha"`
		HeadRef string `json:"head_ref"`
		BaseSHA string `json:"base_sha"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
	CheckRun   check `json:"check_run"`
	CheckSuite check `json:"check_suite"`
	Deployment struct {
		ID          int64
		SHA         string
		Environment string
	}
	DeploymentStatus struct {
		ID             int64
		State          string
		EnvironmentURL string `json:"environment_url"`
	} `json:"deployment_status"`
}

type user struct{ Login, Type string }

type check struct {
	HeadSHA      string                 `json:"head_sha"`
	ExternalID   string                 `json:"external_id"`
	PullRequests []struct{ Number int } `json:"pull_requests"`
}

type repository struct {
	ID       int64
	FullName string `json:"full_name"`
	CloneURL string `json:"clone_url"`
}

func (r repository) in(installationID int64) Repository {
	return Repository{ID: cmp.Or(r.ID, idFromName(r.FullName)), InstallationID: installationID, FullName: r.FullName, CloneURL: r.CloneURL}
}

func fromInstallation(p payload) Delivery {
	kinds := map[string]Kind{"created": Installed, "added": Installed, "deleted": Uninstalled, "removed": Uninstalled}
	listed := map[string][]repository{"created": p.Repositories, "added": p.RepositoriesAdded, "deleted": p.Repositories, "removed": p.RepositoriesRemoved}
	access := &Access{Whole: p.Action == "created" || p.Action == "deleted"}
	for _, r := range listed[p.Action] {
		access.Repositories = append(access.Repositories, r.in(p.Installation.ID))
	}
	return Delivery{Kind: kinds[p.Action], Access: access}
}

// idFromName is negative, so that it is never one of GitHub's. It names stored rows and mirrors, so
// it must not change between versions.
func idFromName(fullName string) int64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.ToLower(fullName)))
	return -int64(hash.Sum64()>>1) - 1
}

func fromPullRequest(p payload) Delivery {
	d := Delivery{
		PullRequest: cmp.Or(p.PullRequest.Number, p.Number),
		Commit:      p.PullRequest.Head.SHA,
		At:          p.PullRequest.UpdatedAt.Time,
	}
	switch p.Action {
	case "opened", "synchronize":
		d.Kind = Pushed
	case "reopened", "ready_for_review":
		d.Kind = Renewed
	case "edited":
		if p.Changes.Base != nil {
			d.Kind = Renewed
		}
	case "labeled", "unlabeled":
		d.Kind = Relabeled
	case "closed":
		d.Kind, d.Merged = Closed, p.PullRequest.Merged
	}
	return d
}

var queueBranch = regexp.MustCompile(`/pr-(\d{1,9})(-[0-9a-f]*)?$`)

func fromMergeGroup(p payload) Delivery {
	g := p.MergeGroup
	group := &MergeGroup{Head: g.HeadSHA, HeadRef: wholeRef(g.HeadRef), Base: g.BaseSHA, BaseRef: wholeRef(g.BaseRef)}
	if match := queueBranch.FindStringSubmatch(g.HeadRef); match != nil {
		group.PullRequest, _ = strconv.Atoi(match[1])
	}
	kinds := map[string]Kind{"checks_requested": Pushed, "destroyed": Closed}
	return Delivery{Kind: kinds[p.Action], Commit: g.HeadSHA, MergeGroup: group}
}

func wholeRef(ref string) string {
	if ref == "" || strings.HasPrefix(ref, "refs/") {
		return ref
	}
	return "refs/heads/" + ref
}

func fromComment(p payload) Delivery {
	if p.Issue.PullRequest == nil {
		return Delivery{}
	}
	d := Delivery{PullRequest: p.Issue.Number, Comment: Comment{ID: p.Comment.ID}}
	fromBot := p.Sender.Type == "Bot" || p.Comment.User.Type == "Bot"
	switch {
	case p.Action == "deleted":
		d.Kind = CommentDeleted
	// An edit is never a command: its sender need not be the comment's author.
	case p.Action == "created" && !fromBot:
		if words, ok := slashcmd.Find(p.Comment.Body); ok {
			d.Kind, d.At = Commanded, p.Comment.CreatedAt.Time
			d.Comment.Author, d.Comment.Words = cmp.Or(p.Comment.User.Login, p.Sender.Login), words
		}
	}
	return d
}

func fromCheck(action string, c check) Delivery {
	if action != "rerequested" {
		return Delivery{}
	}
	d := Delivery{Kind: Rerequested, Commit: c.HeadSHA, RunID: c.ExternalID}
	if len(c.PullRequests) > 0 {
		d.PullRequest = c.PullRequests[0].Number
	}
	return d
}

func fromDeployment(p payload) Delivery {
	return Delivery{Kind: Deployed, Commit: p.Deployment.SHA, Deployment: Deployment{
		ID:          p.Deployment.ID,
		StatusID:    p.DeploymentStatus.ID,
		Environment: p.Deployment.Environment,
		State:       p.DeploymentStatus.State,
		URL:         p.DeploymentStatus.EnvironmentURL,
	}}
}
