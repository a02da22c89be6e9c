package githubtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

// deliveryTimeout is how long GitHub waits for an answer.
const deliveryTimeout = 10 * time.Second

// Event is a delivery that has yet to be sent, so that a test can send it late, twice or never.
type Event struct {
	id, name string
	payload  object
}

func (g *GitHub) event(name, action, sender string, payload object) Event {
	payload["action"], payload["sender"] = action, userJSON(sender)
	payload["repository"], payload["installation"] = g.repositoryJSON(), object{"id": InstallationID}
	return Event{id: rand.Text(), name: name, payload: payload}
}

// ID is the event's X-GitHub-Delivery header.
func (e Event) ID() string { return e.id }

// WithoutRepositoryID returns the event as a simpler stand-in would send it.
func (e Event) WithoutRepositoryID() Event {
	e.payload = maps.Clone(e.payload)
	e.payload["repository"] = object{"full_name": Repository}
	return e
}

// firstCopyID is the id of the repository's copy 0, and of the installation of owner 0.
const firstCopyID = 1_000_000

// FromCopy returns the event as another owner's repository would send it. A copy has ids of its own,
// and shares the repository's name, commits and pull requests.
func (e Event) FromCopy(number, owner int) Event {
	repository := maps.Clone(e.payload["repository"].(object))
	repository["id"] = firstCopyID + number
	e.id, e.payload = rand.Text(), maps.Clone(e.payload)
	e.payload["repository"], e.payload["installation"] = repository, object{"id": firstCopyID + owner}
	return e
}

// Deliver signs the event and posts it to the webhook's URL. Any answer but a 2xx is an error.
// Either way, the attempt goes on the App's list of deliveries.
func (g *GitHub) Deliver(ctx context.Context, url string, event Event) error {
	status, err := g.post(ctx, url, event)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.attempts = append(g.attempts, &attempt{id: g.nextID(), event: event, url: url, status: status, at: time.Now().UTC()})
	return err
}

func (g *GitHub) post(ctx context.Context, url string, event Event) (status int, _ error) {
	body, err := json.Marshal(event.payload)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", event.name)
	request.Header.Set("X-GitHub-Delivery", event.id)
	request.Header.Set("X-Hub-Signature-256", Sign(g.secret, body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		reason, _ := io.ReadAll(response.Body)
		err = fmt.Errorf("the webhook answered %s: %s", response.Status, reason)
	}
	return response.StatusCode, err
}

// Sign returns the X-Hub-Signature-256 header for a body.
func Sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
