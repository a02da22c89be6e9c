package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/report"
)

// whichMemory is the arguments that every memory tool takes.
type whichMemory struct {
	RepoPath   string `json:"repo_path,omitempty" jsonschema:"The repository's folder, for the memory of local runs. Default: the session's."`
	Repository string `json:"repository,omitempty" jsonschema:"owner/name, for the server's memory instead."`
}

func (w whichMemory) which() whichMemory { return w }

type memoryArguments interface{ which() whichMemory }

// addMemoryTools adds tools that only read. repo gives the default repository's folder.
func (s *Server) addMemoryTools(server *sdk.Server, repo func() string) {
	locate := func(w whichMemory) memory.Location {
		return memory.Location{DataDir: s.DataDir, RepoPath: cmp.Or(w.RepoPath, repo()), DatabaseURL: s.DatabaseURL, Repository: w.Repository}
	}
	addMemoryTool(server, locate, recallMemory, "memory_recall",
		"Finds earlier regressions that are strongly like the one described, with their lessons and fixes.")
	addMemoryTool(server, locate, listLessons, "memory_lessons", "Lists the causes that people confirmed, the newest first.")
	addMemoryTool(server, locate, endpointHistory, "memory_history", "Gives what each merged change did to an endpoint's latency, and any drift.")
	addMemoryTool(server, locate, readGraph, "memory_graph",
		"Lists the services with their endpoints, dependencies and names in telemetry. Given a node, lists its edges instead.")
}

func addMemoryTool[In memoryArguments, Out any](server *sdk.Server, locate func(whichMemory) memory.Location,
	read func(context.Context, *memory.Store, In) (Out, error), name, description string,
) {
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
	// With any as its output, the SDK declares no output schema.
	sdk.AddTool(server, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		store, release, err := locate(in.which()).Open(ctx)
		if err != nil {
			return nil, nil, err
		}
		defer release()
		out, err := read(ctx, store, in)
		return nil, out, err
	})
}

type recallArguments struct {
	whichMemory
	Class    report.Class `json:"class,omitempty" jsonschema:"crash, throttling, timeouts, errors, memory, growth or latency."`
	Kind     string       `json:"kind,omitempty" jsonschema:"The diagnosis's kind of cause."`
	Error    string       `json:"error,omitempty" jsonschema:"The error in the service's words."`
	Endpoint string       `json:"endpoint,omitempty" jsonschema:"Such as GET /orders/{id}."`
	Service  string       `json:"service,omitempty" jsonschema:"Only where the repository has several."`
	Files    []string     `json:"files,omitempty" jsonschema:"The changed files."`
}

type recalled struct {
	Matches []memory.Match `json:"matches"`
}

func recallMemory(ctx context.Context, store *memory.Store, in recallArguments) (recalled, error) {
	classes := []report.Class{report.Crash, report.Throttling, report.Timeouts, report.Errors, report.Memory, report.Growth, report.Latency}
	if in.Class != "" && !slices.Contains(classes, in.Class) {
		return recalled{}, fmt.Errorf("there is no class %.60q; use one of %v", in.Class, classes)
	}
	signature := memory.Signature{Service: in.Service, Class: in.Class, Kind: in.Kind, Error: in.Error, Files: in.Files}
	if in.Endpoint != "" {
		e, err := endpoint.Parse(in.Endpoint)
		if err != nil {
			return recalled{}, err
		}
		signature.Endpoints = []string{e.String()}
	}
	if !signature.CanMatch() {
		return recalled{}, errors.New("that is too little for a strong match: give an error with a class, an endpoint or files, " +
			"or a class with two of kind, endpoint and files; memory_graph lists all that an endpoint has suffered")
	}
	matches, err := store.Recall(ctx, memory.Query{Signatures: []memory.Signature{signature}, Topic: in.Error})
	return recalled{append([]memory.Match{}, matches...)}, err
}

type lessonsArguments struct {
	whichMemory
	Query string `json:"query,omitempty" jsonschema:"An error, a statement, a question or some words. Lessons that hold all its words come first, then those that only bear on it."`
}

type lessonList struct {
	Lessons []memory.Lesson `json:"lessons"`
	// Total also counts those that were left off.
	Total int `json:"total"`
}

func listLessons(ctx context.Context, store *memory.Store, in lessonsArguments) (lessonList, error) {
	const most = 50
	lessons, err := store.Lessons(ctx)
	for word := range strings.FieldsSeq(strings.ToLower(in.Query)) {
		lessons = slices.DeleteFunc(lessons, func(l memory.Lesson) bool { return !strings.Contains(strings.ToLower(l.Text), word) })
	}
	if err != nil {
		return lessonList{}, err
	}
	related, err := store.Search(ctx, in.Query, nil)
	for _, l := range related {
		if !slices.ContainsFunc(lessons, func(listed memory.Lesson) bool { return listed.ID == l.ID }) {
			lessons = append(lessons, l)
		}
	}
	return lessonList{append([]memory.Lesson{}, lessons[:min(len(lessons), most)]...), len(lessons)}, err
}

type historyArguments struct {
	whichMemory
	Endpoint string `json:"endpoint" jsonschema:"Such as GET /orders/{id}."`
	Service  string `json:"service,omitempty" jsonschema:"Only where the repository has several."`
}

func endpointHistory(ctx context.Context, store *memory.Store, in historyArguments) (memory.History, error) {
	e, err := endpoint.Parse(in.Endpoint)
	if err != nil {
		return memory.History{}, err
	}
	return store.History(ctx, memory.Endpoint{Service: in.Service, Name: e.String()})
}

type graphArguments struct {
	whichMemory
	Kind memory.Kind `json:"kind,omitempty" jsonschema:"service, endpoint, dependency, file, pull_request, commit or cause."`
	Key  string      `json:"key,omitempty" jsonschema:"The node's name, path, number or id."`
}

type graphView struct {
	Services []memory.Service `json:"services,omitzero"`
	Edges    []memory.Link    `json:"edges,omitzero"`
	Cause    *memory.Cause    `json:"cause,omitempty"`
}

func readGraph(ctx context.Context, store *memory.Store, in graphArguments) (view graphView, err error) {
	if in.Kind == "" && in.Key == "" {
		view.Services, err = store.Services(ctx)
	} else {
		view.Edges, view.Cause, err = store.Related(ctx, memory.Node{Kind: in.Kind, Key: in.Key})
	}
	return view, err
}
