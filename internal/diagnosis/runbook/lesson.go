package runbook

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

type frontMatter struct {
	// Type is what an OKF bundle asks of each file.
	Type        string   `yaml:"type"`
	Title       string   `yaml:"title"`
	Description string   `yaml:"description"`
	Errors      []string `yaml:"errors,omitempty"`
	Class       []string `yaml:"class,omitempty,flow"`
	Endpoints   []string `yaml:"endpoints,omitempty"`
	Match       string   `yaml:"match,omitempty"`
}

// FileName is the name of a lesson's runbook.
func FileName(l memory.Lesson) string { return "lesson-" + l.ID + ".md" }

// FromLesson writes a runbook that is cited for regressions like the lesson's causes: by their error,
// or where they had none by their class and endpoint together, since either alone is too common.
func FromLesson(l memory.Lesson, causes []memory.Cause) (string, error) {
	front := frontMatter{Type: "Runbook", Title: "Lesson from " + l.Label(), Description: l.Text}
	var classes, endpoints, signs []string
	for _, c := range causes {
		classes, endpoints = append(classes, string(c.Class)), append(endpoints, c.Endpoints...)
		sign := fmt.Sprintf("- A regression of the class %s on %s", report.Code(string(c.Class)), report.Code(strings.Join(c.Endpoints, ", ")))
		if gist := memory.Gist(c.Error); gist != "" {
			front.Errors, sign = append(front.Errors, gist), sign+", with the error "+report.Code(gist)
		}
		signs = append(signs, sign+".\n")
	}
	if len(endpoints) > 0 {
		front.Title = format.Excerpt(endpoints[0]) + ": lesson from " + l.Label()
	}
	if front.Errors = distinct(front.Errors); len(front.Errors) == 0 && len(causes) > 0 {
		front.Class, front.Endpoints, front.Match = distinct(classes), distinct(endpoints), "all"
	}
	header, err := yaml.Marshal(front)
	page := fmt.Sprintf("---\n%s---\n\n# Cause\n\n%s\n\nConfirmed by %s on %s.\n", header, report.Prose(l.Text), report.Code(l.Author), l.Label())
	if len(signs) > 0 {
		page += "\n# How it showed\n\n" + strings.Join(distinct(signs), "")
	}
	return page, err
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// Folder returns where a new runbook goes so that Load reads it: the configured folder, or else the
// topmost one for runbooks among the repository's files, or else a new one.
func Folder(configured string, files []string) string {
	if configured != "" {
		return configured
	}
	var topmost []string
	for _, file := range files {
		folders := strings.Split(path.Dir(file), "/")
		for depth, name := range folders[:min(len(folders), searchDepth)] {
			if slices.Contains(notOurs, strings.ToLower(name)) {
				break
			}
			// A package of source code may be called runbook too.
			if isRunbookFolder(name) && isMarkdown(file) && (topmost == nil || depth+1 < len(topmost)) {
				topmost = folders[:depth+1]
			}
		}
	}
	if topmost == nil {
		return "runbooks"
	}
	return path.Join(topmost...)
}
