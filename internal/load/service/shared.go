package service

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loadgate/loadgate/internal/text/format"
)

var (
	// sharedByDesign matches toolchains and caches, whose files are named by version or by content.
	sharedByDesign = regexp.MustCompile(`(?i)/(\.cache|Library/Caches|go-build|pkg/mod|\.gradle|\.npm|\.m2/wrapper|\.rustup|\.volta|\.asdf|\.nvm/versions/node/[^/]+/bin/node$|` +
		`\.local/share/(uv/python|mise|pnpm/store)|\.sdkman|cache/scopes/\w+/packages)(/|$)|^/(proc|sys|dev|run)/`)
	// notCode matches what a service writes while the other side may still be building.
	notCode = regexp.MustCompile(`(?i)\.(log|out|pid|lock|pyc|db|sqlite3?)(-wal|-shm|-journal)?$|/hsperfdata_`)
)

// SharedCode says why two running sides cannot be trusted to run their own code, or returns "". Each
// has its own place to install into, but a build can still name a path that both of them use.
func SharedCode(base, head *Side) string {
	if head.files.box != nil {
		return "" // a confined build can write nothing that the other side sees
	}
	baseUses := base.outsideFiles()
	for _, file := range head.outsideFiles() {
		if !slices.Contains(baseUses, file) || head.files.isDownload(file) {
			continue
		}
		if base.builds.wrote(file) || head.builds.wrote(file) {
			return fmt.Sprintf("both run %s, which a build wrote; have `service.build` write inside the checkout", format.Quote(file))
		}
		if name := filepath.Base(file); slices.Contains(head.files.installedPrograms(), name) && !head.runsOwn(name) {
			return fmt.Sprintf("both run %s, and not the one that their builds installed; start it as %s, which each side finds on its own PATH",
				format.Quote(file), format.Quote(name))
		}
	}
	for _, side := range []*Side{head, base} {
		if dir := side.files.installedInSharedPython(); dir != "" {
			return fmt.Sprintf("a build installed the service into %s, which both sides import from; use plain `pip` or a virtual environment in the checkout", format.Quote(dir))
		}
	}
	return ""
}

// period is when a side was built. It is zero for a build of an earlier run's.
type period struct{ from, to time.Time }

// wrote goes by the time of the last change of status, which `cp -p` cannot set back.
func (p period) wrote(path string) bool {
	const clockLag = 50 * time.Millisecond // a file's time comes from a coarser clock
	var status unix.Stat_t
	if unix.Lstat(path, &status) != nil {
		return false
	}
	changed := time.Unix(status.Ctim.Unix())
	return changed.After(p.from.Add(-clockLag)) && changed.Before(p.to)
}

var outerFolder = regexp.MustCompile(`addsitedir\('(.*)'\)`)

// installedInSharedPython names a folder of packages outside the side that holds one made from its
// checkout, as after `uv pip install --system .`. No process shows which modules it has imported.
func (c *checkout) installedInSharedPython() string {
	lists, _ := filepath.Glob(filepath.Join(c.pythonDir(), "lib", "*", "site-packages", outerPackagesFile))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for _, folder := range outerFolder.FindAllStringSubmatch(string(text), -1) {
			origins, _ := filepath.Glob(filepath.Join(folder[1], "*.dist-info", "direct_url.json"))
			for _, origin := range origins {
				// The side's own copy, if it has one, is found first.
				_, err := os.Stat(filepath.Join(filepath.Dir(list), filepath.Base(filepath.Dir(origin))))
				if source, _ := os.ReadFile(origin); err != nil && strings.Contains(string(source), "/"+filepath.Base(c.slot.dir)+"/checkout") {
					return folder[1]
				}
			}
		}
	}
	return ""
}
