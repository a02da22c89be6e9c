// Package declared reads any MCP server as a source, by a declaration of its tools and their replies.
package declared

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

//go:embed shipped/*.yml
var shipped embed.FS

// Shipped returns the declarations that come with loadgate, by kind.
func Shipped() (map[string]config.Declaration, error) {
	files, err := fs.Glob(shipped, "shipped/*.yml")
	if err != nil {
		return nil, err
	}
	declarations := map[string]config.Declaration{}
	for _, file := range files {
		data, err := shipped.ReadFile(file)
		if err == nil {
			declarations[strings.TrimSuffix(path.Base(file), ".yml")], err = config.ParseDeclaration(file, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return declarations, nil
}

// Source is one declared server.
type Source struct {
	*wire.MCP
	api *wire.HTTP
	cfg config.Source
}

// New connects to nothing yet.
func New(cfg config.Source, redactor *redact.Redactor) *Source {
	return &Source{MCP: wire.NewMCP(cfg, redactor), api: wire.NewHTTP(cfg, redactor), cfg: cfg}
}

// Close drops the connections.
func (s *Source) Close() error { return errors.Join(s.MCP.Close(), s.api.Close()) }

// Preflight checks the tools. A declared server cannot be asked which services it knows, so the
// likeliest name that is safe in any query language serves.
func (s *Source) Preflight(ctx context.Context, q source.Query) (source.Identity, error) {
	for _, read := range s.cfg.Declaration.Reads {
		if _, err := s.findTool(ctx, read.Call); err != nil {
			return source.Identity{}, err
		}
	}
	if i := slices.IndexFunc(q.Names, plainWord.MatchString); i >= 0 {
		return source.Identity{Service: q.Names[i]}, nil
	}
	return source.Identity{}, nil
}

// findTool refuses a tool whose annotations do not say that it only reads. One with none is taken on
// the operator's word.
func (s *Source) findTool(ctx context.Context, call config.Call) (string, error) {
	if call.Post != "" {
		return "", nil
	}
	tool, err := s.Tool(ctx, call.Tool...)
	if err != nil {
		return "", err
	}
	switch hints := tool.Annotations; {
	case hints == nil || hints.ReadOnlyHint:
	case hints.DestructiveHint != nil:
		return "", source.Lastingf("its tool %s is not read-only, and so was not called", s.Quote(tool.Name))
	// The SDK reads a missing hint as false, so a tool with only a title comes here too. Shipped calls are known to read.
	case !call.ReadOnly && s.cfg.Kind == config.KindMCP:
		return "", source.Lastingf("its tool %s is not marked as read-only, and so was not called; if it only reads, its operator can set `read_only: true`", s.Quote(tool.Name))
	}
	return tool.Name, nil
}

// Read makes each call for each account. It fails only when all of them do.
func (s *Source) Read(ctx context.Context, q source.Query) (source.Reading, error) {
	var reading source.Reading
	var failures []error
	for _, account := range s.cfg.Accounts {
		for _, read := range s.cfg.Declaration.Reads {
			rows, err := s.rows(ctx, read, runValues(q), account)
			if err != nil {
				if account.Name != "" {
					err = fmt.Errorf("for the account %s, %w", s.Quote(account.Name), err)
				}
				failures, reading.Gaps = append(failures, err), append(reading.Gaps, err.Error())
				reading.Late = reading.Late || !source.IsLasting(err)
			}
			reading.Findings = append(reading.Findings, s.findings(q, read, account, rows)...)
		}
	}
	if len(failures) > 0 && len(failures) == len(s.cfg.Accounts)*len(s.cfg.Declaration.Reads) {
		return source.Reading{}, failures[0]
	}
	return reading, nil
}

func (s *Source) call(ctx context.Context, call config.Call, known values, account config.Account) (gjson.Result, error) {
	tool, err := s.findTool(ctx, call)
	if err != nil {
		return gjson.Result{}, err
	}
	template, particular := call.ArgumentsFor[tool]
	if !particular {
		template = call.Arguments
	}
	arguments, err := known.with(account).fill(gjson.ParseBytes(template))
	if err != nil {
		return gjson.Result{}, err
	}
	if call.Post != "" {
		return s.api.Post(ctx, call.Post, arguments)
	}
	reply, err := s.Call(ctx, tool, arguments)
	// Python's servers wrap a result that is not an object in one, and a string may hold JSON.
	if fields := reply.Map(); len(fields) == 1 && fields["result"].Exists() {
		reply = fields["result"]
	}
	if reply.Type == gjson.String && gjson.Valid(reply.Str) {
		reply = gjson.Parse(reply.Str)
	}
	return reply, err
}

func (s *Source) rows(ctx context.Context, read config.Read, known values, account config.Account) ([]gjson.Result, error) {
	reply, err := s.call(ctx, read.Call, known, account)
	if err != nil {
		return nil, err
	}
	for field, want := range read.Require {
		if got := reply.Get(field).String(); got != want {
			return nil, fmt.Errorf("%s failed: %s", s.Quote(read.Name()), s.Quote(cmp.Or(reply.Get("message").Str, field+" is "+cmp.Or(got, "missing"))))
		}
	}
	if read.Rows == "" {
		return reply.Array(), nil
	}
	rows := unwrap(reply, read.Rows).Get(read.Rows)
	if !rows.Exists() {
		return nil, source.Lastingf("the reply of %s has no %s: %s", s.Quote(read.Name()), s.Quote(read.Rows), s.Quote(reply.String()))
	}
	return rows.Array(), nil
}

// unwrap goes into `data`, where some releases of a server put their reply, if the path is not at the top.
func unwrap(reply gjson.Result, path string) gjson.Result {
	if inner := reply.Get("data"); !reply.Get(path).Exists() && inner.IsObject() {
		return inner
	}
	return reply
}

const mostRows = 5

func (s *Source) findings(q source.Query, read config.Read, account config.Account, rows []gjson.Result) []report.Finding {
	var findings []report.Finding
	for _, row := range rows {
		finding := report.Finding{Kind: source.KindContext, Source: s.Name(), Unit: read.Unit, Subject: s.Clean(field(row, read.Subject).String())}
		if moment, ok := timeOf(field(row, read.Time)); ok {
			if from, to := q.Seconds(); moment.Unix() < from || moment.Unix() >= to {
				continue
			}
			finding.At = q.At(moment)
		}
		finding.Text = config.Placeholder.ReplaceAllStringFunc(read.Text, func(found string) string {
			return s.show(field(row, config.Placeholder.FindStringSubmatch(found)[1]))
		})
		// A value that belongs to neither side stands in the text only: as head's, it would read as a change.
		switch value := wire.Number(field(row, read.Value)); q.SideOf(field(row, read.Side).String()) {
		case source.Base:
			finding.Base, finding.Text = value, finding.Text+", on base"
		case source.Head:
			finding.Head, finding.Text = value, finding.Text+", on head"
		}
		if account.Name != "" {
			finding.Text += ", in the account " + s.Quote(account.Name)
		}
		finding.Text = strings.Join(strings.Fields(finding.Text), " ")
		if findings = append(findings, finding); len(findings) == mostRows {
			break
		}
	}
	return findings
}

// field prefers a key of exactly that name, such as CloudWatch's @message, to a path.
func field(row gjson.Result, name string) gjson.Result {
	if name == "" {
		return gjson.Result{}
	}
	if exact := wire.Field(row, name); exact.Exists() {
		return exact
	}
	return row.Get(name)
}

func (s *Source) show(value gjson.Result) string {
	text := s.Clean(value.String())
	if plainNumber.MatchString(text) {
		return text
	}
	return s.Quote(cmp.Or(value.String(), "none"))
}

func timeOf(value gjson.Result) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339Nano, time.DateTime} {
		if moment, err := time.Parse(layout, value.String()); err == nil {
			return moment, true
		}
	}
	// No count of seconds in this era is as large as any count of milliseconds.
	epoch := wire.Number(value)
	if epoch < 1e11 {
		epoch *= 1000
	}
	return time.UnixMilli(int64(epoch)), epoch > 0
}
