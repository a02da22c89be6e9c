package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/load/measure"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// clue is a way in which head may differ from base.
type clue int

const (
	slower clue = iota
	slowsDown
	queue
	newQueue
	slowerAlone
	stalls
	idleSlowdown
	moreCPU
	workGrows
	moreReading
	moreLogging
	repeatedQuery
	addedQuery
	slowerQuery
	moreRows
	moreBlocks
	tableScan
	outgrows
	lostIndexes
	lockWaits
	poolFull
	fewerConnections
	heldConnections
	starved
	moreCalls
	slowerCall
	memoryGrows
	threadsGrow
	filesGrow
	newError
	newChatter
	tellingReply
	bareReply
	throttled
	unanswered
	hangsUp
	died
	saysPool
	saysLock
	saysFiles
	saysThreads
	saysMemory
)

// The sources of local findings.
const (
	fromLoad     = "k6"
	fromProcess  = "process"
	fromLogs     = "logs"
	fromPostgres = "postgres"
	fromDiff     = "diff"
	fromProfile  = "profile"
)

// inquiry is the clues on one endpoint.
type inquiry struct {
	Facts
	row     measure.Measured
	name    string
	seen    probe.Endpoint
	counted counters.Finding
	// findings holds the clues' findings, and those that rule something out.
	findings []report.Finding
	clues    map[clue]report.Finding
	// words is what the service said about its failures.
	words string
}

func inquire(facts Facts, row measure.Measured) *inquiry {
	in := &inquiry{Facts: facts, row: row, name: NameOf(row), clues: map[clue]report.Finding{}}
	in.seen, in.counted = facts.Local.Of(in.name), facts.Counts.Of(row.Operation)
	in.examineFailures()
	in.examineWork()
	in.examineTiming()
	in.examineHoldings()
	in.examineConnections()
	in.examineCounts()
	in.examineQueries()
	in.examineSpans()
	return in
}

// note keeps a finding, and returns it.
func (in *inquiry) note(kind, source string, values probe.Pair, unit, text string) report.Finding {
	return in.noteOn("", kind, source, values, unit, text)
}

func (in *inquiry) noteOn(subject, kind, source string, values probe.Pair, unit, text string) report.Finding {
	f := report.Finding{
		Kind: kind, Source: source, Endpoint: in.name, Subject: subject, Text: text,
		Base: stats.Thousandths(values.Base), Head: stats.Thousandths(values.Head), Unit: unit,
	}
	in.findings = append(in.findings, f)
	return f
}

func (in *inquiry) has(clues ...clue) bool {
	return slices.ContainsFunc(clues, func(c clue) bool { _, found := in.clues[c]; return found })
}

// readings lists the telemetry's findings of one kind on this endpoint, or on none in particular.
func (in *inquiry) readings(kind string) []report.Finding {
	return slices.DeleteFunc(slices.Clone(in.Readings), func(f report.Finding) bool {
		return f.Kind != kind || f.Endpoint != "" && f.Endpoint != in.name
	})
}

// users is the most requests that can have been under way at once.
func (in *inquiry) users() float64 { return float64(cmp.Or(in.row.Users, in.Result.Method.Users, 1)) }

// mayExplain reports whether this much more time in each request could be most of the slowdown, if
// every other user had to wait for it too.
func (in *inquiry) mayExplain(addedMS float64) bool {
	return addedMS*in.users() >= 0.25*in.seen.Mean.Added() && addedMS >= 0.2*in.seen.Fastest.Added()
}

// amount writes a count that is an average.
func amount(value float64) string {
	if value >= 9.95 {
		return format.Thousands(int(math.Round(value)))
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0")
}

func amountOf(value float64, one, several string) string {
	if amount(value) == "1" {
		return "1 " + one
	}
	return amount(value) + " " + several
}

func seconds(value float64) string { return fmt.Sprintf("%.1f s", value) }

// exceeds reports whether head's figure is above base's by both a factor and a margin.
func exceeds(p probe.Pair, factor, margin float64) bool {
	return p.Head >= factor*p.Base && p.Added() >= margin
}

func pairOf(f report.Finding) probe.Pair { return probe.Pair{Base: f.Base, Head: f.Head} }
