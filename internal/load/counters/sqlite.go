package counters

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/loadgate/loadgate/internal/load/counters/hooks"
	"github.com/loadgate/loadgate/internal/load/data"
)

const (
	// samples is how many calls of a statement are replayed. They stand for the rest.
	samples = 3
	// longestEntry and longestSpan bound what is read of a log that the service can write anything to.
	longestEntry, longestSpan = 16 << 20, 256 << 20
)

// sqliteMeter reads the statements that a hook logs, and learns what they cost by running them again
// on copies of the databases.
type sqliteMeter struct {
	log      *os.File
	from     int64
	replicas []*replica
}

func newSQLite(ctx context.Context, databases []data.Database, logPath string) (*sqliteMeter, error) {
	// Exclusive creation follows no link that the service may have left in its folder.
	log, err := os.OpenFile(logPath, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("make the log of statements: %w", err)
	}
	m, noticed := &sqliteMeter{log: log}, time.After(hooks.Lag)
	for _, database := range databases {
		r, err := newReplica(ctx, database)
		if err != nil {
			m.Close(ctx)
			return nil, err
		}
		m.replicas = append(m.replicas, r)
	}
	<-noticed
	return m, nil
}

func (m *sqliteMeter) Begin(context.Context) (err error) {
	m.from, err = m.log.Seek(0, io.SeekEnd)
	return err
}

// sample is a call, and whether the service read only its first row.
type sample struct {
	Call
	first bool
}

func (m *sqliteMeter) End(ctx context.Context) (Usage, error) {
	end, err := m.log.Seek(0, io.SeekEnd)
	if err != nil {
		return Usage{}, err
	}
	usage, sampled, err := readLog(io.NewSectionReader(m.log, m.from, min(max(end-m.from, 0), longestSpan)))
	for fingerprint, calls := range sampled {
		usage.Statements[fingerprint] = m.price(ctx, usage.Statements[fingerprint], calls)
	}
	return usage, errors.Join(err, ctx.Err())
}

// readLog gives the calls, and a few of each statement's in full. It passes over lines that are not whole.
func readLog(log io.Reader) (Usage, map[string][]*sample, error) {
	var calls transcript
	sampled, latest := map[string][]*sample{}, &sample{}
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, longestEntry)
	for lines.Scan() {
		var entry hooks.Entry
		if json.Unmarshal(lines.Bytes(), &entry) != nil {
			continue
		}
		if entry.SQL != "" {
			latest = &sample{Call: Call{SQL: entry.SQL}}
			for _, arg := range entry.Args {
				latest.Args = append(latest.Args, arg.Bindable())
			}
			if fingerprint := calls.record(Statement{Cost: Cost{Calls: 1}, Example: latest.Call}); fingerprint != "" && len(sampled[fingerprint]) < samples {
				sampled[fingerprint] = append(sampled[fingerprint], latest)
			}
		}
		latest.first = entry.First
	}
	return calls.finish(), sampled, lines.Err()
}

// price adds what the samples cost, and their median for each call beyond them.
func (m *sqliteMeter) price(ctx context.Context, s Statement, calls []*sample) Statement {
	var costs []Cost
	for _, call := range calls {
		for _, r := range m.replicas {
			if cost, ok := r.replay(ctx, *call); ok {
				costs = append(costs, cost)
				break
			}
		}
	}
	if s.Unpriced = len(costs) == 0; s.Unpriced {
		return s
	}
	s.Cost = s.Plus(typicalCost(costs), s.Calls-float64(len(costs)))
	for _, cost := range costs {
		s.Cost = s.Plus(cost, 1)
	}
	return s
}

// Busy lists none, since a hook logs a statement before it runs.
func (m *sqliteMeter) Busy(context.Context) ([]int64, error) { return nil, nil }

func (m *sqliteMeter) Scans(ctx context.Context, call Call) ([]Scan, bool) {
	for _, r := range m.replicas {
		if scans, ok := r.scans(ctx, call); ok {
			return scans, true
		}
	}
	return nil, false
}

func (m *sqliteMeter) Close(context.Context) {
	_ = os.Remove(m.log.Name()) // The service's folder may have gone.
	_ = m.log.Close()
	for _, r := range m.replicas {
		r.close()
	}
}
