package rounds

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
)

//go:embed harness.js
var harness string

// Harness is the text of the k6 script that plays rounds.
func Harness() string { return harness }

// maxResultBytes is far above a round's samples. It keeps a script from filling loadgate's memory.
const maxResultBytes = 32 << 20

var errNoResult = errors.New("k6 did not report back in time: if the config names k6 functions, check that they return")

// conductor runs k6 and gives its users their commands over loopback. It waits for all of them after
// each command, so that two rounds never overlap, and it gets every sample without k6 having to
// write any.
type conductor struct {
	users  []mailbox
	server *http.Server
	stopK6 context.CancelFunc
	// ended is closed when k6 has exited, with err saying why.
	ended chan struct{}
	err   error
	// listsShared means that every user has the rows that the first one listed.
	listsShared bool
}

// mailbox is the line to one k6 user.
type mailbox struct {
	commands chan command
	results  chan result
}

// startConductor returns when every user is waiting for a command. k6 runs until close.
func startConductor(ctx context.Context, options Options) (*conductor, error) {
	const script = "harness.js"
	if err := os.WriteFile(filepath.Join(options.Dir, script), []byte(harness), 0o600); err != nil {
		return nil, fmt.Errorf("writing the k6 harness: %w", err)
	}
	listener, err := options.K6.Network.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for k6: %w", err)
	}

	c := &conductor{ended: make(chan struct{})}
	// The path is a secret, so that the service under test cannot hand in results.
	path := "/" + rand.Text()
	mux := http.NewServeMux()
	for number := range options.Users {
		user := mailbox{commands: make(chan command, 1), results: make(chan result, 1)}
		c.users = append(c.users, user)
		mux.HandleFunc(fmt.Sprintf("POST %s/%d", path, number), func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, user) })
	}
	c.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go c.server.Serve(listener) //nolint:errcheck // It ends with an error when closed, and k6 reports any other end.

	job := k6.Job{Dir: options.Dir, Script: script, Users: options.Users, Env: slices.Concat(options.Env, []string{
		"LOADGATE_CONDUCTOR=http://" + listener.Addr().String() + path,
		fmt.Sprint("LOADGATE_USERS=", options.Users),
		fmt.Sprint("LOADGATE_SEED=", options.Seed),
	})}
	k6ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stopK6 = stop
	go func() {
		defer close(c.ended)
		if c.err = options.K6.Run(k6ctx, job); c.err == nil {
			c.err = errors.New("k6 ended before the measurement did")
		}
	}()

	// k6 logs in on each side first.
	if _, err := c.collect(ctx, options.Users, 2*time.Minute+2*options.Timeout); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conductor) serve(w http.ResponseWriter, r *http.Request, user mailbox) {
	handedIn, err := readResult(http.MaxBytesReader(w, r.Body, maxResultBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	user.results <- handedIn
	select {
	case next := <-user.commands:
		_ = json.NewEncoder(w).Encode(next) // k6 stops with an error when the command does not arrive.
	case <-c.ended:
	}
}

// ask gives the first users a command each, and waits for their results.
func (c *conductor) ask(ctx context.Context, commands []command, patience time.Duration) ([]result, error) {
	for number, next := range commands {
		c.users[number].commands <- next
	}
	return c.collect(ctx, len(commands), patience)
}

// shareLists has the first user list the rows that requests take their ids from, and hands them to the
// others, who would otherwise each ask both sides for every list.
func (c *conductor) shareLists(ctx context.Context, prepare command, patience time.Duration) error {
	if c.listsShared {
		return nil
	}
	prepare.Kind = "list"
	listed, err := c.ask(ctx, []command{prepare}, patience)
	if err != nil || listed[0].Lists == "" {
		return err
	}
	c.listsShared = true
	_, err = c.ask(ctx, slices.Repeat([]command{{Kind: "learn", Lists: listed[0].Lists}}, len(c.users)), grace)
	return err
}

func (c *conductor) collect(ctx context.Context, users int, patience time.Duration) ([]result, error) {
	deadline := time.After(patience)
	results := make([]result, users)
	for number := range results {
		select {
		case results[number] = <-c.users[number].results:
		case <-c.ended:
			return nil, c.err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-deadline:
			return nil, errNoResult
		}
	}
	return results, nil
}

func (c *conductor) close() {
	c.stopK6()
	<-c.ended
	c.server.Close()
}
