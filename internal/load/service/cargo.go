package service

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"
)

// borrowCrates copies what Cargo compiled for base, which leaves it only the repository's own crates to compile.
// Cargo keeps that in the checkout, and has no cache for it.
func (c *checkout) borrowCrates(ctx context.Context) error {
	// A second build does not borrow, since the first may have failed for it.
	if c.spec.Trusted || c.spec.Base == nil || c.borrowed || !c.has("Cargo.toml") {
		return nil
	}
	built := c.spec.Base.await(ctx)
	if built == "" {
		return nil
	}
	c.borrowed = true
	outputs := slices.Compact([]string{path.Join("target", "release"), path.Join(c.spec.Service.Dir, "target", "release")})
	_ = betweenFolders(built, c.dir(), func(base, own *os.Root) error { // with no copy, all is compiled
		for _, output := range outputs {
			for _, part := range []string{".fingerprint", "build", "deps"} {
				copyTree(ctx, base, own, path.Join(output, part))
			}
		}
		return nil
	})
	// Cargo goes by times, and would take base's code for this side's if that were the newer.
	return touchAll(c.dir(), outputs)
}

func touchAll(dir string, skipped []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	now := time.Now()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.Type() == fs.ModeSymlink:
			return err
		case entry.IsDir() && slices.Contains(skipped, name):
			return fs.SkipDir
		}
		return root.Chtimes(name, now, now)
	})
}
