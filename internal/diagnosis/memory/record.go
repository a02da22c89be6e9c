package memory

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/report"
)

// maxLinkedFiles bounds the edges that one run adds.
const maxLinkedFiles = 200

// Run is what a finished run tells memory.
type Run struct {
	// ID makes a second telling of the same run change nothing.
	ID string
	Origin
	// Repository is owner/name, and is empty in a terminal.
	Repository string
	Fork       bool
	// At is now when it is zero.
	At     time.Time
	Report report.Report
	// Files are the changed ones that can affect the service. They count only if DiffKnown.
	Files     []string
	DiffKnown bool
	// Commits are those of base..head. In a terminal they stand for the pull request.
	Commits []string
	// Threshold is the change in typical latency that would have failed.
	Threshold Threshold
	// Names holds, for each service, what each telemetry source calls it.
	Names map[string]map[string]string
}

// runRecord is what is kept of a run.
type runRecord struct {
	Key string `json:"key"`
	Origin
	Commits []string  `json:"commits,omitempty"`
	At      time.Time `json:"at"`
	// Points join the history if the commit is merged.
	Points []Point `json:"points,omitempty"`
	Calls  []call  `json:"calls,omitempty"`
	Causes []Node  `json:"causes,omitempty"`
}

func (r runRecord) node() Node { return Node{runKind, r.Key} }

// repositoryRecord lets a repository be found by a name that it has had, once its runs are pruned.
type repositoryRecord struct {
	Name string    `json:"name"`
	At   time.Time `json:"at"`
}

func (r repositoryRecord) node() Node { return Node{repositoryKind, r.Name} }

// Record adds a run to the graph.
func (s *Store) Record(ctx context.Context, run Run) error {
	run.At = moment(run.At)
	err := s.update(ctx, func(g *graph) {
		if _, known := loadOne[runRecord](g, Node{runKind, run.key()}); known {
			return
		}
		if run.Repository != "" {
			g.put(repositoryRecord{strings.ToLower(name(run.Repository)), run.At})
		}
		g.reviewCauses(run)
		causes := run.causes()
		for i := range causes {
			g.inherit(&causes[i])
		}
		stored := g.addRun(run, causes)
		g.addServices(run, stored)
		// A run can end just after its pull request was merged.
		if merge, ok := loadOne[Merge](g, run.change()); ok && merge.Commit == run.Commit && !merge.Superseded {
			g.addToHistory(merge, stored)
		}
	})
	if err != nil {
		return err
	}
	return s.Expire(ctx, s.forgetAfter, run.At)
}

// key tells apart the ends that one run reaches when it is rewound and measured again.
func (run Run) key() string {
	id := run.ID
	if id == "" {
		id = run.At.String()
	}
	return digest(id, run.change().Key, run.Commit, string(run.Report.Verdict))
}

func (g *graph) addRun(run Run, causes []Cause) runRecord {
	stored := runRecord{Key: run.key(), Origin: run.Origin, Commits: run.Commits, At: run.At, Points: run.points(), Calls: run.calls()}
	for _, c := range causes {
		g.addCause(c)
		stored.Causes = append(stored.Causes, c.node())
	}
	g.put(stored)
	g.link(run.change(), ran, stored.node(), run.At)
	for _, file := range names(run.Files, maxLinkedFiles) {
		g.link(run.change(), changes, Node{fileKind, file}, run.At)
		g.link(Node{fileKind, file}, changedIn, run.change(), run.At)
	}
	return stored
}

// addServices takes as true of a service only what base does. What head alone does waits for the
// merge. A fork's code runs beside base and could speak for it, so all that its run saw waits.
func (g *graph) addServices(run Run, stored runRecord) {
	for _, c := range stored.Calls {
		if c.New {
			g.link(run.change(), addsCallTo, c.dependency(), run.At)
		} else if !run.Fork {
			g.addCall(c, run.At)
		}
	}
	if run.Fork {
		return
	}
	for _, e := range run.Report.Endpoints {
		if !e.New {
			g.addEndpoint(endpointOf(e), run.At)
		}
	}
	for _, service := range slices.Sorted(maps.Keys(run.Names)) {
		g.addNames(name(service), run.Names[service], run.At)
	}
}

// runsOf returns the change's runs, the newest first.
func (g *graph) runsOf(change Node) []runRecord {
	const most = 100
	return load[runRecord](g, g.targets(change, ran, most)...)
}
