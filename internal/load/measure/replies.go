package measure

import (
	"cmp"
	"slices"

	"github.com/loadgate/loadgate/internal/load/rounds"
)

// Reply is a failed request's answer. Status zero is no answer, and Body is then k6's reason.
type Reply struct {
	Status int    `json:"status"`
	Body   string `json:"body"`
}

// replyCounts keeps a few different failed replies of each side.
type replyCounts struct {
	base, head map[Reply]int
}

func (c *replyCounts) add(played rounds.Pair) {
	if c.base == nil {
		c.base, c.head = map[Reply]int{}, map[Reply]int{}
	}
	countReplies(c.base, played.Base.Failed)
	countReplies(c.head, played.Head.Failed)
}

func countReplies(counts map[Reply]int, failed []rounds.Reply) {
	const most = 32
	for _, r := range failed {
		if reply := (Reply{r.Status, r.Body}); counts[reply] > 0 || len(counts) < most {
			counts[reply]++
		}
	}
}

// dominant is the reply that head gave most often beyond base, or nil when head gave none.
func (c *replyCounts) dominant() *Reply {
	excessByStatus := map[int]int{}
	var replies []Reply
	for reply, count := range c.head {
		excessByStatus[reply.Status] += count
		replies = append(replies, reply)
	}
	for reply, count := range c.base {
		excessByStatus[reply.Status] -= count
	}
	if len(replies) == 0 {
		return nil
	}
	best := slices.MaxFunc(replies, func(a, b Reply) int {
		return cmp.Or(
			cmp.Compare(excessByStatus[a.Status], excessByStatus[b.Status]),
			cmp.Compare(c.head[a]-c.base[a], c.head[b]-c.base[b]),
			cmp.Compare(a.Body, b.Body), cmp.Compare(a.Status, b.Status))
	})
	return &best
}
