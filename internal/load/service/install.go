package service

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/text/format"
)

// outerPackagesFile is where virtualenv.py lists the folders that both sides' Pythons see.
const outerPackagesFile = "zz_loadgate_outer.pth"

var (
	//go:embed virtualenv.py
	virtualenvScript string

	modulePaths   = []string{"PYTHONPATH", "NODE_PATH", "CLASSPATH", "RUBYLIB"}
	pythonProject = regexp.MustCompile(`(^|/)(pyproject\.toml|setup\.py|setup\.cfg|Pipfile|requirements[^/]*\.txt)$`)
	pipCommand    = regexp.MustCompile(`\bpip[\d.]*\b`)
)

// installDir is the side's own place for what `go install` and its kin put outside a checkout. In
// the user's folders, head's would replace base's and both sides would run one program.
func (c *checkout) installDir() string { return filepath.Join(c.slot.dir, "installed") }
func (c *checkout) pythonDir() string  { return filepath.Join(c.installDir(), "python") }

// prepareInstalls makes the install folder, and returns the variables that send each tool there.
// Caches of downloads stay shared.
func (c *checkout) prepareInstalls(ctx context.Context, committed inventory) (env []string, err error) {
	own, inherited := c.installDir(), slices.Concat(c.spec.inherited(), c.caches.environ())
	bin := filepath.Join(own, "bin")
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return nil, err
	}
	commands := c.spec.Service.Build + "\n" + c.spec.Service.Seed + "\n" + c.spec.Service.Start
	env = []string{
		"CARGO_INSTALL_ROOT=" + own, "DENO_INSTALL_ROOT=" + own,
		"BUN_INSTALL_GLOBAL_DIR=" + own + "/bun", "BUN_INSTALL_BIN=" + bin,
		"PIPX_HOME=" + own + "/pipx", "PIPX_BIN_DIR=" + bin,
		"UV_TOOL_DIR=" + own + "/uv", "UV_TOOL_BIN_DIR=" + bin,
	}
	if !strings.Contains(commands, "nvm") { // which refuses to work beside a prefix
		keepNpmSettings(own, inherited)
		env = append(env, "npm_config_prefix="+own)
	}
	maven, err := c.prepareMaven(committed, inherited)
	if env = append(env, maven...); err != nil || c.box != nil {
		return env, err // in a box, Go, Ruby and Python install under a home of the side's own
	}

	// The empty entry at the end stands for Ruby's usual folders.
	gems := slices.DeleteFunc([]string{getenv(inherited, "GEM_HOME"), getenv(inherited, "GEM_PATH")}, func(dir string) bool { return dir == "" })
	env = append(env, "GOBIN="+bin, "GEM_HOME="+own, "GEM_PATH="+strings.Join(append([]string{own}, gems...), ":")+":", "BUNDLE_GLOBAL_GEM_CACHE=true")
	if c.has("go.mod") {
		// For a service that starts as "$(go env GOPATH)/bin/app". Modules would move along, unless named.
		if modules, err := output(ctx, "/", inherited, "go env GOMODCACHE"); err == nil && modules != "" {
			env = append(env, "GOPATH="+own, "GOMODCACHE="+modules)
		}
	}
	if pipCommand.MatchString(commands) || slices.ContainsFunc(slices.Collect(maps.Keys(committed)), pythonProject.MatchString) {
		// Without a Python, the command that needs one says so.
		if _, err := output(ctx, c.serviceDir(), inherited, `python3 -c "$@"`, virtualenvScript, c.pythonDir(), c.spec.Repo.Dir, c.dir()); err == nil {
			// It is not named in VIRTUAL_ENV, which would turn Poetry and uv away from a .venv in the checkout.
			env = append(env, "PYTHONUSERBASE="+c.pythonDir())
		}
	}
	return env, nil
}

// withInstalled puts the side's own programs before those of a PATH.
func (c *checkout) withInstalled(path string) string {
	if getenv(c.asBuilt.InstallEnviron, "PYTHONUSERBASE") != "" {
		path = filepath.Join(c.pythonDir(), "bin") + ":" + path
	}
	return strings.TrimSuffix(filepath.Join(c.installDir(), "bin")+":"+path, ":")
}

// keepNpmSettings links to the machine's npmrc, which npm looks for under its prefix.
func keepNpmSettings(own string, env []string) {
	prefixes := []string{getenv(env, "npm_config_prefix"), getenv(env, "NPM_CONFIG_PREFIX")}
	for _, dir := range filepath.SplitList(getenv(env, "PATH")) {
		if node, err := filepath.EvalSymlinks(filepath.Join(dir, "node")); err == nil {
			prefixes = append(prefixes, filepath.Dir(filepath.Dir(node)))
			break
		}
	}
	if settings := filepath.Join(cmp.Or(prefixes...), "etc", "npmrc"); filepath.IsAbs(settings) && exists(settings) {
		_ = os.Mkdir(filepath.Join(own, "etc"), 0o700)
		_ = os.Symlink(settings, filepath.Join(own, "etc", "npmrc"))
	}
}

// output runs a script of loadgate's own, with the side's PATH and no sandbox.
func output(ctx context.Context, dir string, env []string, script string, args ...string) (string, error) {
	var printed strings.Builder
	command := proc.Shell(script)
	command.Args = append(append(command.Args, "sh"), args...)
	command.Dir, command.Env, command.Stdout = dir, env, &printed
	err := proc.Run(ctx, command)
	return strings.TrimSpace(printed.String()), err
}

// installedPrograms names what the build has put in the side's own bin folder.
func (c *checkout) installedPrograms() (names []string) {
	for name, file := range c.asBuilt.Files[c.installDir()] {
		if dir, program := path.Split(name); dir == "bin/" && !file.Stamp.Mode.IsDir() {
			names = append(names, program)
		}
	}
	slices.Sort(names)
	return names
}

// installAdvice is a clause for the failure of a command that looked for a program in the user's folders.
func (c *checkout) installAdvice(failure *Failure) string {
	for _, program := range c.installedPrograms() {
		if strings.Contains(failure.Log, "/"+program+": not found") || strings.Contains(failure.Log, "/"+program+": No such file") {
			return fmt.Sprintf("; the build installed %s in a folder of this side's own, which is on PATH: start it by that name alone", format.Quote(program))
		}
	}
	return ""
}

// intoCheckout points the user's search paths for modules at the side's checkout, where they lead into
// the user's own work tree. Both sides would otherwise import that.
func (c *checkout) intoCheckout(env []string) []string {
	for _, name := range modulePaths {
		dirs := filepath.SplitList(getenv(env, name))
		for i, dir := range dirs {
			if rest, inside := strings.CutPrefix(dir+"/", c.spec.Repo.Dir+"/"); inside && !installed.MatchString(rest) {
				dirs[i] = filepath.Join(c.dir(), rest)
			}
		}
		if len(dirs) > 0 {
			env = append(env, name+"="+strings.Join(dirs, ":"))
		}
	}
	return env
}
