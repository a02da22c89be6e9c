package service

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Spec says what to build, and where.
type Spec struct {
	// Name is "base" or "head".
	Name    string
	Repo    *git.Repo
	Commit  string
	Service config.Service
	// Headers are the config's auth.headers, of which the readiness probe sends the Host.
	Headers map[string]string
	// SignUp, unless nil, is sent once the service is ready.
	SignUp *config.SignUp
	// Guessed gives up on a service as soon as it has settled on another port than its own.
	Guessed bool
	// WorkDir receives the logs, which outlast Close. Sides may share it.
	WorkDir string
	// CacheDir holds the checkouts and whatever is kept between runs. Empty: nothing is kept.
	CacheDir string
	// Trusted code may leave its build and its downloads for later runs.
	Trusted bool
	// Scope, such as "owner/name", keeps package caches apart. Empty: the user's own serve.
	Scope string
	// Environ is the commands' environment. Nil: the ToolchainEnviron of loadgate's, or with a Scope only its PATH and HOME.
	Environ []string
	// BuildEnviron is added for the checkout and the build alone.
	BuildEnviron []string
	// ExtraEnv is added for the start command alone. The config's own env wins.
	ExtraEnv []string
	// Secret answers ${NAME}. It may be nil.
	Secret func(name string) (string, bool)
	// Redactor learns every secret that the side is given. It may be nil.
	Redactor *redact.Redactor
	// Network, unless nil, is the sandbox's, where every command and the database are then confined.
	Network *sandbox.Network
	// Taps, unless nil, watch the service's calls to its needs.
	Taps *Taps
	// Base, unless nil, is a trusted build of the same run. A Rust build waits for it, as does a Go build while the
	// Scope's caches are empty, rather than compile the same packages beside it.
	Base *Precedent
}

// inherited is the part of the caller's environment that the commands get.
func (s *Spec) inherited() []string {
	env := s.Environ
	switch {
	case env == nil && s.Scope == "" && s.Network == nil:
		env = ToolchainEnviron(os.Environ())
	case env == nil:
		env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		// These would lead the service past its own database to the user'e.
		isPostgres := strings.HasPrefix(entry, "PGSERVICE") || strings.HasPrefix(entry, "PGHOSTADDR=") ||
			strings.HasPrefix(entry, "PGOPTIONS=") || strings.HasPrefix(entry, "PGSSL")
		return s.Service.Postgres && isPostgres || gitLocation.MatchString(entry)
	})
}

// openEgress lets commands in box reach package registries, the repository's host and the database, if any.
func (s *Spec) openEgress(ctx context.Context, box *sandbox.Box, database *database) (*sandbox.Egress, error) {
	if box == nil {
		return &sandbox.Egress{}, nil
	}
	outlets := sandbox.Outlets{Settings: append(slices.Clone(s.BuildEnviron), s.Repo.Origin(ctx))}
	if database != nil {
		outlets.Loopback = []string{database.daemon.Address()}
	}
	return box.OpenEgress(ctx, outlets)
}
