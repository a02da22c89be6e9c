package replies

import (
	"hash/maphash"
	"net/http"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/redact"
)

var requestSeed = maphash.MakeSeed()

// watch is all that is known of one operation's replies.
type watch struct {
	rounds.Operation
	base, head promise
	redactor   *redact.Redactor
	evidence

	// headAlone marks an operation for which base gives no reply worth comparing with.
	headAlone bool
	// standIn is the look of what head answers where no handler runs, if it answered this operation so.
	standIn string
	// fullest is head's fullest reply so far, and baseKind what base answered before the load.
	fullest  *digest
	baseKind kind
	// underLoad counts the pairs of timed rounds, and deserted those in which both sides had stopped serving.
	underLoad, deserted int
	desertedExample     *example

	// request is one that head was sent.
	request rounds.Request
	// lone is base's quickest reply to a single user.
	lone time.Duration
	// accepts is set when head answers 202, and backlog says how its work behind that is slower.
	accepts bool
	backlog string
}

// noteHead takes what head's replies show by themselves.
func (w *watch) noteHead(replies []rounds.Reply) {
	for _, reply := range replies {
		w.accepts = w.accepts || reply.Status == http.StatusAccepted
		if w.request.Method == "" {
			w.request = reply.Request
		}
	}
}

// compare takes the replies that both sides gave to the same requests.
func (w *watch) compare(base, head []rounds.Reply, underLoad bool) {
	if w.headAlone {
		return
	}
	bySerial := make(map[int]rounds.Reply, len(base))
	for _, reply := range successes(base) {
		bySerial[reply.Serial] = reply
	}
	for _, fromHead := range successes(head) {
		if fromBase, ok := bySerial[fromHead.Serial]; ok {
			w.comparePair(fromBase, fromHead, underLoad)
		}
	}
}

func (w *watch) comparePair(fromBase, fromHead rounds.Reply, underLoad bool) {
	base, head := digestOf(fromBase), digestOf(fromHead)
	if w.noteDesertion(base, head, underLoad) && w.desertedExample == nil {
		w.desertedExample = w.example(replaced, "was answered with "+string(head.kind)+" by both sides under load", fromBase, fromHead)
	}
	l := lossOf(base, head, !w.Safe())
	if w.standIn != "" && lookOf(fromHead) == w.standIn && lookOf(fromBase) != w.standIn {
		l = replaced
	}
	if l == noLoss && lossOf(head, base, !w.Safe()) >= shrunk {
		w.reverse++
	}
	because := explanation(w.base, w.head, l, base, head, fromHead.Request.Target)
	counted := l
	if because != "" || underLoad && w.dataMayExplain(l, base, head) {
		counted = smaller
	}
	if w.fullest == nil || head.content > w.fullest.content {
		w.fullest = &head
	}
	if l != noLoss || !base.holdsNothing() && !base.unread && !head.unread {
		sent := [...]string{fromBase.Request.Target, fromHead.Request.Target, fromHead.Request.Body}
		w.add(maphash.Comparable(requestSeed, sent), counted)
	}

	switch {
	case counted >= shrunk && w.lossExample == nil:
		w.lossExample = w.example(l, l.describe(base, head), fromBase, fromHead)
	case counted == smaller && w.smallerExample == nil:
		if w.smallerExample = w.example(l, l.describe(base, head), fromBase, fromHead); because != "" {
			w.smallerExample.clause += ", as the " + because + " in head's spec explains"
		}
	}
}

// dataMayExplain reports whether a loss could be only that base has more of the rows that the load
// adds, as when head caches or pages a list, or some writes fail. Head then still gives what it gave before.
func (w *watch) dataMayExplain(l loss, base, head digest) bool {
	const manyRows = 10
	if l != shrunk && l != emptied || l == emptied && base.rows >= manyRows || w.baseKind == "" {
		return false
	}
	return lossOf(*w.fullest, head, !w.Safe()) < shrunk
}

// noteDesertion counts the pairs in which the load has cost both sides their replies, as when a session ends.
func (w *watch) noteDesertion(base, head digest, underLoad bool) bool {
	if !underLoad {
		if w.baseKind == "" {
			w.baseKind = base.kind
		}
		return false
	}
	w.underLoad++
	deserted := w.baseKind != "" && base.kind != w.baseKind && head.kind == base.kind && (base.kind == kindRedirect || base.kind == kindError)
	if deserted {
		w.deserted++
	}
	return deserted
}
