package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Furnish makes the box's private folders, which must not exist.
func (b *Box) Furnish() error {
	if b == nil {
		return nil
	}
	var failures []error
	for _, path := range privateFolders {
		failures = append(failures, os.MkdirAll(b.behind(path), 0o700))
	}
	for link, target := range b.links {
		failures = append(failures, os.Symlink(target, link))
	}
	return errors.Join(append(failures, b.furnishHome())...)
}

func (b *Box) home() string { return filepath.Join(b.contents.Private, "home") }

// behind is the machine's folder that commands see as one of privateFolders.
func (b *Box) behind(path string) string { return filepath.Join(b.contents.Private, path) }

// furnishHome makes the box's home look to tools like the operator's: it links to the same version
// managers and has the same settings, less their credentials.
func (b *Box) furnishHome() error {
	home, theirs := b.home(), b.view.home
	if err := os.Mkdir(home, 0o700); err != nil || theirs == "" || b.settings == nil {
		return err
	}
	var failures []error
	for _, name := range homeToolchains {
		if original := b.view.resolve(filepath.Join(theirs, name)); b.view.paths[original] {
			link := filepath.Join(home, name)
			failures = append(failures, os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(original, link))
		}
	}
	for path, text := range b.settings {
		if slices.ContainsFunc(homeSettings, func(pattern string) bool {
			matches, _ := filepath.Match(filepath.Join(theirs, pattern), path)
			return matches
		}) {
			failures = append(failures, writeFile(home+strings.TrimPrefix(path, theirs), text))
		}
	}
	// What the operator got by `pip install --user` stays in reach, behind what a build installs.
	sites, _ := filepath.Glob(filepath.Join(theirs, ".local/lib/python*/site-packages"))
	for _, site := range sites {
		failures = append(failures, writeFile(filepath.Join(home, strings.TrimPrefix(site, theirs), "operator.pth"), site+"\n"))
	}
	return errors.Join(failures...)
}

// writtenUnderHome name folders that tools write to. Left unset, they fall under the box's home.
var writtenUnderHome = []string{"GOPATH", "XDG_DATA_HOME", "XDG_CACHE_HOME", "COREPACK_HOME", "TMPDIR"}

// Environ adapts the operator's environment to the box.
func (b *Box) Environ(environ []string) []string {
	if b == nil {
		return environ
	}
	home, path := b.home(), getenv(environ, "PATH")
	adapted := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// No proxy can be reached from a closed network, and calls to loopback must not try one.
		return slices.Contains(writtenUnderHome, name) || b.network.reach == closed && proxyVariable.MatchString(entry)
	})
	if gems := getenv(environ, "GEM_HOME"); gems != "" {
		adapted = append(adapted, "GEM_PATH="+gems+":"+getenv(environ, "GEM_PATH"))
	}
	// Installers that cannot write to a toolchain put their programs under the home.
	installed := home + "/.local/bin:" + home + "/go/bin:" + home + "/.gem/bin"
	return append(adapted, "HOME="+home, "USER="+userName, "LOGNAME="+userName, "GEM_HOME="+home+"/.gem",
		"PATH="+strings.TrimSuffix(installed+":"+path, ":"))
}

func writeFile(path, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}
