package replies

import (
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/internal/text/format"
)

// loss is how one reply falls short of another to the same request.
type loss int

const (
	noLoss loss = iota
	// smaller is an ordinary change, but one that can explain a faster reply.
	smaller
	// shrunk and emptied could also come from a difference in the data.
	shrunk
	emptied
	// retyped is another kind of content, and replaced is no content: an error, a redirect or a stand-in page.
	retyped
	replaced
)

// fewRows is how many rows a new filter may always take away.
const fewRows = 3

// lossOf compares the digests of two successful replies. write marks those to a request that changes data.
func lossOf(before, after digest, write bool) loss {
	switch {
	case before.kind == kindRedirect || before.kind == kindError:
		return noLoss
	case after.kind == kindRedirect || after.kind == kindError,
		after.complains && !before.mayComplain && after.content <= before.content:
		return replaced
	case before.holdsNothing():
		if before.kind == kindJSON && after.kind == kindPage {
			return retyped
		}
		return noLoss
	case write && !before.unread && before.content == 0:
		// A bare acknowledgement of a write has nothing to lose.
		return noLoss
	case before.unread || after.unread:
		return unreadLoss(before, after)
	case after.values == 0:
		return emptied
	case before.kind != after.kind:
		// Text that becomes JSON of about its size is an ordinary change.
		if before.kind == kindText && after.kind == kindJSON && 2*after.size >= before.size {
			return noLoss
		}
		return retyped
	default:
		return contentLoss(before, after)
	}
}

func contentLoss(before, after digest) loss {
	halved := 2*after.content <= before.content
	lostRows := before.rows - after.rows
	switch {
	case before.content == 0:
		return noLoss
	case after.content == 0 && (before.rows > 0 || 2*after.values <= before.values),
		before.rows > 0 && halved && slices.Contains(after.emptyLists, before.list):
		return emptied
	case after.rows > 0 && lostRows > 0 && lostRows <= fewRows && 3*after.content*before.rows > before.content*after.rows:
		return smaller
	// Rows that are only grouped anew keep their content.
	case lostRows > fewRows && 2*after.rows <= before.rows && 3*after.content <= 2*before.content,
		3*after.content <= before.content && before.content-after.content > fewRows,
		10*after.text <= before.text && before.text >= 1000:
		return shrunk
	case 10*after.content < 9*before.content && after.values < before.values:
		return smaller
	default:
		return noLoss
	}
}

// unreadLoss has only types and sizes to go on, and a size may be that of a compressed body.
func unreadLoss(before, after digest) loss {
	switch {
	case after.holdsNothing() && (before.size == 0 || before.size > 2*after.size+100):
		return emptied
	case before.kind != after.kind && (before.kind == kindFile || after.kind == kindPage):
		return retyped
	case after.size > 0 && 50*after.size <= before.size:
		return shrunk
	default:
		return noLoss
	}
}

// describe is a clause on what head answers, against base.
func (l loss) describe(base, head digest) string {
	switch {
	case l == emptied:
		return "gets an empty reply from head, against " + base.amount(base.rows > 0) + " on base"
	case l == replaced && head.complains:
		return "gets an error from head under a success status, and none from base"
	case l == replaced && base.kind == head.kind:
		return "gets from head what a request that reaches no handler gets, and a real reply from base"
	case l >= retyped:
		return fmt.Sprintf("gets %s from head, against %s on base", head.kind, base.kind)
	default:
		inRows := head.rows > 0 && head.rows < base.rows
		return fmt.Sprintf("gets a smaller reply from head, with %s against %s on base", head.amount(inRows), base.amount(inRows))
	}
}

func (d digest) amount(inRows bool) string {
	switch {
	case inRows:
		return format.Count(d.rows, "row")
	case d.unread && d.size == 0:
		return "a long one"
	default:
		return format.Count(d.size, "byte")
	}
}
