package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/loadgate/loadgate/internal/app/worker"
)

func TestServeTellsCtrlCFromSIGTERM(t *testing.T) {
	for sent, want := range map[syscall.Signal]error{syscall.SIGINT: worker.ErrInterrupted, syscall.SIGTERM: context.Canceled} {
		parent, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
		ctx := noticingInterrupt(parent)
		if err := syscall.Kill(os.Getpid(), sent); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
		stop()
		if cause := context.Cause(ctx); !errors.Is(cause, want) {
			t.Errorf("%s: the cause is %v, want %v", sent, cause, want)
		}
	}
}
