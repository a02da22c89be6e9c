package service

import (
	"context"
	"errors"
	"maps"
	"net"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/loadgate/loadgate/internal/host/port"
)

// seedOrder is when the seed runs. Some seeds must come before the service, such as a migration,
// and some need it, such as a script of HTTP calls. The first start finds out which this one is.
type seedOrder int

const (
	seedNever seedOrder = iota // there is no seed, or its order is not known yet
	seedFirst
	seedLast
	// seedFirstRegardless accepts a seed that asked for a missing table and still exited with 0.
	seedFirstRegardless
)

// seeding is a side's seed, and what its last run showed.
type seeding struct {
	seedRecipe
	order             seedOrder
	inFiles, overHTTP tally
	// whenReady is what the databases held after the first start with this seed.
	whenReady *census
	// inTables says that it changed the tables of a database, and hasDatabases that there are any.
	inTables, hasDatabases bool
	// volatile says that its work may end with the processes, so that it must run at every start.
	volatile bool
}

// isAllTheData reports whether seeding anew is the only way to give the side its data.
func (s seeding) isAllTheData() bool { return s.volatile && !s.hasDatabases }

// A seed may exit with 0 though it achieved nothing, as `curl -s` in a loop and `psql -f` do.
var (
	errSeedCalledService = errors.New("the seed called the service before it had started")
	errSeedMissedTable   = errors.New("the seed used a table that did not exist")
)

// startSeeded tries the seed before the service and, if that is too early, starts over and runs it
// once the service is ready. Each attempt begins from a clean state, so only one seed's data remains.
func (s *Side) startSeeded(ctx context.Context) error {
	if s.seeding.script == "" || s.seeding.order != seedNever {
		return s.attempt(ctx, s.reset, s.seeding.order)
	}
	try := func(order seedOrder) error {
		err := s.attempt(ctx, s.reset, order)
		if err == nil {
			s.seeding.order = order
		}
		return err
	}
	var early, late *Failure
	if err := try(seedFirst); !errors.As(err, &early) || early.Stage != StageSeed || errors.Is(err, errTimedOut) || breached(err) {
		return err
	}
	switch err := try(seedLast); {
	case !errors.As(err, &late) || errors.Is(early, errSeedCalledService):
		return err
	case errors.Is(early, errSeedMissedTable):
		return try(seedFirstRegardless)
	}
	return bothOrdersFailed(early, late)
}

func bothOrdersFailed(early, late *Failure) *Failure {
	both := *early
	both.Message += " before the service started; with the service started first, " + late.Message
	if late.Log != early.Log && late.Log != "" {
		both.Log = "Before the service started:\n" + early.Log + "\n\nWith the service started first:\n" + late.Log
	}
	return &both
}

// seedBeforeStart listens on the service's port meanwhile, to catch a seed that calls it, whether
// that seed would then fail, carry on regardless or wait forever.
func (s *Side) seedBeforeStart(parent context.Context, order seedOrder) error {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	var listeners []*net.TCPListener
	var accepting sync.WaitGroup
	for _, host := range port.Loopbacks {
		listener, err := s.spec.Network.Listen(ctx, s.env.ownPort().On(host))
		if err != nil {
			continue // no IPv6 here
		}
		listeners = append(listeners, listener.(*net.TCPListener))
		accepting.Go(func() {
			if conn, err := listener.(*net.TCPListener).AcceptTCP(); err == nil {
				abort(errSeedCalledService)
				_ = conn.SetLinger(0) // leaves nothing in the service's way
				_ = conn.Close()
			}
		})
	}
	logSize := s.database.logSize()
	err := s.seed(ctx, nil)
	// A quick seed may have ended before its call was accepted.
	for _, listener := range listeners {
		if hasCaller(listener) {
			abort(errSeedCalledService)
		}
		_ = listener.Close()
	}
	accepting.Wait()
	switch {
	case errors.Is(context.Cause(ctx), errSeedCalledService):
		return s.spec.fail(StageSeed, errSeedCalledService, nil)
	case err == nil && order == seedFirst && s.database.missedATable(ctx, logSize):
		return s.spec.fail(StageSeed, errSeedMissedTable, nil)
	}
	return err
}

func hasCaller(listener *net.TCPListener) (waiting bool) {
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails only on a closed listener
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			waiting = ready > 0
		})
	}
	return waiting
}

// seed runs the seed, and notes where its work went. running is nil before the service has started.
func (s *Side) seed(ctx context.Context, running *instance) error {
	env, err := s.shell.environWith(s.seeding.env, s.files.box)
	if err != nil {
		return err
	}
	before, filesBefore := s.stores.census(ctx), s.files.scanAll()
	var calls *seedCalls
	if running != nil && before.databases == 0 { // what it sends is then the only measure of its data
		if calls, env, err = relaySeedCalls(ctx, running, env); err != nil {
			return err
		}
	}
	err = s.seeding.withLentFiles(s.files.dir(), func() error { return s.shell.runToEnd(ctx, s.files.box, StageSeed, s.seeding.script, env) })
	if s.seeding.overHTTP = calls.end(); err != nil {
		return err
	}
	after := s.stores.census(ctx)
	s.seeding.inFiles = s.files.writtenSince(filesBefore)
	s.seeding.inTables, s.seeding.hasDatabases = !maps.Equal(before.rows, after.rows), after.databases > 0
	s.seeding.volatile = !s.seeding.inTables && (running != nil || len(s.spec.Service.Needs) > 0)
	return nil
}
