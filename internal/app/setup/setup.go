// Package setup registers the GitHub App through GitHub's manifest flow, and writes its settings.
package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"time"
)

// flowLimit is how long GitHub allows for the whole flow.
const flowLimit = time.Hour

// Run prints a link to progress, waits for the person who opens it to create the App, and prints
// the next steps to out.
func Run(ctx context.Context, options Options, out, progress io.Writer) error {
	p, err := newPlan(options)
	if err != nil {
		return err
	}
	if p.Dir, err = filepath.Abs(p.Dir); err != nil {
		return err
	}
	listener, err := listen(ctx, p.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	if err := prepareDir(p.Dir); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, flowLimit, errors.New("no App was created within the hour that GitHub allows; run `loadgate setup` again"))
	defer cancel()
	f := &flow{plan: p, state: rand.Text(), origin: "http://" + listener.Addr().String(), progress: progress, done: cancel}
	server := &http.Server{Handler: f.handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	fmt.Fprintf(progress, "Open this link in a browser that is signed in to %s:\n\n  %s/?state=%s\n\n", p.web.Host, f.origin, f.state)
	<-ctx.Done()

	result := f.close()
	// The browser gets a moment to receive the last page.
	lastPage, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer stop()
	if server.Shutdown(lastPage) != nil {
		_ = server.Close()
	}
	if result == nil {
		return context.Cause(ctx)
	}
	fmt.Fprint(out, result.summary)
	return result.err
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || (host != "localhost" && !net.ParseIP(host).IsLoopback()) {
		return nil, errors.New("--listen must be a loopback address, such as 127.0.0.1:8123; from another machine, forward that port with `ssh -L`")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --listen a free port", err)
	}
	return listener, nil
}

// outcome is what came of an App that now exists.
type outcome struct {
	summary, installURL string
	err                 error
}

// finish saves the App's files before anything else can fail.
func (p plan) finish(ctx context.Context, a app) *outcome {
	secretIsOurs := a.hookSecret == ""
	if secretIsOurs {
		a.hookSecret = rand.Text() + rand.Text()
	}
	keyPath, err := keep(p.Dir, keyFile, a.key)
	var settingsPath string
	if err == nil {
		settingsPath, err = keep(p.Dir, SettingsFile, p.settings(a, keyPath))
	}
	if err != nil {
		return &outcome{err: fmt.Errorf("the App exists with the ID %d, but its files could not be written: %w\nGenerate a key and set a webhook secret at %s",
			a.id, err, p.appSettingsURL(a.slug))}
	}

	result := &outcome{installURL: a.page + "/installations/new"}
	result.summary = fmt.Sprintf(`Registered the App %s, with the ID %d.
  Its key:      %s
  Its settings: %s

1. Start the server:  set -a; . %s; set +a; loadgate serve
2. Install the App:   %s
`, a.slug, a.id, keyPath, settingsPath, quote(settingsPath), result.installURL)
	if secretIsOurs {
		if err := p.setHookSecret(ctx, a); err != nil {
			result.err = fmt.Errorf("the App has no webhook secret yet, and setting one failed: %w; copy LOADGATE_GITHUB_WEBHOOK_SECRET from %s to %s",
				err, settingsPath, p.appSettingsURL(a.slug))
		}
	}
	return result
}
