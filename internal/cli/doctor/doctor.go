// Package doctor finds what would stop a run on this machine, and says how to mend it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/load/k6"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/run"
)

// Status says how a check went.
type Status string

// A run works despite a Warning, though it may test less than the user expects.
const (
	OK      Status = "ok"
	Warning Status = "warn"
	Failed  Status = "FAIL"
)

// Finding is the outcome of one check.
type Finding struct {
	Status  Status
	Subject string
	Message string
	// Detail is a log's end, or lines of config that would mend it.
	Detail string
}

// Checkup checks the work tree's config against the commit Options.Head.
type Checkup struct {
	Options run.Options
	// Try also builds and starts the service, and sends it each operation.
	Try bool
	// OnFinding is called as each check ends.
	OnFinding func(Finding)

	failed bool
}

// Run reports whether no check failed. The error is only for a cancelled ctx.
func (c *Checkup) Run(ctx context.Context) (healthy bool, err error) {
	if program, err := k6.Find(ctx); err != nil {
		c.report(Failed, "k6", "%v", err)
	} else {
		c.report(OK, "k6", "%s at %s", program.Version, program.Path)
	}
	c.checkSandbox(ctx)
	root, tree := c.openCommit(ctx)
	if tree != nil {
		defer tree.Close()
	}
	cfg, valid := c.readConfig(root)
	if valid {
		c.checkPrograms(cfg)
		c.checkSecrets(cfg)
		c.checkSources(ctx, cfg, root)
	}
	if valid && tree != nil {
		c.checkFiles(ctx, cfg, tree)
	}
	switch {
	case !c.Try:
	case c.failed:
		c.report(Warning, "trial", "not tried until the failures above are mended")
	default:
		c.try(ctx, cfg)
	}
	return !c.failed, ctx.Err()
}

func (c *Checkup) report(status Status, subject, format string, args ...any) {
	c.add(Finding{Status: status, Subject: subject, Message: fmt.Sprintf(format, args...)})
}

func (c *Checkup) add(f Finding) {
	c.failed = c.failed || f.Status == Failed
	c.OnFinding(f)
}

// checkSandbox never fails, since a run in a terminal needs none.
func (c *Checkup) checkSandbox(ctx context.Context) {
	if runtime.GOOS != "linux" {
		c.report(OK, "sandbox", "none can be had off Linux, and only `loadgate serve` needs one")
	} else if _, err := sandbox.Open(ctx, sandbox.Options{Lookup: os.LookupEnv}); err != nil {
		c.add(Finding{Warning, "sandbox", "`loadgate serve` would refuse to run code here; no other command needs a sandbox", err.Error()})
	} else {
		c.report(OK, "sandbox", "`loadgate serve` can confine pull requests' code here")
	}
}

// openCommit gives the repository's root, and the commit's files unless they cannot be had.
func (c *Checkup) openCommit(ctx context.Context) (string, *git.Tree) {
	repo, err := git.Open(ctx, c.Options.Repo)
	if err != nil {
		c.report(Failed, "git", "%v", err)
		return c.Options.Repo, nil
	}
	commit, err := repo.Resolve(ctx, c.Options.Head)
	if err != nil {
		c.report(Failed, "git", "the repository has no commit yet; loadgate builds commits, so commit the service's code")
		return repo.Dir, nil
	}
	tree, err := repo.Tree(ctx, commit)
	if err != nil {
		c.report(Failed, "git", "%v", err)
		return repo.Dir, nil
	}
	c.report(OK, "git", "commit %.7s; uncommitted changes, but for the config, are not seen", commit)
	return repo.Dir, tree
}

func (c *Checkup) readConfig(root string) (config.Config, bool) {
	data, err := os.ReadFile(filepath.Join(root, config.FileName))
	if errors.Is(err, fs.ErrNotExist) {
		c.report(Failed, "config", "there is no %s in %s; %s", config.FileName, root, missingConfigRemedy(root))
		return config.Config{}, false
	}
	var cfg config.Config
	if err == nil {
		cfg, err = config.Parse(config.FileName, data)
	}
	if err != nil {
		c.report(Failed, "config", "%v", err)
		return config.Config{}, false
	}
	c.report(OK, "config", "%s is valid", config.FileName)
	for _, warning := range cfg.Warnings {
		c.report(Warning, "config", "%s", warning)
	}
	return cfg, true
}

func missingConfigRemedy(root string) string {
	for _, name := range []string{".loadgate.yaml", "loadgate.yml", "loadgate.yaml", ".github/loadgate.yml"} {
		if _, err := os.Stat(filepath.Join(root, name)); err == nil {
			return "rename " + name + " to that"
		}
	}
	return "`loadgate init` writes one"
}
