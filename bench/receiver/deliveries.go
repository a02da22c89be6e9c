package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/githubtest"
)

const openPulls = 50

// One delivery in five is a push, which stores a run and a job that then calls GitHub. The others
// are the news of check runs that each push sets off.
func isPush(i int) bool { return i%5 == 0 }

func deliveryID(i int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", i) }

// delivery is signed beforehand, to keep the sender's work out of the latency.
type delivery struct {
	event, signature string
	body             []byte
}

type sender struct {
	client *http.Client
	pushes []delivery
	other  delivery
}

func newSender(ctx context.Context, github *githubtest.GitHub, secret string) (*sender, error) {
	s := &sender{client: &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}
	if _, err := github.Commit("main", "Start", map[string]string{"README.md": "Orders"}); err != nil {
		return nil, err
	}
	head, err := github.Commit("topic", "Change", map[string]string{"app.go": "package main\n"})
	if err != nil {
		return nil, err
	}
	cloneURL := strings.TrimSuffix(github.APIURL(), "api/v3/") + githubtest.Repository + ".git"
	sign := func(event, fields string, size int) delivery {
		body := padded(fmt.Sprintf(`%s, "installation": {"id": %d}, "repository": {"id": %d, "full_name": %q, "clone_url": %q}`,
			fields, githubtest.InstallationID, githubtest.RepositoryID, githubtest.Repository, cloneURL), size)
		return delivery{event: event, signature: githubtest.Sign(secret, body), body: body}
	}
	s.other = sign("check_run", fmt.Sprintf(`"action": "completed", "check_run": {"head_sha": %q}`, head), checkRunBytes)
	for len(s.pushes) < openPulls && ctx.Err() == nil {
		number, _, err := github.Open(githubtest.Pull{Branch: "topic"})
		if err != nil {
			return nil, err
		}
		fields := fmt.Sprintf(`"action": "synchronize", "number": %[1]d, "pull_request": {"number": %[1]d, "head": {"sha": %[2]q}}`, number, head)
		s.pushes = append(s.pushes, sign("pull_request", fields, pullRequestBytes))
	}
	return s, ctx.Err()
}

// The median sizes of the payloads in @octokit/webhooks-examples, rounded up.
const (
	pullRequestBytes = 24_000
	checkRunBytes    = 12_000
)

// padded fills a payload up with links, as most of a real one is.
func padded(fields string, size int) json.RawMessage {
	body := []byte("{" + fields)
	for i := 0; len(body) < size; i++ {
		body = fmt.Appendf(body, `,"link_%d_url":"https://example.com/repos/acme/orders/links/%[1]d"`, i)
	}
	return append(body, '}')
}

func (s *sender) send(ctx context.Context, url string, i int) error {
	d := s.other
	if isPush(i) {
		d = s.pushes[i/5%len(s.pushes)]
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/webhook", bytes.NewReader(d.body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", d.event)
	request.Header.Set("X-GitHub-Delivery", deliveryID(i))
	request.Header.Set("X-Hub-Signature-256", d.signature)
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	note, err := io.ReadAll(response.Body)
	// A push that was ignored would be cheap, and flatter the figures.
	if response.StatusCode != http.StatusAccepted || (isPush(i) && !bytes.HasPrefix(note, []byte("accepted"))) {
		return fmt.Errorf("%s: %s", response.Status, note)
	}
	return err
}
