package githubtest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// attempt is one try at a delivery. Its status is zero when there was no answer.
type attempt struct {
	id     int64
	event  Event
	url    string
	status int
	at     time.Time
}

// SetHookURL changes where redeliveries go. Until then each goes where its first attempt did.
func (g *GitHub) SetHookURL(url string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hookURL = url
}

// Miss lists an event as sent while nobody was listening.
func (g *GitHub) Miss(event Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.attempts = append(g.attempts, &attempt{id: g.nextID(), event: event, at: time.Now().UTC()})
}

// listDeliveries goes from the newest back, and pages by cursor.
func (g *GitHub) listDeliveries(r *http.Request) answer {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	size = min(cmp.Or(size, 30), 100)
	cursor, _ := strconv.ParseInt(query.Get("cursor"), 10, 64)
	a, items := answer{status: http.StatusOK}, []object{}
	for _, at := range slices.Backward(g.attempts) {
		if cursor != 0 && at.id > cursor {
			continue
		}
		if len(items) == size {
			query.Set("cursor", strconv.FormatInt(at.id, 10))
			a.next = "http://" + r.Host + r.URL.Path + "?" + query.Encode()
			break
		}
		items = append(items, object{
			"id": at.id, "guid": at.event.id, "delivered_at": at.at.Truncate(time.Second), "status_code": at.status,
			"event": at.event.name, "action": at.event.payload["action"], "installation_id": InstallationID, "repository_id": RepositoryID,
		})
	}
	a.body = items
	return a
}

func (g *GitHub) redeliver(r *http.Request) answer {
	i := slices.IndexFunc(g.attempts, func(a *attempt) bool { return a.id == numberIn(r, "id") })
	if i < 0 {
		return notFound
	}
	event, url := g.attempts[i].event, cmp.Or(g.hookURL, g.attempts[i].url)
	// Its outcome goes on the list.
	g.resending.Go(func() { _ = g.Deliver(context.Background(), url, event) })
	return answer{status: http.StatusAccepted, body: object{}}
}
