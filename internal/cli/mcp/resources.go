package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

const (
	scheme      = "loadgate://"
	kassiScheme = "theodosia://"
	jsonType    = "application/json"
	listedRuns  = 20
)

var errUnknownResource = errors.New("unknown resource")

// resource is a row of the resource table. It has a URI or a Template.
type resource struct {
	URI         string `json:"uri,omitempty"`
	Template    string `json:"uri_template,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description"`
	MIMEType    string `json:"mime_type"`
	read        func(context.Context, *session) (json.RawMessage, error)
}

var resources = []resource{
	fixed("next", "The actions that are allowed now. Empty after the report.", readNext),
	fixed("state", "The session's run: its commits, endpoints and report so far.", readState),
	fixed("history", "Every step, refusal and marker of this session.", readHistory),
	fixed("graph", "The actions and the edges between them.", readMachine),
	fixed("script", "The run's k6 script, for each service.", readScript),
	fixed("runs", "The newest stored runs.", readRuns),
	{Template: scheme + "runs/{id}", Name: "run", MIMEType: jsonType, Description: "A stored run: its history, its report, and what is needed to repeat it."},
	{
		Template: scheme + "runs/{id}/profiles", Name: "profiles", MIMEType: jsonType,
		Description: "The profiles of a stored run's regression. base.pprof and head.pprof are gzipped pprof files, in base64.",
	},
}

func fixed(name, description string, read func(context.Context, *session) (json.RawMessage, error)) resource {
	return resource{URI: scheme + name, Name: name, Description: description, MIMEType: jsonType, read: read}
}

func (s *session) addResources(server *sdk.Server) {
	for _, r := range resources {
		if r.Template != "" {
			server.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: r.Template, Name: r.Name, Description: r.Description, MIMEType: r.MIMEType}, s.serveResource)
		} else {
			server.AddResource(&sdk.Resource{URI: r.URI, Name: r.Name, Description: r.Description, MIMEType: r.MIMEType}, s.serveResource)
		}
	}
	server.AddResourceTemplate(&sdk.ResourceTemplate{
		URITemplate: kassiScheme + "{+name}", Name: "theodosia", MIMEType: jsonType, Description: "Any resource, under the scheme that kassi's clients use.",
	}, s.serveResource)
}

func (s *session) serveResource(ctx context.Context, request *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	uri := request.Params.URI
	content, err := s.read(ctx, uri)
	if errors.Is(err, errUnknownResource) || errors.Is(err, audit.ErrUnknownRun) {
		return nil, sdk.ResourceNotFoundError(uri)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: uri, MIMEType: jsonType, Text: string(content)}}}, err
}

func (s *session) read(ctx context.Context, uri string) (json.RawMessage, error) {
	if name, ok := strings.CutPrefix(uri, kassiScheme); ok {
		uri = scheme + name
	}
	if escaped, ok := strings.CutPrefix(uri, scheme+"runs/"); ok {
		escaped, profiles := strings.CutSuffix(escaped, "/profiles")
		if id, err := url.PathUnescape(escaped); err == nil {
			return s.readRun(ctx, id, profiles)
		}
	}
	if at := slices.IndexFunc(resources, func(r resource) bool { return r.read != nil && r.URI == uri }); at >= 0 {
		return resources[at].read(ctx, s)
	}
	var known []string
	for _, r := range resources {
		known = append(known, r.URI+r.Template)
	}
	return nil, fmt.Errorf("%w %.100q: the resources are %s", errUnknownResource, uri, strings.Join(known, ", "))
}

func listResources(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	listed, err := encode(resources)
	return &sdk.CallToolResult{Content: textContent(string(listed))}, err
}

func (s *session) readResource(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	arguments, _ := readObject(request.Params.Arguments) // Without a uri, the error lists the valid ones.
	uri, _ := arguments.text("uri")
	content, err := s.read(ctx, uri)
	if err != nil {
		return &sdk.CallToolResult{Content: textContent(err.Error()), IsError: true}, nil
	}
	return &sdk.CallToolResult{Content: textContent(string(content))}, nil
}

type nextActions struct {
	Next []pipeline.Action `json:"valid_next_actions"`
}

func readNext(_ context.Context, s *session) (json.RawMessage, error) {
	return encode(nextActions{s.snapshot().next()})
}

// runState holds nothing that a refusal changes.
type runState struct {
	AppID   string           `json:"app_id,omitempty"`
	Stage   pipeline.Action  `json:"stage"`
	Outcome pipeline.Outcome `json:"outcome,omitempty"`
	nextActions
	commits
	Endpoints []picked `json:"endpoints,omitempty"`
	// Report is nil until there is a verdict, and is final when no action is left.
	Report *report.Report `json:"report,omitempty"`
}

func readState(_ context.Context, s *session) (json.RawMessage, error) {
	now := s.snapshot()
	state := runState{Stage: now.state.Stage, Outcome: now.state.Outcome, nextActions: nextActions{now.next()}}
	if state.Stage == "" {
		return encode(state)
	}
	view, err := run.Inspect(now.state)
	if err != nil {
		return nil, err
	}
	state.AppID, state.commits, state.Endpoints = now.id, commitsOf(view), picksOf(view)
	if view.Report.Verdict != "" {
		state.Report = &view.Report
	}
	return encode(state)
}

func readHistory(_ context.Context, s *session) (json.RawMessage, error) {
	entries, err := pipeline.History(s.snapshot().records)
	if err != nil {
		return nil, err
	}
	return encode(audit.Steps(entries))
}

func readMachine(context.Context, *session) (json.RawMessage, error) {
	return encode(struct {
		Entrypoint pipeline.Action `json:"entrypoint"`
		Actions    []action        `json:"actions"`
		Edges      []pipeline.Edge `json:"edges"`
	}{pipeline.State{}.Next()[0], actions, pipeline.Edges()})
}

func readScript(_ context.Context, s *session) (json.RawMessage, error) {
	view, err := run.Inspect(s.snapshot().state)
	if err != nil {
		return nil, err
	}
	return encode(audit.Scripts(view))
}

func readRuns(ctx context.Context, s *session) (json.RawMessage, error) {
	archive := s.server.archive()
	defer archive.Close()
	summaries, err := archive.List(ctx, listedRuns)
	if err != nil {
		return nil, err
	}
	return encode(summaries)
}

func (s *session) readRun(ctx context.Context, id string, profiles bool) (json.RawMessage, error) {
	archive := s.server.archive()
	defer archive.Close()
	journal, err := archive.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	details, err := journal.Details(nil)
	if err != nil {
		return nil, err
	}
	if profiles {
		return encode(details.Profiles())
	}
	return encode(details)
}
