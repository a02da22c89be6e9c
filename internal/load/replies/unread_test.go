package replies

import (
	"net/http"
	"testing"

	"github.com/loadgate/loadgate/internal/load/rounds"
)

func TestAnUnreadReplyIsLostOnlyIfItCouldHaveHeldSomething(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]loss{http.StatusNoContent: noLoss, http.StatusOK: emptied} {
		if got := lossOf(digestOf(rounds.Reply{Status: status, Unread: true}), digestOf(rounds.Reply{Status: status}), false); got != want {
			t.Errorf("status %d: loss %d, want %d", status, got, want)
		}
	}
}
