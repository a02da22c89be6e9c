package diagnosis

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/load/counters"
	"github.com/loadgate/loadgate/internal/text/format"
)

// examineCounts takes what was counted at two sizes of data, before the timed rounds.
func (in *inquiry) examineCounts() {
	// The largest page may have been too slow to count, and has the fault of the endpoint's other requests.
	for _, sibling := range in.Result.Endpoints {
		if !in.counted.Counted && in.counted.Fault == nil && NameOf(sibling) == in.name {
			in.counted = in.Counts.Of(sibling.Operation)
		}
	}
	fault := in.counted.Fault
	if fault == nil {
		return
	}
	source := string(in.Counts.Database)
	in.clues[outgrows] = in.noteOn(fault.Statement, "scaling", source, probe.Pair{Base: fault.Base, Head: fault.Head}, fault.Unit+" a request", "a request "+fault.Clause)
	if fault.Lack == counters.Lost {
		in.clues[lostIndexes] = in.note("lost_indexes", source, probe.Pair{Base: float64(len(in.Counts.LostIndexes))}, "indexes", "head "+in.Counts.Losses())
	}
}

// countedQueries puts the counts in the form of the probe's, for a database that the probe does not watch.
func (in *inquiry) countedQueries() *probe.Queries {
	q := &probe.Queries{Calls: probe.Pair{Base: in.counted.Base.Calls, Head: in.counted.Head.Calls}}
	if r := in.counted.Repeated; r != nil {
		q.Statements = []probe.Statement{{Text: r.Statement, Calls: probe.Pair{Base: r.Base, Head: r.Head}}}
	}
	return q
}

// countedRule is the rule for the fault that the counts show. They are proof enough, so it needs no other clue.
func (in *inquiry) countedRule() *rule {
	fault := in.counted.Fault
	r := *ruleFor(Kind(fault.Kind))
	r.required, r.supporting = []weight{{outgrows, 0.9}}, []weight{{lostIndexes, 0.5}, {slower, 0.2}}
	if fault.Statement == "" {
		r.meaning = "The list has no limit"
	}
	switch fault.Lack {
	case counters.Lost:
		r.meaning = fmt.Sprintf("Head lost the index %s, which {subject} needs", format.Quote(fault.Index.Name))
	case counters.Defeated:
		r.meaning = fmt.Sprintf("The index %s is there, but {subject} is written so that it cannot use it", format.Quote(fault.Index.Name))
		r.sign = queryChanged
	case counters.Absent:
		r.sign = queryChanged
	}
	return &r
}
