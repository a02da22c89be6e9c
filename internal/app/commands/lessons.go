package commands

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/report"
)

func (e errand) learn(ctx context.Context, text string) (string, error) {
	if !strings.ContainsFunc(text, isWordy) {
		return "Nothing was stored. Put the cause on the same line, as in `/loadtest learn the pool had one connection`, " +
			"or name an issue, a pull request or a ticket to draft it from, as in `/loadtest learn #123`.", nil
	}
	if source, isReference := parseReference(text); isReference {
		return e.draft(ctx, source)
	}
	lesson := e.newLesson(text)
	lesson.Status, lesson.Author = memory.Confirmed, e.job.Author
	lesson, err := e.memory.Teach(ctx, lesson, 0)
	return describe(lesson), err
}

func (e errand) newLesson(text string) memory.Lesson {
	return memory.Lesson{ID: memory.LessonID(e.job.DeliveryID), Text: e.redactor.String(text), Origin: e.origin()}
}

func (e errand) confirm(ctx context.Context, argument string) (string, error) {
	id := firstWord(argument)
	if id == "" {
		return "Name the draft, as in `/loadtest confirm ID`. The reply to `/loadtest learn` has its id.", nil
	}
	lesson, err := e.memory.Confirm(ctx, id, e.job.Author)
	if errors.Is(err, memory.ErrNoLesson) {
		return fmt.Sprintf("This repository has no draft %s, so nothing was stored. A draft that nobody confirms expires.", e.quote(id)), nil
	}
	return describe(lesson), err
}

func (e errand) forget(ctx context.Context, argument string) (string, error) {
	id := firstWord(argument)
	if id == "" {
		return "Name the lesson, as in `/loadtest forget ID`. Its id stands beside it wherever it is shown.", nil
	}
	err := e.memory.Forget(ctx, id)
	if errors.Is(err, memory.ErrNoLesson) {
		return fmt.Sprintf("This repository has no lesson %s, so nothing was removed.", e.quote(id)), nil
	}
	return fmt.Sprintf("Forgot lesson %s.", e.quote(id)), err
}

func (e errand) quote(text string) string {
	return report.Code(fmt.Sprintf("%.60s", e.redactor.String(text)))
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return strings.Trim(word, "`'\"#.,:;!")
}

// describe shows the text as it is stored, so that what a writer confirms is what is later recalled.
func describe(l memory.Lesson) string {
	switch l.Status {
	case memory.Forgotten:
		return fmt.Sprintf("Lesson `%s` was forgotten, so nothing is stored.", l.ID)
	case memory.Draft:
		return fmt.Sprintf("Drafted from %s, and not stored yet:\n\n> %s\n\nIf that is the cause, comment `/loadtest confirm %s`. "+
			"If not, `/loadtest learn TEXT` stores your own words.", report.Code(l.Source), report.Prose(l.Text), l.ID)
	}
	use := "It will be shown with any later regression like this one."
	if len(l.CauseIDs) == 0 {
		use = "No regression of this pull request is on record, so it will be recalled by its words alone, unless this commit shows one."
	}
	return fmt.Sprintf("Stored lesson `%[1]s`, by %[2]s:\n\n> %[3]s\n\n%[4]s `/loadtest forget %[1]s` removes it.",
		l.ID, report.Code(l.Author), report.Prose(l.Text), use)
}
