package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Kind is a sort of node. The kinds and the relations are stored, so none can be renamed.
type Kind string

const (
	serviceKind     Kind = "service"
	endpointKind    Kind = "endpoint"
	dependencyKind  Kind = "dependency"
	nameKind        Kind = "name"
	fileKind        Kind = "file"
	pullRequestKind Kind = "pull_request"
	commitKind      Kind = "commit"
	causeKind       Kind = "cause"
	lessonKind      Kind = "lesson"
	fixKind         Kind = "fix"

	repositoryKind Kind = "repository"
	runKind        Kind = "run"
	pointKind      Kind = "point"
	proposalKind   Kind = "proposal"
	vectorKind     Kind = "vector"
	clockKind      Kind = "clock"
	// cueKind is the index of recall: a combination of features that makes a strong match.
	cueKind Kind = "cue"
)

type relation string

const (
	serves      relation = "serves"
	calls       relation = "calls"
	calledBy    relation = "called_by"
	namedAs     relation = "named_as"
	changes     relation = "changes"
	changedIn   relation = "changed_in"
	addsCallTo  relation = "adds_call_to"
	suffered    relation = "suffered"
	caused      relation = "caused"
	causedBy    relation = "caused_by"
	affects     relation = "affects"
	explainedBy relation = "explained_by"
	fixedBy     relation = "fixed_by"
	taught      relation = "taught"

	ran      relation = "ran"
	measured relation = "measured"
	// A cue leads to a cause by one of these, so that many bare ones cannot bury one with an answer.
	cuesTaught relation = "cues_taught"
	cuesFixed  relation = "cues_fixed"
	cuesSeen   relation = "cues_seen"
)

// shown lists the relations that say something to a reader, by the kind at which they start.
var shown = map[Kind][]relation{
	serviceKind:     {serves, calls, namedAs},
	endpointKind:    {calls, suffered},
	dependencyKind:  {calledBy},
	fileKind:        {changedIn},
	pullRequestKind: {changes, addsCallTo, caused, taught},
	commitKind:      {changes, addsCallTo, caused},
	causeKind:       {causedBy, affects, explainedBy, fixedBy},
}

// Node names one thing in the graph.
type Node struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key"`
}

// onlyService is the key of a repository's one service, which has no name.
const onlyService = "default"

func serviceNode(name string) Node { return Node{serviceKind, cmp.Or(name, onlyService)} }

// endpointNode is the same however the parameters are named.
func endpointNode(service, name string) Node {
	method, path, _ := strings.Cut(name, " ")
	key := endpoint.Endpoint{Method: strings.ToUpper(method), Path: path}.Key()
	if service != "" {
		key = service + ": " + key
	}
	return Node{endpointKind, key}
}

// Origin is where a run's change comes from: a pull request, or in a terminal only a commit.
type Origin struct {
	PullRequest int    `json:"pull_request,omitempty"`
	Commit      string `json:"commit,omitempty"`
}

func (o Origin) change() Node {
	if o.PullRequest > 0 {
		return Node{pullRequestKind, strconv.Itoa(o.PullRequest)}
	}
	return Node{commitKind, o.Commit}
}

// Label is "#12" or "commit 1a2b3c4".
func (o Origin) Label() string {
	if o.PullRequest > 0 {
		return "#" + strconv.Itoa(o.PullRequest)
	}
	return fmt.Sprintf("commit %.7s", o.Commit)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Link is an edge, as seen from its start.
type Link struct {
	Relation string `json:"relation"`
	Node
}

// Related returns the newest edges of each relation that starts at the node, and the node itself if it
// is a cause.
func (s *Store) Related(ctx context.Context, n Node) (links []Link, cause *Cause, err error) {
	const most = 100
	relations, known := shown[n.Kind]
	if !known {
		var kinds []string
		for kind := range shown {
			kinds = append(kinds, string(kind))
		}
		slices.Sort(kinds)
		return nil, nil, fmt.Errorf("no edge starts at a node of kind %q; use one of %s", n.Kind, strings.Join(kinds, ", "))
	}
	n.Key = name(n.Key)
	switch service, rest, named := strings.Cut(n.Key, ": "); {
	case n.Kind == endpointKind && named:
		n = endpointNode(service, rest)
	case n.Kind == endpointKind:
		n = endpointNode("", n.Key)
	case n.Kind == serviceKind:
		n = serviceNode(n.Key)
	case n.Kind == pullRequestKind:
		n.Key = strings.TrimPrefix(n.Key, "#")
	}
	links = []Link{}
	err = s.read(ctx, func(g *graph) {
		if n.Kind == causeKind {
			if c, ok := loadOne[Cause](g, n); ok {
				cause = &c
			}
		}
		for _, e := range g.follow([]Node{n}, relations, most) {
			links = append(links, Link{string(e.relation), e.to})
		}
	})
	return links, cause, err
}
