package service

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/counters/hooks"
)

// keyVersion changes with the layout of a slot.
const keyVersion = "3"

var (
	// sessionName names what differs between two terminals or CI jobs and does not shape a build.
	// Any other variable counts: a needless build costs time, but a stale one gives a wrong verdict.
	sessionName = regexp.MustCompile(`^(_|PWD|OLDPWD|SHLVL|TMPDIR|COLUMNS|LINES|WINDOWID|STY|INVOCATION_ID|JOURNAL_STREAM|` +
		`SYSTEMD_EXEC_PID|HOSTNAME|(TERM|ITERM|TMUX|KITTY_|VSCODE_|GNOME_|SSH_|DBUS_|XDG_SESSION|GITHUB_|RUNNER_|ACTIONS_|LOADGATE_).*)$`)
	variableUse = regexp.MustCompile(`\$\{?(\w+)`)
	toolchains  = []string{"go", "node", "bun", "deno", "python", "python3", "java", "rustc", "ruby", "php", "dotnet", "cc"}
)

// buildKey is the same for two builds that would come out the same. It is empty for a build that
// must not be reused.
func (e *environment) buildKey() (string, error) {
	variables := e.variables()
	configured, err := e.configured(e.spec.Service.Env, func(name string) (string, bool) {
		if _, ok := variables[name]; ok || throwaways[name] != "" {
			return name, true
		}
		return e.secret(name)
	})
	if err != nil || !e.spec.Trusted {
		return "", err
	}
	for _, use := range variableUse.FindAllStringSubmatch(e.spec.Service.Build, -1) {
		if _, ok := variables[use[1]]; ok {
			return "", nil // it may write this run's port into a file
		}
	}
	inherited := e.spec.inherited()
	return digest(slices.Concat(
		[]string{keyVersion, hooks.Version, e.spec.Scope, e.spec.Repo.Dir, e.spec.Commit, e.spec.Service.Dir, e.spec.Service.Build},
		[]string{fmt.Sprint(e.spec.Service.Postgres, e.spec.Service.MySQL, e.spec.Network != nil)},
		configured, lasting(inherited), lasting(e.spec.BuildEnviron), toolchainStamps(getenv(inherited, "PATH")),
	)...), nil
}

// lasting leaves out the session's variables, and the values of credentials, which rotate.
func lasting(env []string) []string {
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if credentialName.MatchString(name) {
			value = ""
		}
		if !sessionName.MatchString(name) {
			values[name] = value
		}
	}
	return entries(values)
}

// toolchainStamps change when a compiler is upgraded, so that base is not left on the old one.
func toolchainStamps(path string) []string {
	var stamps []string
	for _, name := range toolchains {
		for _, dir := range filepath.SplitList(path) {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
				stamps = append(stamps, fmt.Sprint(dir, name, info.Size(), info.ModTime().UnixNano()))
				break
			}
		}
	}
	return stamps
}

// digest is a folder name, always of the same length.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:10])
}
