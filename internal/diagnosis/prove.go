package diagnosis

import (
	"slices"

	"github.com/loadgate/loadgate/report"
)

// profileWeight is how sure a profile alone makes a cause.
const profileWeight = 0.85

// prove joins the cause that the clues suggest, which may be nil, to the profiles and the diff. It
// returns the cause to name and its lines, or nil when all that is left is a guess.
func (in *inquiry) prove(h *hypothesis, lines []line, change Change) (*hypothesis, []report.Location) {
	var shows *sign
	var places []report.Location
	if h != nil {
		shows, places = h.sign, in.locate(h, lines, change)
	}
	found := in.blame(change, lines, shows)
	switch {
	case found == nil, h.citesSchema(places), h.fetchesTooMuch() && len(places) > 0:
	case len(found.places) > 0 && (found.direct() || len(places) == 0 || !h.inDatabase):
		places = found.places
	case h != nil && h.kind == AddedWait && !found.call().frame.Rough && change.onlyEdit(lines) == nil:
		places = nil // A new wait that ran would be in the profile.
	}
	if h != nil && !h.proven && !h.borneOut(found, places, change.onlyEdit(lines)) {
		h = nil
	}
	switch {
	case h == nil && found == nil:
		return nil, nil
	case h == nil:
		h, places = &hypothesis{rule: ruleFor(found.kind(in)), proven: true}, found.places
	}
	// On a busy machine, work can pass for waiting. Waiting never passes for work.
	if (h.kind == AddedWait || h.kind == Serialized) && found != nil && citedAmong(h.signed, places) == nil && found.computes(in.Profiles) {
		h = &hypothesis{rule: ruleFor(CPUWork), proven: true}
	}
	h.keepSignAt(places)
	if found != nil && (len(places) == 0 || slices.Equal(places, found.places)) {
		h.addProfile(found.finding(in))
	}
	return h, places
}

// citesSchema reports whether the lines are those that drop an index. A profile would show only the
// queries that miss it. h may be nil.
func (h *hypothesis) citesSchema(places []report.Location) bool {
	return h != nil && h.sign == indexDropped && citedAmong(h.signed, places) != nil
}

// fetchesTooMuch reports whether the cause is too many rows. The profile then shows whatever handles them,
// and not the line that asks for them. h may be nil.
func (h *hypothesis) fetchesTooMuch() bool {
	return h != nil && (h.kind == UnboundedList || h.kind == AppPaging)
}

// citedAmong is the one of the lines that is the first of the places, or nil.
func citedAmong(lines []line, places []report.Location) *line {
	for _, l := range lines {
		if len(places) > 0 && place(l.cited()) == place(places[0]) {
			return &l
		}
	}
	return nil
}

// borneOut reports whether a cause that only the look of a line suggests can stand: the profiles lead to
// that line, or the change has no other edit.
func (h *hypothesis) borneOut(found *blame, places []report.Location, onlyEdit []line) bool {
	return citedAmong(h.signed, places) != nil && (onlyEdit != nil || found != nil && slices.Equal(found.places, places))
}

// keepSignAt drops what the diff says of any line but the one that is cited.
func (h *hypothesis) keepSignAt(places []report.Location) {
	at := slices.IndexFunc(h.evidence, func(e weighed) bool { return e.Source == fromDiff })
	if at < 0 {
		return
	}
	if l := citedAmong(h.signed, places); l != nil {
		h.evidence[at].Finding = h.sign.finding(*l, h.evidence[at].Endpoint)
	} else {
		h.evidence = slices.Delete(h.evidence, at, at+1)
	}
}

// addProfile lets the profile give the sentence, unless the cause is a narrow one with figures of its own.
func (h *hypothesis) addProfile(f report.Finding) {
	at := 0
	if h.proven && !h.broad && h.kind != MemoryLeak || h.kind == AddedQueries || h.kind == NewErrors {
		at = 1
	}
	h.evidence = slices.Insert(h.evidence, at, weighed{f, weight{-1, profileWeight}})
	if h.proven {
		h.confidence = max(h.confidence, profileWeight)
	} else {
		// The profile proves the line. What the line does is still read from its looks.
		h.rule = new(*h.rule)
		h.meaning = h.suspicion
	}
}
