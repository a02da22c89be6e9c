package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"go/version"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	moduleLine    = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)
	toolchainLine = regexp.MustCompile(`(?m)^(?:go\s+|toolchain\s+go)(\d\S*)`)
)

// hookFolder starts with "_", so that ./... and go:embed pass it over.
const hookFolder = "_loadgate_hook"

// CoverToolchain keeps the profiler for a module that has go download a newer toolchain, whose library
// takes no overlay. The module's main packages import it instead. serviceDir is relative to checkout.
func (s Set) CoverToolchain(checkout, serviceDir string) error {
	if s.overlay == "" {
		return nil
	}
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	moduleDir, goMod := nearestModule(root.FS(), path.Clean(serviceDir))
	module := moduleLine.FindStringSubmatch(goMod)
	isNewer := func(line []string) bool { return version.Compare("go"+line[1], s.goVersion) > 0 }
	if module == nil || !slices.ContainsFunc(toolchainLine.FindAllStringSubmatch(goMod, -1), isNewer) {
		return nil
	}
	overlayPath := filepath.Join(s.dir, overlayName)
	var overlay struct{ Replace map[string]string }
	encoded, err := os.ReadFile(overlayPath)
	if err := errors.Join(err, json.Unmarshal(encoded, &overlay)); err != nil {
		return err
	}
	profiler, importer := filepath.Join(s.dir, "profiler.go.txt"), filepath.Join(s.dir, "importer.go.txt")
	overlay.Replace[filepath.Join(checkout, moduleDir, hookFolder, hookName)] = profiler
	for _, folder := range mainPackages(root.FS(), moduleDir) {
		overlay.Replace[filepath.Join(checkout, folder, hookName)] = importer
	}
	encoded, _ = json.Marshal(overlay)
	err = errors.Join(
		os.WriteFile(profiler, bytes.Replace(goProfiler, []byte("\npackage http\n"), []byte("\npackage hook\n"), 1), 0o600),
		os.WriteFile(importer, fmt.Appendf(nil, "//go:build linux || darwin\n\npackage main\n\nimport _ %q\n", module[1]+"/"+hookFolder), 0o600),
	)
	if err != nil {
		return err
	}
	return os.WriteFile(overlayPath, encoded, 0o600)
}

func nearestModule(files fs.FS, folder string) (moduleDir, goMod string) {
	for ; ; folder = path.Dir(folder) {
		if text, err := fs.ReadFile(files, path.Join(folder, "go.mod")); err == nil || folder == path.Dir(folder) {
			return folder, string(text)
		}
	}
}

// mainPackages lists the module's folders that hold a program for this system.
func mainPackages(files fs.FS, moduleDir string) (folders []string) {
	reader := build.Default
	reader.GOROOT, reader.GOPATH = "", ""
	reader.IsDir = func(string) bool { return true }
	reader.OpenFile = func(name string) (io.ReadCloser, error) { return files.Open(name) }
	reader.ReadDir = func(folder string) (infos []fs.FileInfo, err error) {
		entries, err := fs.ReadDir(files, folder)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				infos = append(infos, info)
			}
		}
		return infos, err
	}
	_ = fs.WalkDir(files, moduleDir, func(folder string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if folder != moduleDir {
			_, err := fs.Stat(files, path.Join(folder, "go.mod"))
			if name := entry.Name(); err == nil || strings.HasPrefix(name, ".") || slices.Contains([]string{"vendor", "node_modules", "testdata"}, name) {
				return fs.SkipDir
			}
		}
		if found, err := reader.ImportDir(folder, 0); err == nil && found.IsCommand() && len(found.GoFiles)+len(found.CgoFiles) > 0 {
			folders = append(folders, folder)
		}
		return nil
	})
	return folders
}
