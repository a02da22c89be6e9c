package service

import (
	"context"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// builtFolders are those that a build may leave something in.
func (c *checkout) builtFolders() []string {
	folders := []string{c.dir(), c.installDir()}
	if c.box != nil {
		folders = append(folders, c.slot.private())
	}
	return folders
}

// ownFolders are all that belong to this side alone.
func (c *checkout) ownFolders() []string { return append(c.builtFolders(), c.tempDir()) }

// rememberBuild notes the files as the build has left them.
func (c *checkout) rememberBuild(ctx context.Context, committed inventory) {
	c.shareMavenDownloads(ctx)
	c.caches.markFilled()
	earlier := savedFolders{c.dir(): committed}
	c.asBuilt.Files = savedFolders{}
	for i, folder := range c.builtFolders() {
		// A file with no copy costs a new build if it changes, and nothing else.
		c.asBuilt.Files[folder], _ = takeInventory(folder, filepath.Join(c.slot.copies(), strconv.Itoa(i)), earlier[folder], isInstalled)
	}
}

// save copies into a folder what has changed since the build.
func (c *checkout) save(copies string) (saved savedFolders, err error) {
	saved = savedFolders{}
	for i, folder := range c.ownFolders() {
		if saved[folder], err = takeInventory(folder, filepath.Join(copies, strconv.Itoa(i)), c.asBuilt.Files[folder], nil); err != nil {
			return nil, err
		}
	}
	return saved, nil
}

// restore puts the side's folders back as they were saved, and empties those that were not.
func (c *checkout) restore(ctx context.Context, saved savedFolders) error {
	defer func() { _ = proc.RemoveAll(c.slot.spare()) }()
	spareCheckout := sync.OnceValues(func() (string, error) {
		if err := proc.RemoveAll(c.slot.spare()); err != nil {
			return "", err
		}
		return c.slot.spare(), c.write(ctx, c.slot.spare())
	})
	for _, folder := range c.ownFolders() {
		if err := saved[folder].restore(folder, spareCheckout); err != nil {
			return err
		}
	}
	return nil
}
