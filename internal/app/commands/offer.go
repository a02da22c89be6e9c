package commands

import (
	"context"
	"errors"
	"fmt"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/report"
)

// offer is a pull request of one commit, for people to review. Nothing here merges one.
type offer struct {
	// branch is the same for the same offer, so that it is made once.
	branch string
	// base is the branch that it goes into, and parent the commit that the files are written on.
	base, parent         string
	title, message, body string
	files                []github.File
	// stillWanted may be nil. Its error stops the offer at the last moment at which nobody has seen it.
	stillWanted func(context.Context) error
}

// open looks for the pull request first, since an earlier try may have opened it and never heard back.
func (o offer) open(ctx context.Context, repo *github.Repository) (github.Proposal, error) {
	proposal, err := repo.FindProposal(ctx, o.branch)
	if err != nil || proposal.Number != 0 {
		return proposal, err
	}
	commit, err := repo.CreateCommit(ctx, o.parent, o.title+"\n\n"+o.message+"\n", o.files)
	if o.stillWanted != nil {
		if unwanted := o.stillWanted(ctx); unwanted != nil {
			return proposal, unwanted
		}
	}
	if err == nil {
		err = repo.CreateBranch(ctx, o.branch, commit)
	}
	if err != nil {
		return proposal, err
	}
	return repo.OpenProposal(ctx, o.branch, o.base, o.title, o.body)
}

// obstacle describes an error that trying again will not mend, and is empty for any other.
func obstacle(err error, branch string) string {
	const start = "No pull request was opened: "
	message, refused := github.Refusal(err)
	switch {
	case errors.Is(err, github.ErrReadOnly):
		return start + "the App has no write access to contents. That permission is optional: the App's owner can set " +
			"**Contents** to **Read and write**, and the installation must then accept it."
	case errors.Is(err, github.ErrBranchTaken):
		return start + fmt.Sprintf("the branch `%s` holds other changes, and loadgate overwrites none.", branch)
	case refused:
		return start + fmt.Sprintf("GitHub refused, saying %s.", report.Code(fmt.Sprintf("%.300s", message)))
	default:
		return ""
	}
}

// newFile is a plain file to add.
func newFile(path, content string) github.File {
	return github.File{Path: path, Mode: "100644", Content: content}
}
