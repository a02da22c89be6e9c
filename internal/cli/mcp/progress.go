package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/pipeline"
)

// heartbeat keeps a client that extends its timeout on progress waiting through a silent build.
const heartbeat = 2 * time.Second

// progress holds a step's lines until they are sent, so that a slow client never holds up a measurement.
type progress struct{ lines chan string }

// say passes a line on to the client whose step is under way.
func (s *session) say(line string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.progress == nil {
		return
	}
	select {
	case s.progress.lines <- line:
	default:
	}
}

// reportProgress notifies the caller, if it asked, until stop is called.
func (s *session) reportProgress(ctx context.Context, request *sdk.CallToolRequest, action pipeline.Action) (stop func()) {
	p, sent := &progress{make(chan string, 64)}, make(chan struct{})
	s.lock.Lock()
	s.progress = p
	s.lock.Unlock()
	go func() {
		defer close(sent)
		if request.Params.GetProgressToken() != nil {
			p.send(ctx, request, action)
		}
	}()
	return func() {
		s.lock.Lock()
		s.progress = nil
		close(p.lines)
		s.lock.Unlock()
		<-sent
	}
}

func (p *progress) send(ctx context.Context, request *sdk.CallToolRequest, action pipeline.Action) {
	tick := time.NewTicker(heartbeat)
	defer tick.Stop()
	message := string(action)
	for count := 1.0; ; count++ {
		select {
		case line, open := <-p.lines:
			if !open {
				return
			}
			message = fmt.Sprintf("%s: %s", action, line)
		case <-tick.C:
		}
		// A client that has gone cancels the step by itself.
		_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken(), Progress: count, Message: message})
	}
}
