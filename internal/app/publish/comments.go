package publish

import (
	"context"
	"net/http"

	"github.com/loadgate/loadgate/internal/app/github"
)

func (p publisher) comment(ctx context.Context) error {
	if p.pull.Number == 0 {
		return nil
	}
	run, ok, err := p.Store.Runs.NewestResult(ctx, p.pull.ID)
	if !ok || run.ID == p.pull.CommentRunID && run.Revision == p.pull.CommentRevision {
		return err
	}
	body := p.commentBody(run)
	id, err := p.editComment(ctx, body)
	if err == nil && id == 0 && deservesComment(run) {
		id, err = p.createComment(ctx, body)
	}
	if err != nil {
		return err
	}
	return p.Store.Outbox.SetComment(ctx, p.pull, id, run)
}

// editComment returns zero when there is no comment to edit.
func (p publisher) editComment(ctx context.Context, body string) (int64, error) {
	edit := func(id int64) error { return p.write(ctx, func() error { return p.repo.EditComment(ctx, id, body) }) }
	if p.pull.CommentID != 0 {
		if err := edit(p.pull.CommentID); github.Status(err) != http.StatusNotFound {
			return p.pull.CommentID, err
		}
	}
	// An earlier pass may have posted one and never heard back.
	id, err := p.repo.FindComment(ctx, p.pull.Number, reportMarker)
	if id == 0 {
		return 0, err
	}
	return id, edit(id)
}

func (p publisher) createComment(ctx context.Context, body string) (id int64, err error) {
	err = p.write(ctx, func() (err error) {
		id, err = p.repo.CreateComment(ctx, p.pull.Number, body)
		return err
	})
	return id, err
}

func (p publisher) replies(ctx context.Context) error {
	replies, err := p.Store.Outbox.UnsentReplies(ctx, p.pull.ID)
	if err != nil {
		return err
	}
	for _, reply := range replies {
		marker := replyMarker(reply.ID)
		id, err := p.repo.FindComment(ctx, p.pull.Number, marker)
		if err == nil && id == 0 {
			_, err = p.createComment(ctx, marker+"\n"+reply.Body)
		}
		if err == nil {
			err = p.Store.Outbox.ForgetReply(ctx, reply.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
