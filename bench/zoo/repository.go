package zoo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed testdata
var sources embed.FS

const specFile = "openapi.yaml"

// Side is one of a case's two commits, and the name of its tag.
type Side string

// The sides.
const (
	Base Side = "base"
	Head Side = "head"
)

// edit replaces the one occurrence of from. An empty file is the service's source.
type edit struct{ file, from, to string }

func replace(from, to string) edit { return edit{from: from, to: to} }

func before(anchor, text string) edit { return replace(anchor, text+anchor) }

// Files returns the text of each file of one side, by name.
func (c Case) Files(side Side) (map[string]string, error) {
	files := map[string]string{".loadgate.yml": c.config()}
	names, err := fs.Glob(sources, path.Join("testdata", c.Service.Language, "*.*"))
	if err != nil {
		return nil, err
	}
	for _, name := range append(names, path.Join("testdata", c.Service.Spec, specFile)) {
		text, err := sources.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files[path.Base(name)] = string(text)
	}
	if c.Service == goShop {
		// A folder that holds a go.mod cannot be embedded.
		files["go.mod"] = "module shop\n\ngo 1.22\n"
	}
	edits := c.both
	if side == Head {
		edits = slices.Concat(c.both, c.head)
	}
	for _, e := range edits {
		if e.file == "" {
			e.file = c.Service.Source
		}
		if n := strings.Count(files[e.file], e.from); n != 1 {
			return nil, fmt.Errorf("case %s: %q occurs %d times in %s, and must occur once", c.Name(), e.from, n, e.file)
		}
		files[e.file] = strings.Replace(files[e.file], e.from, e.to, 1)
	}
	return files, nil
}

// config asks for every endpoint, whatever the diff reaches, so that blaming a neighbour shows.
func (c Case) config() string {
	if c.Service.Config != "" {
		return "openapi: " + specFile + "\n" + c.Service.Config + c.settings
	}
	var text strings.Builder
	fmt.Fprintf(&text, "openapi: %s\nservice:\n", specFile)
	if c.Service.Build != "" {
		fmt.Fprintf(&text, "  build: %s\n", c.Service.Build)
	}
	if c.Service.Postgres {
		text.WriteString("  postgres: true\n")
	}
	fmt.Fprintf(&text, "  start: %s\n  ready: /healthz\nendpoints:\n", c.Service.Start)
	always, never := []string{List, Show, Create}, []string{"GET /healthz"}
	if c.only != "" {
		never = append(never, slices.DeleteFunc(always, func(name string) bool { return name == c.only })...)
		always = []string{c.only}
	}
	fmt.Fprintf(&text, "  always: [\"%s\"]\n", strings.Join(always, `", "`))
	fmt.Fprintf(&text, "  never: [\"%s\"]\n", strings.Join(never, `", "`))
	return text.String() + c.settings
}

// Write puts one side's files in dir.
func (c Case) Write(dir string, side Side) error {
	files, err := c.Files(side)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// MakeRepository makes a git repository in dir, with a commit and a tag for each side.
func (c Case) MakeRepository(ctx context.Context, dir string) error {
	for _, side := range []Side{Base, Head} {
		if err := c.Write(dir, side); err != nil {
			return err
		}
		for _, args := range [][]string{
			{"init", "--quiet"},
			{"add", "."},
			{"commit", "--quiet", "--message", c.Name() + ": " + string(side)},
			{"tag", string(side)},
		} {
			if err := git(ctx, dir, args); err != nil {
				return err
			}
		}
	}
	return nil
}

// git runs with none of the user's settings, nor the GIT_DIR of a hook that may have started us.
func git(ctx context.Context, dir string, args []string) error {
	identity := []string{"-c", "user.name=zoo", "-c", "user.email=zoo@example.com"}
	cmd := exec.CommandContext(ctx, "git", append(identity, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s in %s: %w: %s", args[0], dir, err, out)
	}
	return nil
}
