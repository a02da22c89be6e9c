// Package telemetry reads the operator's sources over a test's window, and checks them against one
// another and against k6.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/declared"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/elastic"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/prometheus"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/splunk"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// FileVariable names the operator's file.
const FileVariable = "LOADGATE_SOURCES_FILE"

// Sources is what the operator has set up. The zero value has none.
type Sources struct{ list []config.Source }

// FromEnv reads the operator's file, if there is one. It connects to nothing.
func FromEnv(lookup func(string) (string, bool)) (Sources, error) {
	machine, err := settings.Read[settings.Machine](lookup)
	file := machine.SourcesFile
	if err != nil || file == "" {
		return Sources{}, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return Sources{}, fmt.Errorf("%s: %w; point it at the YAML file that lists the telemetry sources, or unset it", FileVariable, err)
	}
	shipped, err := declared.Shipped()
	if err != nil {
		return Sources{}, err
	}
	list, err := config.ParseSources(file, data, shipped, lookup)
	if err != nil {
		return Sources{}, err
	}
	for i, cfg := range list {
		if cfg.CAFile != "" && !filepath.IsAbs(cfg.CAFile) {
			list[i].CAFile = filepath.Join(filepath.Dir(file), cfg.CAFile)
		}
		if _, err := wire.TLS(list[i]); err != nil {
			return Sources{}, fmt.Errorf("%s: sources.%s.ca_file: %w", file, cfg.Name, err)
		}
	}
	return Sources{list: list}, nil
}

// For keeps the sources that name a repository. In a terminal there is no repository, and the file is
// the user's own.
func (s Sources) For(repository string) Sources {
	s.list = slices.DeleteFunc(slices.Clone(s.list), func(cfg config.Source) bool {
		return repository != "" && !covers(cfg.Repositories, repository)
	})
	return s
}

// Unread lists the sources that name no repository, and so serve none of a server's runs.
func (s Sources) Unread() []string {
	s.list = slices.DeleteFunc(slices.Clone(s.list), func(cfg config.Source) bool { return len(cfg.Repositories) > 0 })
	return s.Names()
}

// Names lists the sources in the file's order.
func (s Sources) Names() []string {
	var names []string
	for _, cfg := range s.list {
		names = append(names, cfg.Name)
	}
	return names
}

// Secrets lists the credentials, which no output may show.
func (s Sources) Secrets() []string {
	var secrets []string
	for _, cfg := range s.list {
		secrets = append(secrets, cfg.Secrets...)
	}
	return secrets
}

// allows is covers for a limit that the operator may leave out.
func allows(patterns []string, name string) bool { return len(patterns) == 0 || covers(patterns, name) }

// covers reports whether a pattern matches the name, in any case.
func covers(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
	})
}

type connection interface {
	source.Source
	io.Closer
}

func open(cfg config.Source, redactor *redact.Redactor) connection {
	switch cfg.Kind {
	case config.KindSplunk:
		return splunk.New(cfg, redactor)
	case config.KindPrometheus:
		return prometheus.New(cfg, redactor)
	case config.KindElasticsearch, config.KindOpenSearch:
		return elastic.New(cfg, redactor)
	default:
		return declared.New(cfg, redactor)
	}
}

// ErrNoTicketSource is Fetch's error when none of the repository's sources has such keys.
var ErrNoTicketSource = errors.New("no source that this repository may read has tickets with such a key")

// Fetch reads a ticket from the first of the repository's sources that has it. The text is redacted
// and bounded, and is still someone else's.
func (s Sources) Fetch(ctx context.Context, repository, key string) (title, text string, err error) {
	var failure error
	for _, cfg := range s.For(repository).list {
		if ticket := cfg.Declaration.Ticket; ticket == nil || !ticket.Match.MatchString(key) {
			continue
		}
		if title, text, err = fetch(ctx, cfg, key); err == nil {
			return title, text, nil
		}
		failure = cmp.Or(failure, fmt.Errorf("asking %s: %w", cfg.Name, err))
	}
	return "", "", cmp.Or(failure, ErrNoTicketSource)
}

func fetch(ctx context.Context, cfg config.Source, key string) (title, text string, err error) {
	ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	server := declared.New(cfg, redact.New())
	defer server.Close()
	return server.Ticket(ctx, key)
}
