package git

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/loadgate/loadgate/internal/host/settings"
)

// workspaceCheckout finds the repository around dir, if it lies in a GitHub Actions job's workspace.
// In a container job another user owns that folder, so git refuses to discover a repository there
// (safe.directory), although the job's own checkout made it.
func workspaceCheckout(dir string) (root string, ok bool) {
	workspace := settings.ThisJob().Workspace
	if !filepath.IsAbs(workspace) {
		return "", false
	}
	for ; strings.HasPrefix(dir+"/", filepath.Clean(workspace)+"/"); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
	}
	return "", false
}

// workTreeEnviron names the repository outright, so that git does not have to discover it.
func workTreeEnviron(gitDir, root string) []string {
	return append(withUserConfig(os.Environ()), "GIT_DIR="+gitDir, "GIT_WORK_TREE="+root)
}
