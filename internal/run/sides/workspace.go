// Package sides brings up the base and the head of each service, and everything else that lives only
// while a run does. Each thing comes up when an action first needs it, and so comes up again when
// another process resumes the run.
package sides

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/run/change"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Grants is what a run's driver lets it use. run.Options describes the fields that the two share.
type Grants struct {
	DataDir, Scope string
	// MachineLock is the file on which runs take turns. Empty: the one that the whole machine shares.
	MachineLock string
	// PullRequest is zero in a terminal.
	PullRequest int
	Fork        bool
	Accepted    bool
	Sandbox     *sandbox.Sandbox

	Secret                func(name string) (string, bool)
	Environ, BuildEnviron []string
	AllowTarget           func(host string) bool
	AwaitDeployment       func(ctx context.Context, environment string) (url string, err error)

	Redactor *redact.Redactor
	Progress func(line string)
}

// Workspace is a run's share of the machine: its folder, its network, k6, and a pair for each service.
type Workspace struct {
	Grants
	Change *change.Change
	// KeepsHead is for a commit that its user tries alone: its build is reused and kept, as a base's is.
	KeepsHead bool
	// Taps, if set before a pair is up, watch head's calls to its needs.
	Taps *service.Taps

	pairs   map[string]*Pair
	program *k6.Program
	log     Log
	// hold is the run's present hold on the machine, or nil.
	hold *hold

	// mu guards the fields below, since the two sides are built at once.
	mu       sync.Mutex
	dir      *proc.TempDir
	confined *sandbox.Network
}

// Log is what the sides have to tell the run's state.
type Log struct {
	Notes           []string
	Setup, Restarts time.Duration
}

// NewWorkspace starts nothing. The caller must Close it.
func NewWorkspace(grants Grants, c *change.Change) *Workspace {
	return &Workspace{Grants: grants, Change: c, pairs: map[string]*Pair{}}
}

// WithHead is a new workspace for the same run with another head.
func (w *Workspace) WithHead(commit string) *Workspace {
	return NewWorkspace(w.Grants, w.Change.WithHead(commit))
}

// Pair is the sides of the service with that name. They need not be up.
func (w *Workspace) Pair(name string) *Pair {
	if w.pairs[name] == nil {
		p := &Pair{Unit: w.Change.Unit(name), Change: w.Change, Redactor: w.Redactor, Progress: w.Progress, Accepted: w.Accepted, workspace: w}
		p.credentials, p.Traces = credentials{w, &p.Unit}, &Traces{workspace: w, unit: &p.Unit}
		w.pairs[name] = p
	}
	return w.pairs[name]
}

// TakeLog returns what has happened since it was last called.
func (w *Workspace) TakeLog() Log {
	log := w.log
	w.log = Log{}
	return log
}

func (w *Workspace) note(text string) { w.log.Notes = append(w.log.Notes, text) }

// K6 finds k6, and puts it on the run's network.
func (w *Workspace) K6(ctx context.Context) (k6.Program, error) {
	if w.program == nil {
		program, err := k6.Find(ctx)
		if err != nil {
			return k6.Program{}, err
		}
		if program.Network, err = w.network(ctx); err != nil {
			return k6.Program{}, err
		}
		w.program = &program
	}
	return *w.program, nil
}

// scratch makes a folder that goes when the run ends.
func (w *Workspace) scratch(name string) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dir == nil {
		dir, err := proc.NewTempDir()
		if err != nil {
			return "", fmt.Errorf("making a folder for the run: %w; set TMPDIR to a folder that you can write to", err)
		}
		w.dir = dir
	}
	return os.MkdirTemp(w.dir.Path, name)
}

// network is where the sides, their databases and k6 meet. It is nil without a sandbox.
func (w *Workspace) network(ctx context.Context) (_ *sandbox.Network, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.Sandbox == nil || w.confined != nil:
	case w.Change.Settings.Target != nil:
		w.confined, err = w.Sandbox.NewTargetNetwork(ctx)
	default:
		w.confined, err = w.Sandbox.NewNetwork(ctx)
	}
	return w.confined, err
}

// allow lets k6 reach a deployed side, or its token endpoint.
func (w *Workspace) allow(url string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.confined.Allow(url)
}

// Listen returns a loopback listener that the sides and k6 can reach.
func (w *Workspace) Listen(ctx context.Context) (net.Listener, error) {
	network, err := w.network(ctx)
	if err != nil {
		return nil, err
	}
	return network.Listen(ctx, "127.0.0.1:0")
}

// cacheScope keeps forks apart. Head starts from a copy of base's caches, which must then hold
// nothing that was downloaded with the build's credentials.
func (w *Workspace) cacheScope() string {
	if w.Scope != "" && w.Fork {
		return w.Scope + " forks"
	}
	return w.Scope
}

// commandEnviron is what the service's commands inherit. A server has chosen that already, while a
// terminal, the Action and MCP hand over all that their caller has.
func (w *Workspace) commandEnviron() []string {
	if w.Environ == nil || w.Scope != "" || w.Sandbox != nil {
		return w.Environ
	}
	return service.ToolchainEnviron(w.Environ)
}

// Close stops every side and removes the run's folder.
func (w *Workspace) Close() {
	for _, pair := range w.pairs {
		pair.Close()
		pair.Traces.close()
	}
	w.confined.Close()
	if w.dir != nil {
		_ = w.dir.Remove() // The report matters more than a folder that is left.
	}
}
