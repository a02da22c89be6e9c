package replies

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/format"
)

// The work behind a 202 is seen only roughly, so it must be several times slower, in each of several
// bursts, before it is a regression.
const (
	burstRequests = 4
	bursts        = 3
	slowerBy      = 4
	leastDelay    = 250 * time.Millisecond
	// longestWait is how long one burst's work is waited for.
	longestWait = 10 * time.Second
)

// findBacklog says, as a clause, how the work that head accepts is slower than base's. It is empty
// where that is not so, or cannot be seen.
func (c *comparer) findBacklog(ctx context.Context, w *watch) (string, error) {
	clause, err := c.backlogByStatus(ctx, w)
	if clause != "" || err != nil || c.PIDs == nil {
		return clause, err
	}
	return c.backlogByCPU(ctx, w)
}

// backlogByStatus follows the address at which a reply says that its job can be watched.
func (c *comparer) backlogByStatus(ctx context.Context, w *watch) (string, error) {
	// A worker that wakes every so often delays a burst by any part of its period. Base's slowest of
	// several in a row has waited a whole one, and head must miss the bar that it sets every time.
	var base, bar time.Duration
	for _, count := range []int{1, bursts - 1} {
		cleared := false
		for range count {
			took, done, err := c.timeJobs(ctx, w, rounds.Base, longestWait/slowerBy)
			if err != nil {
				return "", err
			}
			base, cleared = max(base, took), cleared || !done
		}
		bar = slowerBy*base + 2*leastDelay
		for range count {
			// Head gets its bursts even when there is nothing left to learn, to keep the data equal.
			patience := bar
			if cleared {
				patience = 0
			}
			_, done, err := c.timeJobs(ctx, w, rounds.Head, patience)
			if err != nil {
				return "", err
			}
			cleared = cleared || done
		}
		if cleared {
			return "", nil
		}
	}
	return fmt.Sprintf("takes more than %s to finish %d accepted requests, by their status addresses, against %s on base",
		format.MS(milliseconds(bar)), burstRequests, format.MS(milliseconds(base))), nil
}

// timeJobs sends a burst, and waits until its jobs are done. Work that cannot be followed counts as done.
func (c *comparer) timeJobs(ctx context.Context, w *watch, side rounds.Side, patience time.Duration) (took time.Duration, done bool, err error) {
	pair, err := c.play(ctx, w, rounds.Order{Sides: []rounds.Side{side}, Requests: burstRequests})
	if err != nil {
		return 0, false, err
	}
	round := pair.On(side)
	for _, accepted := range round.Kept {
		for address := statusAddress(accepted); address != ""; {
			asked := time.Since(round.Start)
			status, err := c.follow(ctx, w.Operation, side, address)
			if err != nil {
				return 0, false, err
			}
			if !isPending(status) {
				break
			}
			if asked > patience {
				return asked, false, nil
			}
			if err := pause(ctx, 25*time.Millisecond); err != nil {
				return 0, false, err
			}
		}
	}
	return time.Since(round.Start), true, nil
}

var (
	statusAddressKey = names(`(status|poll|job|task|monitor|result) (ur[li]|href|link|location)|location|ur[li]|href|self|status`)
	stateKey         = names(`((job|task) )?(status|state)|phase`)
	doneKey          = names(`(is )?(done|finished|completed?|ready)`)
	pendingState     = regexp.MustCompile(`(?i)^((en)?queued|pending|running|processing|in.?progress|(not.?)?started|accepted|waiting|scheduled|submitted|active|working)$`)
)

func statusAddress(accepted rounds.Reply) string {
	if accepted.Status != http.StatusAccepted {
		return ""
	}
	if accepted.Location != "" {
		return accepted.Location
	}
	found, _ := findField(accepted, func(n node) bool {
		return statusAddressKey.MatchString(n.key) && (strings.HasPrefix(n.text, "/") || strings.HasPrefix(n.text, "http"))
	})
	return found.text
}

func isPending(status rounds.Reply) bool {
	_, says := findField(status, func(n node) bool {
		return stateKey.MatchString(n.key) && pendingState.MatchString(n.text) || doneKey.MatchString(n.key) && n.text == "false"
	})
	return status.Status == http.StatusAccepted || status.Status == http.StatusOK && says
}

// findField searches a JSON reply's objects, the outer ones first.
func findField(reply rounds.Reply, fits func(node) bool) (node, bool) {
	root, _ := parseJSON(strings.TrimSpace(reply.Body), false)
	for queue := []node{root}; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; fits(n) {
			return n, true
		} else if n.kind == "object" {
			queue = append(queue, n.children...)
		}
	}
	return node{}, false
}

// backlogByCPU looks for a head that goes on computing after it has answered.
func (c *comparer) backlogByCPU(ctx context.Context, w *watch) (string, error) {
	for _, side := range []rounds.Side{rounds.Base, rounds.Head} {
		if idle, err := c.awaitIdle(ctx, side); err != nil || !idle {
			return "", err
		}
	}
	// Base is charged all the while, so that work which it starts late is not missed.
	baseStart, headStart := c.cpu(rounds.Base), c.cpu(rounds.Head)
	var base, head time.Duration
	sent := 0
	for idle := true; sent < bursts*burstRequests && idle; sent += burstRequests {
		if _, err := c.play(ctx, w, rounds.Order{Sides: []rounds.Side{rounds.Base, rounds.Head}, Requests: burstRequests}); err != nil {
			return "", err
		}
		answered := c.cpu(rounds.Head)
		var err error
		if idle, err = c.awaitIdle(ctx, rounds.Head); err != nil {
			return "", err
		}
		afterwards := c.cpu(rounds.Head) - answered
		base, head = c.cpu(rounds.Base)-baseStart, c.cpu(rounds.Head)-headStart
		if afterwards < leastDelay/2 || head < slowerBy*base {
			return "", nil
		}
	}
	return fmt.Sprintf("keeps head computing after its 202: %s of CPU for each accepted request, against %s on base",
		format.MS(milliseconds(head)/float64(sent)), format.MS(milliseconds(base)/float64(sent))), nil
}

// awaitIdle reports whether the side has stopped using the CPU within longestWait.
func (c *comparer) awaitIdle(ctx context.Context, side rounds.Side) (bool, error) {
	const window = 200 * time.Millisecond
	for deadline := time.Now().Add(longestWait); time.Now().Before(deadline); {
		before := c.cpu(side)
		if err := pause(ctx, window); err != nil {
			return false, err
		}
		// The system counts in ticks of a hundredth of a second.
		if c.cpu(side)-before < 15*time.Millisecond {
			return true, nil
		}
	}
	return false, nil
}

func (c *comparer) cpu(side rounds.Side) time.Duration {
	var seconds float64
	for _, pid := range c.PIDs(side) {
		// A process may end at any time.
		if times, err := (&process.Process{Pid: int32(pid)}).Times(); err == nil { //nolint:gosec // A process id.
			seconds += times.User + times.System
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
