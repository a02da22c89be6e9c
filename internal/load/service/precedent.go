package service

import "context"

// Precedent is a build that others may wait for.
type Precedent struct {
	ended chan struct{}
	dir   string
}

// NewPrecedent is for a build that has yet to end.
func NewPrecedent() *Precedent { return &Precedent{ended: make(chan struct{})} }

// End is called once, with the built side or, if the build failed, nil.
func (p *Precedent) End(side *Side) {
	if side != nil {
		p.dir = side.Dir()
	}
	close(p.ended)
}

// await returns the build's checkout, or "".
func (p *Precedent) await(ctx context.Context) string {
	select {
	case <-p.ended:
		return p.dir
	case <-ctx.Done():
		return ""
	}
}
