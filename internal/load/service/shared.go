package service

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// SharedOutput names a file outside the checkouts that head's build has written since the given time
// and that both sides start, as after `go build -o /tmp/app`. Comparing such sides compares one
// program with itself. It is empty when there is no such file.
func SharedOutput(base, head config.Service, since time.Time) string {
	for _, path := range outsidePaths(head.Build) {
		if !slices.Contains(outsidePaths(base.Start), path) || !slices.Contains(outsidePaths(head.Start), path) {
			continue
		}
		// A file's time comes from a coarser clock, and may lag.
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.ModTime().After(since.Add(-50*time.Millisecond)) {
			return path
		}
	}
	return ""
}

func outsidePaths(command string) []string {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n\"'=;&|<>", r) })
	return slices.DeleteFunc(words, func(word string) bool { return !filepath.IsAbs(word) })
}
