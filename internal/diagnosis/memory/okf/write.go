package okf

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/report"
)

const (
	// Producer is the actor that generated each concept that this package writes.
	Producer = "process:loadgate"
	// mark ends each file that a later export may replace or remove.
	mark = "<!-- Written by `loadgate memory export`, which replaces or removes this file. -->\n"
)

// Concept is one document of a bundle.
type Concept struct {
	// ID is its path without ".md": a folder and a name.
	ID          string   `yaml:"-"`
	Type        string   `yaml:"type"`
	Title       string   `yaml:"title"`
	Description string   `yaml:"description,omitempty"`
	Tags        []string `yaml:"tags,omitempty,flow"`
	Sources     []Source `yaml:"sources,omitempty"`
	Generated   Event    `yaml:"generated"`
	Verified    []Event  `yaml:"verified,omitempty"`
	// Body is Markdown. The other strings are plain text.
	Body string `yaml:"-"`
}

// Source is what a concept derives from.
type Source struct {
	Resource string `yaml:"resource"`
}

// Event says who did something, and when.
type Event struct {
	By string    `yaml:"by"`
	At time.Time `yaml:"at,omitempty"`
}

// Bundle maps each file's path to its content.
type Bundle map[string][]byte

// NewBundle lays the concepts out with an index in each folder. The same concepts give the same bytes.
func NewBundle(title string, concepts []Concept) (Bundle, error) {
	bundle, listings := Bundle{}, map[string][]string{}
	for _, c := range slices.SortedFunc(slices.Values(concepts), func(a, b Concept) int { return strings.Compare(a.ID, b.ID) }) {
		c.Generated.By = Producer
		front, err := yaml.Marshal(c)
		if err != nil {
			return nil, fmt.Errorf("writing %s: %w", c.ID, err)
		}
		bundle[c.ID+".md"] = fmt.Appendf(nil, "---\n%s---\n\n%s\n\n%s", front, strings.TrimSpace(c.Body), mark)
		entry := fmt.Sprintf("* [%s](%s.md)", report.Code(c.Title), path.Base(c.ID))
		if c.Description != "" {
			entry += " - " + report.Prose(c.Description)
		}
		listings[path.Dir(c.ID)] = append(listings[path.Dir(c.ID)], entry+"\n")
	}
	var folders []string
	for _, folder := range slices.Sorted(maps.Keys(listings)) {
		heading := strings.ToUpper(folder[:1]) + folder[1:]
		folders = append(folders, fmt.Sprintf("* [%s](%s/)\n", heading, folder))
		bundle[folder+"/index.md"] = fmt.Appendf(nil, "# %s\n\n%s\n%s", heading, strings.Join(listings[folder], ""), mark)
	}
	bundle["index.md"] = fmt.Appendf(nil, "---\nokf_version: \"0.2\"\n---\n\n# %s\n\n%s\n%s", title, strings.Join(folders, ""), mark)
	return bundle, nil
}

// Empty reports whether the bundle has only its root index.
func (b Bundle) Empty() bool { return len(b) <= 1 }

// Write makes the folder hold the bundle. It removes what an earlier export wrote and this one lacks,
// and touches no other file: if one is in the way, it writes nothing.
func (b Bundle) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	earlier, err := exportedFiles(root.FS())
	if err != nil {
		return err
	}
	files := slices.Sorted(maps.Keys(b))
	for _, file := range files {
		if _, err := root.Lstat(file); !earlier[file] && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is in the way, and no export wrote it; move it, or choose another folder", path.Join(dir, file))
		}
	}
	for _, file := range files {
		if err := errors.Join(root.MkdirAll(path.Dir(file), 0o755), root.WriteFile(file, b[file], 0o644)); err != nil {
			return err
		}
		delete(earlier, file)
	}
	for file := range earlier {
		if err := root.Remove(file); err != nil {
			return err
		}
		_ = root.Remove(path.Dir(file)) // It stays unless it is empty.
	}
	return nil
}

func exportedFiles(folder fs.FS) (map[string]bool, error) {
	exported := map[string]bool{}
	files, _ := fs.Glob(folder, "*/*.md")
	for _, file := range append(files, "index.md") {
		info, err := fs.Lstat(folder, file)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		data, err := fs.ReadFile(folder, file)
		if err != nil {
			return nil, err
		}
		// Only a root index has front matter, so this one starts another bundle.
		nested := file != "index.md" && Reserved(file) && bytes.HasPrefix(data, []byte("---"))
		if !nested && bytes.Contains(data, []byte(strings.TrimSpace(mark))) {
			exported[file] = true
		}
	}
	return exported, nil
}
