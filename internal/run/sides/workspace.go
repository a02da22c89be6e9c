package run

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// confinement is the run's part of the sandbox.
type confinement struct {
	mu      sync.Mutex
	network *sandbox.Network
}

// network is where the sides, their databases and k6 meet. It is nil without a sandbox.
func (r *runner) network(ctx context.Context) (*sandbox.Network, error) {
	if r.Sandbox == nil {
		return nil, nil
	}
	c := &r.confined
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.network != nil {
		return c.network, nil
	}
	err := r.loadSettings(ctx)
	switch {
	case err != nil:
	case r.settings.Target != nil:
		c.network, err = r.Sandbox.ShareNetwork(ctx)
	default:
		c.network, err = r.Sandbox.NewNetwork(ctx)
	}
	return c.network, err
}

// allow lets k6 reach a deployed side, or its token endpoint.
func (c *confinement) allow(url string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.network.Allow(url)
}

func (c *confinement) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.network.Close()
}

// cacheScope keeps forks apart. Head starts from a copy of base's caches, which must then hold
// nothing that was downloaded with the build's credentials.
func (r *runner) cacheScope() string {
	if r.Scope != "" && r.fromFork() {
		return r.Scope + " forks"
	}
	return r.Scope
}

func (r *runner) fromFork() bool { return r.PullRequest != nil && r.PullRequest.Fork }

// commandEnviron keeps from a fork the passwords in the URLs of the operator's proxies and mirrors.
func (r *runner) commandEnviron() []string {
	environ := slices.Clone(r.Environ)
	for i := range environ {
		if r.fromFork() {
			environ[i] = sandbox.WithoutLogins(environ[i])
		}
	}
	return environ
}

// listen returns a loopback listener that the sides and k6 can reach.
func (st *stage) listen(ctx context.Context) (net.Listener, error) {
	network, err := st.run.network(ctx)
	if err != nil {
		return nil, err
	}
	return network.Listen(ctx, "127.0.0.1:0")
}
