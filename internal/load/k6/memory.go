package k6

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// ErrMemory is the error of a k6 that was stopped for its size. k6 has no limit of its own on a body.
var ErrMemory = errors.New("k6 was stopped, because it was running out of memory on a reply that is huge or never ends: " +
	"add that endpoint to endpoints.never, or have its k6 function pass responseType: 'none'")

// Wary is the variable that makes loadgate's scripts read no body on trust. It is for a second try
// after ErrMemory.
const Wary = "LOADGATE_WARY=1"

func memoryLimit(users int) uint64 { return 768<<20 + uint64(users)*(64<<20) } //nolint:gosec // A count.

// fewerCollections trades k6's memory for its CPU, which it shares with the services that it times.
func fewerCollections(limit uint64) []string {
	return []string{"GOGC=400", fmt.Sprint("GOMEMLIMIT=", limit*2/3)}
}

// runWithin is proc.Run for a program that may hold only so many bytes.
func runWithin(ctx context.Context, limit uint64, command proc.Command) error {
	process, err := proc.Start(command)
	if err != nil {
		return err
	}
	defer process.Stop()
	ticks := time.Tick(100 * time.Millisecond)
	for {
		select {
		case <-process.Done():
			return process.Wait()
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
			if held, _ := process.Memory(); held > limit { // It fails only once the process has ended.
				return ErrMemory
			}
		}
	}
}
