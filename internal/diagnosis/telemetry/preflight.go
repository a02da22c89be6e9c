package telemetry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/wire"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// Status is how one source has done so far. It is journalled.
type Status struct {
	Name string `json:"name"`
	// Identity is nil until the source has known the service.
	Identity *source.Identity `json:"identity,omitempty"`
	// Problem is a clause that says why it gave nothing, or less than it should.
	Problem string `json:"problem,omitempty"`
	// Down means that it is not asked again.
	Down bool `json:"down,omitempty"`
	// Counted means that it holds requests of the test.
	Counted bool `json:"counted,omitempty"`
}

const (
	// glance is all the time that a passing run gives a source in a step.
	glance = 2 * time.Second
	// firstPause doubles with each retry, up to longestPause.
	firstPause, longestPause = 250 * time.Millisecond, 4 * time.Second
	// attemptsWhenDown is how often in a row a source may fail to answer.
	attemptsWhenDown = 3
)

// Preflight checks, in parallel, that each source answers and knows the service.
func (s Sources) Preflight(ctx context.Context, test Test) []Status {
	var asked []config.Source
	for _, cfg := range s.list {
		// Starting a program takes seconds, which a passing run is spared.
		if !test.Passed || cfg.Command == "" {
			asked = append(asked, cfg)
		}
	}
	statuses := make([]Status, len(asked))
	var working sync.WaitGroup
	for i, cfg := range asked {
		working.Go(func() { statuses[i] = preflight(ctx, cfg, test) })
	}
	working.Wait()
	return statuses
}

func preflight(ctx context.Context, cfg config.Source, test Test) Status {
	q, err := test.query(cfg)
	if err != nil {
		return Status{Name: cfg.Name, Problem: test.word(cfg, err), Down: true}
	}
	server := open(cfg, test.Redactor)
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, test.timeout(cfg))
	defer cancel()
	for attempt := 1; ; attempt++ {
		identity, err := identify(ctx, cfg, server, q)
		if err == nil {
			return Status{Name: cfg.Name, Identity: &identity}
		}
		if isAbsent(err) || source.IsLasting(err) || test.Passed || attempt == attemptsWhenDown || !pause(ctx, attempt) {
			return Status{Name: cfg.Name, Problem: test.word(cfg, err), Down: !isAbsent(err)}
		}
	}
}

func identify(ctx context.Context, cfg config.Source, server source.Source, q source.Query) (source.Identity, error) {
	identity, err := server.Preflight(ctx, q)
	switch {
	case err != nil || allows(cfg.Services, identity.Service):
		return identity, err
	case identity.Service == "":
		return identity, source.ErrUnknownService
	default:
		return identity, notAllowed("service", identity.Service)
	}
}

func isAbsent(err error) bool { return errors.As(err, new(source.Absent)) }

func (t Test) timeout(cfg config.Source) time.Duration {
	if t.Passed {
		return min(cfg.Timeout, glance)
	}
	return cfg.Timeout
}

func (t Test) word(cfg config.Source, err error) string {
	if errors.Is(err, wire.ErrTimeout) {
		return fmt.Sprintf("it did not answer within %s", t.timeout(cfg))
	}
	return t.Redactor.String(err.Error())
}

// pause waits before the next attempt, and reports whether there is still time for one.
func pause(ctx context.Context, attempt int) bool {
	select {
	case <-time.After(min(firstPause<<min(attempt-1, 8), longestPause)):
		return true
	case <-ctx.Done():
		return false
	}
}
