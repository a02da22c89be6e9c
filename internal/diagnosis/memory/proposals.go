package memory

import (
	"context"
	"strconv"
	"time"
)

// Fate is what became of a proposal.
type Fate string

// The fates.
const (
	FateOpen   Fate = "open"
	FateMerged Fate = "merged"
	FateClosed Fate = "closed"
)

// Proposal is a pull request that loadgate opened with a measured fix.
type Proposal struct {
	Number int `json:"number"`
	// For is the pull request that regressed, and its head that was patched.
	For   Origin    `json:"for"`
	Files []string  `json:"files,omitempty"`
	Fate  Fate      `json:"fate"`
	At    time.Time `json:"at"`
}

func (p Proposal) node() Node { return Node{proposalKind, strconv.Itoa(p.Number)} }

// Propose records an open proposal, unless it is known. Merged and Abandoned settle its fate.
func (s *Store) Propose(ctx context.Context, p Proposal) error {
	p.Fate, p.Files, p.At = FateOpen, names(p.Files, maxFiles), moment(p.At)
	return s.update(ctx, func(g *graph) {
		if _, known := loadOne[Proposal](g, p.node()); known {
			return
		}
		g.put(p)
		if _, merged := loadOne[Merge](g, Origin{PullRequest: p.Number}.change()); merged {
			g.settleProposal(p.Number, FateMerged)
		}
	})
}

// Proposals lists all the proposals.
func (s *Store) Proposals(ctx context.Context) (proposals []Proposal, err error) {
	err = s.read(ctx, func(g *graph) { proposals = loadAll[Proposal](g, proposalKind) })
	return proposals, err
}

// settleProposal does nothing for a pull request that is no proposal.
func (g *graph) settleProposal(number int, fate Fate) {
	p, known := loadOne[Proposal](g, Proposal{Number: number}.node())
	if !known || p.Fate == FateMerged {
		return
	}
	p.Fate = fate
	g.put(p)
	if fate != FateMerged {
		return
	}
	for _, c := range g.causesOf(p.For.change()) {
		if c.Commit == p.For.Commit {
			g.amend(c, func(c *Cause) { c.Fix = &Fix{Origin: Origin{PullRequest: number}} })
		}
	}
}
