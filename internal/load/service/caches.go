package service

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/lock"
)

// packageCache is one tool's store of downloads or compiled code.
type packageCache struct {
	// variable tells the tool where the cache is.
	variable, folder string
	// portable are the parts that an untrusted build is given a copy of. The tool writes their
	// files whole, so they can be copied while a trusted build runs.
	portable []string
	// settings are the operator's files, under HOME, that the tool would no longer find.
	settings []string
	// samePath marks sources whose compiled code is reused only if they lie where they lay before.
	// The sandbox shows a side's own copy at the trusted one's path.
	samePath bool
}

var (
	whole         = []string{"."}
	packageCaches = []packageCache{
		{variable: "GOCACHE", folder: "go-build", portable: whole},
		{variable: "GOMODCACHE", folder: "go-mod", portable: []string{"cache/download"}, samePath: true},
		{variable: "npm_config_cache", folder: "npm", portable: []string{"_cacache"}},
		{variable: "npm_config_store_dir", folder: "pnpm", portable: whole},
		{variable: "YARN_CACHE_FOLDER", folder: "yarn"},
		{variable: "YARN_GLOBAL_FOLDER", folder: "yarn-berry", portable: []string{"cache"}},
		{variable: "BUN_INSTALL_CACHE_DIR", folder: "bun"},
		{variable: "PIP_CACHE_DIR", folder: "pip", portable: whole},
		{variable: "UV_CACHE_DIR", folder: "uv"},
		{variable: "MAVEN_USER_HOME", folder: "maven", portable: []string{"repository"}},
		{
			variable: "GRADLE_USER_HOME", folder: "gradle", portable: []string{"caches/modules-2", "wrapper"},
			settings: []string{".gradle/gradle.properties", ".gradle/init.gradle", ".gradle/init.gradle.kts", ".gradle/init.d"},
		},
		{
			variable: "CARGO_HOME", folder: "cargo", portable: []string{"registry/index", "registry/cache"}, samePath: true,
			settings: []string{".cargo/config.toml", ".cargo/config"},
		},
		{variable: "XDG_CACHE_HOME", folder: "other"},
	}
)

// caches are the package caches of a side on a server. In a terminal, with no Scope, the user's own serve.
type caches struct {
	spec    *Spec
	slotDir string
	lock    *lock.Lock
}

func (c *caches) scopeDir() string {
	return filepath.Join(c.spec.CacheDir, scopesFolder, digest(c.spec.Scope))
}

// trustedDir has a path as long as that of a slot's own caches.
func (c *caches) trustedDir() string { return filepath.Join(c.scopeDir(), "packages") }

// filledMark exists once a trusted build has finished.
func (c *caches) filledMark() string { return filepath.Join(c.scopeDir(), "filled") }

func (c *caches) dir() string {
	if c.spec.Trusted {
		return c.trustedDir()
	}
	return filepath.Join(c.slotDir, "packages")
}

func (c *caches) environ() []string {
	if c.spec.Scope == "" {
		return nil
	}
	var env []string
	for _, cache := range packageCaches {
		dir := c.dir()
		if cache.samePath && c.spec.Network != nil {
			dir = c.trustedDir()
		}
		env = append(env, cache.variable+"="+filepath.Join(dir, cache.folder))
	}
	// Maven has no variable for its repository.
	repository := "-Dmaven.repo.local=" + filepath.Join(c.dir(), "maven", "repository")
	return append(env, "MAVEN_OPTS="+strings.TrimSpace(getenv(c.spec.inherited(), "MAVEN_OPTS")+" "+repository))
}

// seed gives an untrusted build copies of what trusted ones downloaded. They go with its
// slot, so nothing that it writes reaches another pull request. Even a trusted build is a
// repository's code, so no link that it left is followed out of the caches.
func (c *caches) seed(ctx context.Context, isGo bool) error {
	if c.spec.Scope == "" {
		return nil
	}
	if err := os.MkdirAll(c.dir(), 0o700); err != nil {
		return err
	}
	return betweenFolders(c.trustedDir(), c.dir(), func(trusted, own *os.Root) error {
		c.linkSettings(own)
		if c.spec.Trusted {
			return nil
		}
		if isGo {
			c.awaitFilled(ctx)
		}
		for _, cache := range packageCaches {
			for _, part := range cache.portable {
				copyTree(ctx, trusted, own, filepath.Join(cache.folder, part))
			}
		}
		return nil
	})
}

func (c *caches) linkSettings(own *os.Root) {
	home := getenv(c.spec.inherited(), "HOME")
	for _, cache := range packageCaches {
		for _, name := range cache.settings {
			original := filepath.Join(home, name)
			if _, err := os.Stat(original); err == nil && home != "" && own.MkdirAll(cache.folder, 0o755) == nil {
				_ = own.Symlink(original, filepath.Join(cache.folder, filepath.Base(name)))
			}
		}
	}
}

// awaitFilled is for Go, whose first build spends most of its time on the standard library.
func (c *caches) awaitFilled(ctx context.Context) {
	if c.spec.Base != nil && !exists(c.filledMark()) {
		c.spec.Base.await(ctx)
	}
}

func (c *caches) markFilled() {
	if c.spec.Scope != "" && c.spec.Trusted {
		_ = os.WriteFile(c.filledMark(), nil, 0o600) // without it, head only waits again
	}
}

// copyTree copies the regular files that it can. Whatever it misses is downloaded again.
func copyTree(ctx context.Context, from, to *os.Root, dir string) {
	if info, err := from.Stat(dir); err != nil || !info.IsDir() {
		return
	}
	_ = fs.WalkDir(from.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, ".lock") {
			return ctx.Err()
		}
		if info, err := entry.Info(); err == nil {
			_ = copyFile(from, to, name, info.Mode(), info.ModTime())
		}
		return ctx.Err()
	})
}

// betweenFolders opens two folders so that no path leads out of either.
func betweenFolders(from, to string, work func(from, to *os.Root) error) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	return errors.Join(work(source, target), target.Close())
}

// hold keeps Prune from the repository's package caches until Close, and marks them as used.
func (c *caches) hold(ctx context.Context) (err error) {
	if c.spec.Scope == "" {
		return nil
	}
	scope := c.scopeDir()
	if err := os.MkdirAll(filepath.Dir(scope), 0o700); err != nil {
		return err
	}
	if c.lock, err = lock.Acquire(ctx, scope+lockSuffix, lock.Shared); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(c.trustedDir(), 0o700), os.Chtimes(scope, time.Now(), time.Now()))
}
