package commands

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/diagnosis/runbook"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

// runbook proposes the lesson with the id, or with no id the newest of this pull request.
func (e errand) runbook(ctx context.Context, id string) (string, error) {
	var others []memory.Lesson
	if id == "" {
		all, err := e.memory.Lessons(ctx)
		if err != nil {
			return "", err
		}
		own := slices.DeleteFunc(slices.Clone(all), func(l memory.Lesson) bool { return l.PullRequest != e.pull.Number })
		if len(own) == 0 {
			return "No pull request was opened: this one has no confirmed lesson. `/loadtest learn TEXT` records one, and `/loadtest confirm ID` confirms a draft." +
				e.listLessons("`/loadtest runbook ID` takes any of the repository's, such as:", all), nil
		}
		id, others = own[0].ID, own[1:]
	}
	lesson, causes, err := e.memory.Lesson(ctx, id)
	switch {
	case errors.Is(err, memory.ErrNoLesson) || lesson.Status == memory.Forgotten:
		return fmt.Sprintf("No pull request was opened: this repository has no confirmed lesson %s.", e.quote(id)), nil
	case err != nil:
		return "", err
	case lesson.Status == memory.Draft:
		return fmt.Sprintf("No pull request was opened: `%s` is a draft. If it is right, comment `/loadtest confirm %[1]s` first.", lesson.ID), nil
	}
	lesson.Text = e.redactor.String(lesson.Text)
	page, err := runbook.FromLesson(lesson, causes)
	if err != nil {
		return "", err
	}
	reply, err := e.proposeRunbook(ctx, lesson, e.redactor.String(page))
	return reply + e.listLessons("`/loadtest runbook ID` adds an earlier lesson of this pull request:", others), err
}

func (e errand) proposeRunbook(ctx context.Context, lesson memory.Lesson, page string) (string, error) {
	repo, branch := e.App.Repository(e.pull.Repository), "loadgate-runbook/"+lesson.ID
	present, err := repo.PullRequest(ctx, e.pull.Number)
	if err != nil {
		return "", err
	}
	// Runs read the runbooks of the branch that a pull request targets.
	tip, err := repo.BranchTip(ctx, present.BaseBranch)
	if err != nil {
		return "", err
	}
	paths, _, err := repo.Paths(ctx, tip)
	if err != nil {
		return "", err
	}
	name := runbook.FileName(lesson)
	if at := slices.IndexFunc(paths, func(file string) bool { return path.Base(file) == name }); at >= 0 {
		return fmt.Sprintf("Lesson `%s` is in the runbooks already, as %s.", lesson.ID, report.Code(paths[at])), nil
	}
	folder, err := configuredRunbooks(ctx, repo, tip)
	if mistake, ok := errors.AsType[*config.Mistake](err); ok {
		return fmt.Sprintf("No pull request was opened: the config, which may name the runbooks' folder, has a mistake on %s: %s",
			report.Code(present.BaseBranch), report.Code(e.redactor.String(mistake.Error()))), nil
	} else if err != nil {
		return "", err
	}
	// A try that made the branch and no more is taken up where it was, although the target has moved.
	parent, err := repo.BranchParent(ctx, branch)
	if github.Status(err) == http.StatusNotFound || err == nil && parent == "" {
		parent = tip
	} else if err != nil {
		return "", err
	}

	file := path.Join(runbook.Folder(folder, paths), name)
	proposal, err := offer{
		branch: branch, base: present.BaseBranch, parent: parent, files: []github.File{newFile(file, page)},
		title:   fmt.Sprintf("Add lesson %s to the runbooks", lesson.ID),
		message: fmt.Sprintf("It was confirmed on %s.", lesson.Label()),
		body: fmt.Sprintf("This adds a lesson that %s confirmed on %s:\n\n> %s\n\nOnce it is merged, loadgate cites %s with any regression that it matches.\n",
			report.Code(lesson.Author), lesson.Label(), report.Prose(lesson.Text), report.Code(file)),
	}.open(ctx, repo)
	switch why := obstacle(err, branch); {
	case why != "":
		return fmt.Sprintf("%s\n\nTo add it yourself, save this as %s:\n\n%s", why, report.Code(file), fenced("markdown", page)), nil
	case proposal.Open:
		return fmt.Sprintf("#%d adds lesson `%s` to the runbooks, as %s.", proposal.Number, lesson.ID, report.Code(file)), err
	case proposal.Merged:
		return fmt.Sprintf("Lesson `%s` was proposed in #%d, which was merged.", lesson.ID, proposal.Number), err
	default:
		return fmt.Sprintf("Lesson `%s` was proposed in #%d, which was closed. Reopen it to add the runbook.", lesson.ID, proposal.Number), err
	}
}

// configuredRunbooks is empty unless the commit's config names a folder.
func configuredRunbooks(ctx context.Context, repo *github.Repository, commit string) (string, error) {
	data, err := repo.ReadFile(ctx, commit, config.FileName)
	if github.Status(err) == http.StatusNotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	parsed, err := config.ParsePartial(config.FileName, data)
	return parsed.Runbooks, err
}

// listLessons is a paragraph and a list of the first few lessons, to add to a reply. It is empty without any.
func (e errand) listLessons(introduction string, lessons []memory.Lesson) string {
	const most = 3
	var items []string
	for _, l := range lessons[:min(len(lessons), most)] {
		items = append(items, fmt.Sprintf("- Lesson `%s`, from %s on %s: %s", l.ID, report.Code(l.Author), l.Label(), report.Prose(e.redactor.String(l.Text))))
	}
	if len(items) == 0 {
		return ""
	}
	return "\n\n" + introduction + "\n\n" + strings.Join(items, "\n")
}
