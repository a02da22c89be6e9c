package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

const defaultReadyTimeout = time.Minute

var (
	errEndedEarly   = errors.New("before it was ready")
	errNotListening = errors.New("nothing listens")
)

// AwaitReady waits until a deployed service answers the probe's route with 2xx or 3xx. With no route
// any answer will do, except a gateway's 502, 503 or 504. It gives up when ctx ends, or after a
// minute if ctx has no deadline; the error tells the last answer and wraps the context's.
func AwaitReady(ctx context.Context, baseURL string, probe Probe) error {
	target, err := url.Parse(baseURL)
	if err != nil || target.Host == "" {
		return errors.New("the target is not a URL such as https://staging.example.com")
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultReadyTimeout)
		defer cancel()
	}
	if err := poll(ctx, time.Second, func() error { return probe.send(ctx, nil, baseURL) }); err != nil {
		return fmt.Errorf("%s did not become ready: %w (%w)", target.Host, err, ctx.Err())
	}
	return nil
}

// await returns the loopback address on which a program has become ready.
func (p *processes) await(parent context.Context, program *program, own *port.Port, probe Probe) (host string, err error) {
	timeout, capRemedy := p.spec.Network.CapTime(cmp.Or(p.spec.Service.ReadyTimeout, defaultReadyTimeout))
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	go func() {
		select {
		case <-program.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	stray, began := strayWatch{program: program}, time.Now()
	err = poll(ctx, 50*time.Millisecond, func() error {
		index := slices.IndexFunc(port.Loopbacks, func(host string) bool { return accepts(ctx, p.spec.Network, own.On(host)) == nil })
		if index < 0 {
			if p.spec.Guessed && stray.settled() {
				timeout = time.Since(began).Round(time.Second)
				cancel()
			}
			return errNotListening
		}
		if host = port.Loopbacks[index]; probe.Route == "" {
			return nil
		}
		return probe.send(ctx, p.spec.Network, "http://"+own.On(host))
	})
	switch {
	case program.Ended() && breached(program.Wait()):
		return "", fmt.Errorf("%s, %w, %s", program.name, errEndedEarly, program.ending())
	case program.Ended():
		return "", fmt.Errorf("%s %s %w%s", program.name, program.ending(), errEndedEarly,
			cmp.Or(shellAdvice(program.Wait()), ": it must keep running and listen on $PORT"))
	case errors.Is(err, errNotListening):
		return "", fmt.Errorf("%s was not ready after %s: it must listen on $PORT (%d)%s",
			program.name, timeout, own.Number, listeningAdvice(program, cmp.Or(capRemedy, "raise ready_timeout if it needs longer")))
	case err != nil:
		return "", fmt.Errorf("%s was not ready after %s: it listens on $PORT, but %w",
			program.name, timeout, err)
	}
	return host, nil
}

func listeningAdvice(program *program, remedy string) string {
	var ports []string
	for _, number := range program.ports() {
		ports = append(ports, strconv.Itoa(number))
	}
	if len(ports) == 0 {
		return " on localhost; " + remedy
	}
	return " on localhost, but listens on " + strings.Join(ports, " and ")
}

// poll repeats check, ever less often, until it passes or ctx ends. It returns the last failure that
// the end of ctx did not cause, if there is one.
func poll(ctx context.Context, longestPause time.Duration, check func() error) (last error) {
	for pause := longestPause / 10; ; pause = min(pause+pause/2, longestPause) {
		err := check()
		if err == nil {
			return nil
		}
		deadline, _ := ctx.Deadline()
		if cutShort := !time.Now().Before(deadline); last == nil || errors.Is(last, errNotListening) || !cutShort {
			last = err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(pause):
		}
	}
}

func accepts(ctx context.Context, network *sandbox.Network, address string) error {
	conn, err := network.Dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
