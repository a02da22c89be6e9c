package measure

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
	"strconv"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
)

//go:embed harness.js
var harness []byte

// maxResultBytes is far above a round's samples. It keeps a script from filling loadgate's memory.
const maxResultBytes = 32 << 20

// order and result are the Order and Result of harness.js.
type order struct {
	Kind      string   `json:"kind"`
	Sides     []string `json:"sides"`
	Operation int      `json:"operation"`
	Serial    int      `json:"serial"`
	Count     int      `json:"count"`
	TimeoutMS float64  `json:"timeoutMs"`
	LimitMS   float64  `json:"limitMs"`
	FirstMS   float64  `json:"firstMs"`
	EveryMS   float64  `json:"everyMs"`
}

type result struct {
	Latencies []float64 `json:"latencies"`
	Failures  []int     `json:"failures"`
	Reply     *Reply    `json:"reply"`
	Problem   string    `json:"problem"`
}

// conductor runs k6 and gives its users their orders over loopback. It waits for all of them after
// each order, so that two rounds never overlap, and it gets every sample without k6 having to
// write any.
type conductor struct {
	orders  []chan order
	results chan result
	server  *http.Server
	stopK6  context.CancelFunc
	// ended is closed when k6 has exited, with err saying why.
	ended chan struct{}
	err   error
}

func startConductor(ctx context.Context, program k6.Program, dir string, env []string, users int) (*conductor, error) {
	const script = "harness.js"
	if err := os.WriteFile(filepath.Join(dir, script), harness, 0o600); err != nil {
		return nil, fmt.Errorf("writing the k6 harness: %w", err)
	}
	listener, err := program.Network.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for k6: %w", err)
	}

	c := &conductor{results: make(chan result, users), ended: make(chan struct{})}
	// The path is a secret, so that the service under test cannot hand in results.
	path := "/" + rand.Text()
	mux := http.NewServeMux()
	for user := range users {
		orders := make(chan order, 1)
		c.orders = append(c.orders, orders)
		mux.HandleFunc(fmt.Sprintf("POST %s/%d", path, user), func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, orders) })
	}
	c.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go c.server.Serve(listener) //nolint:errcheck // It ends with an error when closed, and k6 reports any other end.

	job := k6.Job{Dir: dir, Script: script, Env: slices.Concat(env, []string{
		"LOADGATE_CONDUCTOR=http://" + listener.Addr().String() + path,
		"LOADGATE_USERS=" + strconv.Itoa(users),
	})}
	k6ctx, stop := context.WithCancel(ctx)
	c.stopK6 = stop
	go func() {
		defer close(c.ended)
		if c.err = program.Run(k6ctx, job); c.err == nil {
			c.err = errors.New("k6 ended before the measurement did")
		}
	}()

	if _, err := c.collect(2 * time.Minute); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conductor) serve(w http.ResponseWriter, r *http.Request, orders <-chan order) {
	var handedIn result
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxResultBytes)).Decode(&handedIn); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c.results <- handedIn
	select {
	case next := <-orders:
		_ = json.NewEncoder(w).Encode(next) // k6 stops with an error when the order does not arrive.
	case <-c.ended:
	}
}

// ask gives each user its order and waits for all their results.
func (c *conductor) ask(orderFor func(user int) order, patience time.Duration) ([]result, error) {
	for user, orders := range c.orders {
		orders <- orderFor(user)
	}
	return c.collect(patience)
}

func (c *conductor) collect(patience time.Duration) ([]result, error) {
	deadline := time.After(patience)
	results := make([]result, 0, len(c.orders))
	for len(results) < len(c.orders) {
		select {
		case r := <-c.results:
			results = append(results, r)
		case <-c.ended:
			return nil, c.err
		case <-deadline:
			return nil, fmt.Errorf("k6 was stuck for %s: if the config names k6 functions, check that they return", patience.Round(time.Second))
		}
	}
	return results, nil
}

func (c *conductor) close() {
	c.stopK6()
	<-c.ended
	c.server.Close()
}
