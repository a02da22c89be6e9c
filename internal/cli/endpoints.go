package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

type endpointsOptions struct {
	change
	intent string
	format outputFormat
}

// endpointListing is the command's JSON output.
type endpointListing struct {
	Endpoints []listedEndpoint    `json:"endpoints"`
	LeftOut   []listedEndpoint    `json:"left_out,omitempty"`
	Nearest   []endpoint.Endpoint `json:"nearest,omitempty"`
	Notes     []string            `json:"notes,omitempty"`

	warnings []string
}

type listedEndpoint struct {
	endpoint.Endpoint
	Reason  string `json:"reason"`
	Service string `json:"service,omitempty"`
	New     bool   `json:"new,omitempty"`
	Broad   bool   `json:"broad,omitempty"`
}

func endpointsCommand() *cobra.Command {
	var options endpointsOptions
	command := &cobra.Command{
		Use:   "endpoints",
		Short: "List the endpoints that a diff reaches, and why",
		Long: "List the endpoints that the diff from the merge base reaches, and why.\n" +
			"It runs none of the repository's code, and needs no config and no OpenAPI document.",
		Example: "  loadgate endpoints\n  loadgate endpoints --uncommitted\n  loadgate endpoints --base main --intent \"checkout under load\" --format json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var err error
			if options.change, err = options.resolve(cmd); err != nil {
				return err
			}
			listing, err := listEndpoints(cmd.Context(), options)
			if err != nil {
				return err
			}
			for _, warning := range listing.warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", withoutControls(warning))
			}
			if options.format.name == "json" {
				return printJSON(cmd.OutOrStdout(), listing)
			}
			return listing.writeText(cmd.OutOrStdout())
		},
	}
	options.addFlags(command)
	options.addUncommittedFlag(command)
	options.format.addFlag(command, "text", "json")
	command.Flags().StringVar(&options.intent, "intent", "", "also list the operations that this sentence describes")
	return command
}

func listEndpoints(ctx context.Context, options endpointsOptions) (*endpointListing, error) {
	repo, err := git.Open(ctx, options.repo)
	if err != nil {
		return nil, err
	}
	commits, err := policy.Resolve(ctx, repo, options.base, options.head)
	if err != nil {
		return nil, err
	}
	setup, err := policy.Load(ctx, policy.Request{Repo: repo, Commits: commits, Parse: config.ParsePartial, WorkTree: true})
	if errors.Is(err, policy.ErrNoConfig) {
		setup.Units = []policy.Unit{{}}
	} else if err != nil {
		return nil, err
	}
	listing := &endpointListing{Endpoints: []listedEndpoint{}}
	listing.warn(setup.Notes...)
	diff, err := repo.Diff(ctx, commits.Base, commits.Head)
	if err != nil {
		return nil, err
	}
	query := impact.Query{Diff: diff, Settings: setup, Intent: options.intent}
	// With no data folder there has been no sweep.
	if data, err := dataDir(); err == nil {
		if query.Map, err = memory.OpenLocal(data, options.repo).Usage(ctx); err != nil {
			listing.warn("the sweeps' map could not be read: " + err.Error())
		}
	}
	for _, s := range impact.Select(ctx, query) {
		switch specErr := s.InRepo.SpecErr; {
		case s.Err != nil:
			return nil, s.Err
		case specErr != nil && s.Unit.Head.OpenAPI != "":
			return nil, fmt.Errorf("`openapi` in %s: %w", config.FileName, specErr)
		case specErr != nil:
			listing.warn(specErr.Error())
		}
		listing.warn(s.Warnings...)
		listing.add(s.Unit.Name, s.Result)
	}
	return listing, nil
}

func (l *endpointListing) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(l.warnings, warning) {
			l.warnings = append(l.warnings, warning)
		}
	}
}

func (l *endpointListing) add(service string, result impact.Result) {
	for _, pick := range result.Picks {
		l.Endpoints = append(l.Endpoints, listedEndpoint{pick.Endpoint, pick.Reason, service, pick.New, pick.Broad})
	}
	for _, left := range result.LeftOut {
		l.LeftOut = append(l.LeftOut, listedEndpoint{Endpoint: left.Endpoint, Reason: left.Reason, Service: service})
	}
	for _, note := range result.Notes {
		if service != "" {
			note = service + ": " + note
		}
		l.Notes = append(l.Notes, note)
	}
	l.Nearest = append(l.Nearest, result.Nearest...)
}

func (l *endpointListing) writeText(w io.Writer) error {
	table := newTable(w)
	if len(l.Endpoints) == 0 {
		fmt.Fprintln(table, "No endpoints to test.")
	}
	for _, e := range l.Endpoints {
		fmt.Fprintln(table, e.row())
	}
	if len(l.LeftOut) > 0 {
		fmt.Fprintln(table, "\nLeft out:")
	}
	for _, e := range l.LeftOut {
		fmt.Fprintln(table, "  "+e.row())
	}
	for _, note := range l.Notes {
		fmt.Fprintln(table, "\n"+withoutControls(note))
	}
	if len(l.Nearest) > 0 {
		fmt.Fprintln(table, "\nThe nearest operations:")
	}
	for _, e := range l.Nearest {
		fmt.Fprintln(table, "  "+withoutControls(e.String()))
	}
	return table.Flush()
}

func (e listedEndpoint) row() string {
	name := e.String()
	if e.New {
		name += " (new)"
	}
	row := withoutControls(name) + "\t" + withoutControls(e.Reason)
	if e.Service != "" {
		row = e.Service + "\t" + row
	}
	return row
}

// withoutControls keeps a repository's text from moving the terminal's cursor.
func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
