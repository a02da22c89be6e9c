package traffic

import (
	"io"
	"net/http"
	"sync"
)

// tickets keeps what each side's latest login gave. A run starts k6 many times, and a service that limits
// logins would leave the later ones logged out.
type tickets struct {
	mu     sync.Mutex
	bySide map[string][]byte
}

func (t *tickets) keep(w http.ResponseWriter, r *http.Request) {
	const mostBytes = 1 << 20
	ticket, err := io.ReadAll(http.MaxBytesReader(w, r.Body, mostBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bySide[r.PathValue("side")] = ticket
}

// lend answers with an empty body when the side has had no login.
func (t *tickets) lend(w http.ResponseWriter, r *http.Request) {
	t.mu.Lock()
	ticket := t.bySide[r.PathValue("side")]
	t.mu.Unlock()
	_, _ = w.Write(ticket) // k6 may have gone.
}
