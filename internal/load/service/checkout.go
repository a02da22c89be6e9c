package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// checkout is a side's files: its commit in a slot, its temporary folder and its package caches, with
// the box in which its commands see them.
type checkout struct {
	spec    *Spec
	temp    *proc.TempDir
	slot    *slot
	caches  caches
	box     *sandbox.Box
	maven   mavenLinks
	asBuilt asBuilt
	// borrowed means that a build has started from base's compiled crates.
	borrowed bool
}

// savedFolders has an inventory for each of some folders, by its path.
type savedFolders map[string]inventory

func (c *checkout) dir() string        { return c.slot.checkout() }
func (c *checkout) serviceDir() string { return filepath.Join(c.dir(), c.spec.Service.Dir) }
func (c *checkout) tempDir() string    { return filepath.Join(c.temp.Path, "t") }
func (c *checkout) hooksDir() string   { return filepath.Join(c.temp.Path, "hooks") }

// has reports whether the repository's root or the service's folder holds a file of that name.
func (c *checkout) has(name string) bool {
	return exists(filepath.Join(c.dir(), name)) || exists(filepath.Join(c.serviceDir(), name))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// claim takes a slot for the build with that key, which is empty for one that must not be reused.
func (c *checkout) claim(key string) (err error) {
	keepable := key != ""
	if !keepable && c.spec.Scope == "" {
		// Compilers key the user's caches by path, so the same path spares compiling what is unchanged.
		key = digest(c.spec.Name, c.spec.Repo.Dir, c.spec.Service.Dir)
	}
	if c.slot, err = claimSlot(c.spec.CacheDir, key, keepable); err != nil {
		return fmt.Errorf("make a folder for %s: %w", c.spec.Name, err)
	}
	c.caches.slotDir = c.slot.dir
	return c.makeBox()
}

// reuse reports whether the slot holds an earlier run's build, which it then cleans: that run may have
// been killed before it could undo what its service wrote.
func (c *checkout) reuse(ctx context.Context) bool {
	var err error
	c.asBuilt, err = c.slot.load()
	return err == nil && c.restore(ctx, c.asBuilt.Files) == nil
}

// startOver replaces all that the slot holds with the commit's files, and returns a scan of them.
func (c *checkout) startOver(ctx context.Context) (committed inventory, err error) {
	if err := errors.Join(c.slot.empty(), c.box.Furnish()); err != nil {
		return nil, fmt.Errorf("clear the folder for %s: %w", c.spec.Name, err)
	}
	if err := c.write(ctx, c.dir()); err != nil {
		return nil, err
	}
	if err := c.caches.seed(ctx, c.has("go.mod")); err != nil {
		return nil, fmt.Errorf("make the package caches for %s: %w", c.spec.Name, err)
	}
	if err := c.borrowCrates(ctx); err != nil {
		return nil, fmt.Errorf("give %s the crates that base compiled: %w", c.spec.Name, err)
	}
	committed = scan(c.dir()).asCommitted()
	c.asBuilt = asBuilt{}
	if c.asBuilt.InstallEnviron, err = c.prepareInstalls(ctx, committed); err != nil {
		return nil, fmt.Errorf("make a place for what %s installs: %w", c.spec.Name, err)
	}
	return committed, nil
}

// makeBox decides what the side's commands see. Without a sandbox the box is nil.
func (c *checkout) makeBox() (err error) {
	contents := sandbox.Contents{
		Environ: c.spec.inherited(), ReadOnly: []string{c.hooksDir()}, Private: c.slot.private(),
		Writable: []string{c.dir(), c.installDir(), c.tempDir()},
	}
	if c.spec.Scope != "" {
		contents.Writable = append(contents.Writable, c.caches.dir())
		contents.SecondPaths = map[string]string{c.caches.dir(): c.caches.trustedDir()}
	}
	c.box, err = c.spec.Network.NewBox(contents)
	return err
}

func (c *checkout) write(ctx context.Context, dir string) error {
	env := append(append([]string{}, c.spec.inherited()...), c.spec.BuildEnviron...)
	repo := c.spec.Repo
	if c.box != nil {
		repo = repo.Sealed(c.fetchInBox)
	}
	if err := repo.Checkout(ctx, c.spec.Commit, dir, env); err != nil {
		return c.spec.fail(StageCheckout, err, nil)
	}
	if info, err := os.Stat(c.serviceDir()); err != nil || !info.IsDir() {
		return c.spec.fail(StageCheckout, fmt.Errorf("commit %.7s has no folder %s: correct the service's dir",
			c.spec.Commit, c.spec.Service.Dir), nil)
	}
	return nil
}

// fetchInBox is a git.Fetcher.
func (c *checkout) fetchInBox(ctx context.Context, dir string, env, args []string) error {
	box, err := c.spec.Network.NewBox(sandbox.Contents{Environ: c.spec.inherited(), Writable: []string{dir}})
	if err != nil {
		return err
	}
	defer box.Close()
	egress, err := c.spec.openEgress(ctx, box, nil)
	if err != nil {
		return err
	}
	defer egress.Close()
	timeout, _ := c.spec.Network.CapTime(cmp.Or(c.spec.Service.BuildTimeout, defaultBuildTimeout))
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

// release removes the files, unless the build is kept. used says that something has run on them.
func (c *checkout) release(used bool) (err error) {
	defer c.caches.lock.Release()
	if c.slot != nil {
		if c.slot.isKept() && used && c.restore(context.Background(), c.asBuilt.Files) != nil {
			c.slot.discard()
		}
		err = c.slot.release()
	}
	return errors.Join(err, c.box.Close(), c.temp.Remove())
}
