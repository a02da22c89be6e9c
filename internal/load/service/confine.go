package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// makeBox decides what the side's commands see. Without a sandbox the box is nil.
func (s *Side) makeBox() (err error) {
	writable := []string{s.Dir(), s.tempDir()}
	if s.spec.Scope != "" {
		writable = append(writable, s.caches())
	}
	s.box, err = s.spec.Network.NewBox(sandbox.Contents{Environ: s.inherited(), Writable: writable, Private: s.slot.private()})
	return err
}

// openEgress lets commands in box reach package registries, the repository's host and the side's database.
func (s *Side) openEgress(ctx context.Context, box *sandbox.Box) (*sandbox.Egress, error) {
	if box == nil {
		return &sandbox.Egress{}, nil
	}
	outlets := sandbox.Outlets{Settings: append(slices.Clone(s.spec.BuildEnviron), s.spec.Repo.Origin(ctx))}
	if s.database != nil {
		outlets.Loopback = []string{s.database.server.Address()}
	}
	return box.OpenEgress(ctx, outlets)
}

// runOnline runs the build, or a command like it. Its credentials are added to the side's variables.
func (s *Side) runOnline(ctx context.Context, stage, script string, credentials []string) error {
	egress, err := s.openEgress(ctx, s.box)
	if err != nil {
		return err
	}
	defer egress.Close()
	env, err := s.environ(egress.Box)
	if err != nil {
		return err
	}
	err = s.runToEnd(ctx, egress.Box, stage, script, slices.Concat(env, credentials))
	if failure, ok := errors.AsType[*Failure](err); ok {
		failure.Message += s.spec.Redactor.String(egress.Advice(failure.Log))
	}
	return err
}

// fetchInBox is a git.Fetcher.
func (s *Side) fetchInBox(ctx context.Context, dir string, env, args []string) error {
	box, err := s.spec.Network.NewBox(sandbox.Contents{Environ: s.inherited(), Writable: []string{dir}})
	if err != nil {
		return err
	}
	defer box.Close()
	egress, err := s.openEgress(ctx, box)
	if err != nil {
		return err
	}
	defer egress.Close()
	timeout, _ := s.spec.Network.CapTime(cmp.Or(s.spec.Service.BuildTimeout, defaultBuildTimeout))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output bytes.Buffer
	err = proc.Run(ctx, egress.Confine(proc.Command{Path: "git", Args: args, Dir: dir, Env: egress.Environ(env), Stderr: &output}))
	if err != nil {
		said := strings.TrimPrefix(strings.TrimSpace(output.String()), "fatal: ")
		return errors.New(cmp.Or(said[max(0, len(said)-tailBytes):], "git "+err.Error()) + egress.Advice(said))
	}
	return nil
}
