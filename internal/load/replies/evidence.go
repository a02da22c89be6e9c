package replies

import (
	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/report"
)

const (
	// leastLosses and reverseWeight make a sign test that may be looked at after every reply. Where the
	// sides vary alike, head's losses get this far ahead of base's about once in 200,000 operations.
	leastLosses   = 20
	reverseWeight = 3
	// mostRequests bounds what is remembered of an operation's requests.
	mostRequests = 64
)

// evidence adds up the comparisons of one operation's replies.
type evidence struct {
	// compared counts the pairs in which base had something to lose. lost counts those in which head
	// lost it, and reverse those in which base fell as far short of head.
	compared, lost, reverse int
	// lostKind counts the losses that no difference in the data can cause.
	lostKind int
	// smaller counts the pairs in which head held less, by an ordinary change.
	smaller int
	// outcomes says of each request, by its hash, whether head lost its last reply. wavers is set once
	// head has lost one that it gave before.
	outcomes     map[uint64]bool
	lostRequests int
	wavers       bool

	lossExample, smallerExample *example
}

// example is one comparison, ready for the report.
type example struct {
	loss    loss
	clause  string
	replies report.Replies
}

func (e *evidence) add(request uint64, l loss) {
	e.compared++
	isLost := l >= shrunk
	if isLost {
		e.lost++
	}
	if l >= retyped {
		e.lostKind++
	}
	if l == smaller {
		e.smaller++
	}
	if e.outcomes == nil {
		e.outcomes = map[uint64]bool{}
	}
	if wasLost, seen := e.outcomes[request]; seen {
		e.wavers = e.wavers || isLost && !wasLost
		e.outcomes[request] = isLost
	} else if len(e.outcomes) < mostRequests {
		if e.outcomes[request] = isLost; isLost {
			e.lostRequests++
		}
	}
}

// convincing reports whether head loses its replies, beyond chance and beyond a few rows of data that differ.
func (e *evidence) convincing() bool {
	const (
		// scarce is enough for an endpoint that is too slow to give more, when head lost every one.
		scarce       = 8
		manyRequests = 10
	)
	bar := leastLosses + reverseWeight*e.reverse
	switch {
	case e.lostKind >= bar, e.lost >= scarce && e.lost == e.compared && e.reverse == 0:
		return true
	case e.lost < bar:
		return false
	default:
		// Requests come again, so one row that differs would otherwise be counted many times.
		return e.mostly(e.lost) || e.wavers || e.reverse == 0 && e.lostRequests >= manyRequests && 4*e.lost >= e.compared
	}
}

// inDoubt reports whether more replies could make the losses convincing.
func (e *evidence) inDoubt() bool {
	const rarest = 100
	return e.lost > reverseWeight*e.reverse && e.lost < leastLosses+reverseWeight*e.reverse && e.lost*rarest >= e.compared
}

func (e *evidence) mostly(count int) bool { return count > 0 && 5*count >= 4*e.compared }

// successes keeps the successful replies. Failures are the measurement's business.
func successes(replies []rounds.Reply) []rounds.Reply {
	var kept []rounds.Reply
	for _, reply := range replies {
		if reply.Succeeded() {
			kept = append(kept, reply)
		}
	}
	return kept
}
