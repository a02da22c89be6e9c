package service

import (
	"context"
	"io/fs"
	"os"
	"path"
	"time"
)

// borrowCrates copies what Cargo compiled for base, which leaves it only the repository's own crates to compile.
// Cargo keeps that in the checkout, and has no cache for it.
func (c *checkout) borrowCrates(ctx context.Context) {
	if c.spec.Trusted || c.spec.Base == nil || !c.has("Cargo.toml") {
		return
	}
	built := c.spec.Base.await(ctx)
	if built == "" {
		return
	}
	// Whatever is not copied is compiled.
	_ = betweenFolders(built, c.dir(), func(base, own *os.Root) error {
		// Cargo goes by times, and would take base's code for this side's if that were the newer.
		if err := touchAll(own); err != nil {
			return err
		}
		for _, dir := range []string{".", c.spec.Service.Dir} {
			for _, part := range []string{".fingerprint", "build", "deps"} {
				copyTree(ctx, base, own, path.Join(dir, "target", "release", part))
			}
		}
		return nil
	})
}

func touchAll(root *os.Root) error {
	now := time.Now()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return root.Chtimes(name, now, now)
	})
}
