package worker

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/loadgate/loadgate/report"
)

type ending struct {
	result report.Report
	err    error
}

// supervise calls walk, and returns within StopPatience of ctx's end whatever walk does. A goroutine
// cannot be killed, so one that goes on is left behind and counted, and its worker takes the next run.
func (p Pool) supervise(ctx context.Context, walk func(context.Context) (report.Report, error)) (report.Report, error) {
	ended := make(chan ending, 1)
	go func() {
		var end ending
		defer func() {
			if fault := recover(); fault != nil {
				p.Log.Error("a run panicked", "panic", fault, "stack", string(debug.Stack()))
				end.err = errors.New("loadgate hit a bug of its own, which the server's log describes")
			}
			ended <- end
		}()
		end.result, end.err = walk(ctx)
	}()
	select {
	case end := <-ended:
		return end.result, end.err
	case <-ctx.Done():
	}
	select {
	case end := <-ended:
		return end.result, end.err
	case <-time.After(p.StopPatience):
	}

	p.Metrics.AddStuck(1)
	p.Log.Error("a run did not stop, so its worker was replaced; it may use a core until the server is restarted", "why", context.Cause(ctx))
	go func() {
		<-ended
		p.Metrics.AddStuck(-1)
		p.Log.Info("a stuck run has stopped after all")
	}()
	return report.Report{}, context.Cause(ctx)
}
