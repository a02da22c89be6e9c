//go:build linux

package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/proc"
)

func TestSecretsAreOutOfSight(t *testing.T) {
	t.Parallel()
	secrets := []string{
		"key.pem", "tool/app.pem", "tool/data/mirror", "tool/.env", "other-run/checkout",
		"home/.git-credentials", "home/.ssh/id_ed25519", "home/.cargo/credentials.toml", "home/go/pkg/mod/private",
		"home/.local/share/keyring", "home/.pyenv/.git/config",
	}
	files := variables{"tool/bin/x": "#!", "tool/lib/x": "", "home/.cargo/bin/x": "#!", "home/go/bin/x": "#!", "home/.local/bin/x": "#!", "home/.local/lib/x": ""}
	for _, name := range secrets {
		files[name] = name
	}
	root := tree(t, files)
	home := root + "/home"
	box := newBox(t, closedNetwork(t, Options{Hidden: []string{root + "/tool/app.pem", root + "/tool/data"}}), Contents{Environ: []string{
		"HOME=" + home, "PATH=" + strings.Join([]string{root + "/tool/bin", home + "/.cargo/bin", home + "/go/bin", home + "/.local/bin", home, root, "."}, ":"),
	}})

	probe := "cd " + root + "; cat " + strings.Join(secrets, " ") + " 2>/dev/null"
	wantOutput(t, nil, probe, strings.Join(secrets, " "))
	wantOutput(t, box, probe, "")
}

func TestOtherProcessesAreOutOfSight(t *testing.T) {
	t.Parallel()
	server, err := proc.Start(script(nil, "exec sleep 600", "APP_SECRET=hunter2"))
	must(t, err)
	defer server.Stop()
	probe := fmt.Sprintf(`{ tr '\0' '\n' </proc/%d/environ | grep APP_SECRET; } 2>/dev/null`, server.Pid())
	eventually(t, "the control sees the variable", func() bool { return output(t, nil, probe) == "APP_SECRET=hunter2" })

	box := newBox(t, closedNetwork(t, Options{}), Contents{})
	wantOutput(t, box, `cat /proc/[0-9]*/environ 2>/dev/null | grep -ac hunter2`, "0")
	wantOutput(t, box, `set -- /proc/[0-9]*; echo $#`, "2")

	pipes := `readlink /proc/$PPID/fd/4 2>/dev/null | cut -c1-4`
	wantOutput(t, nil, pipes, "pipe")
	wantOutput(t, box, pipes, "")
}

func TestCommandsHaveNoPrivilege(t *testing.T) {
	t.Parallel()
	box := newBox(t, closedNetwork(t, Options{}), Contents{})
	wantOutput(t, box, `grep -E 'CapPrm|NoNewPrivs' /proc/self/status; id -un`, "CapPrm: 0000000000000000 NoNewPrivs: 1 loadgate")
	nest := `unshare --user echo nested 2>/dev/null`
	wantOutput(t, nil, nest, "nested")
	wantOutput(t, box, nest, "")
	// The mode is the one that it has, so this changes nothing even if it is allowed.
	wantOutput(t, box, `chmod 666 /dev/null 2>/dev/null && echo owned; echo usable >/dev/null`, "")
}

func TestToolchainsWorkAndAreReadOnly(t *testing.T) {
	t.Parallel()
	prints := func(file string) string {
		return "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/" + file + "\""
	}
	root := tree(t, variables{
		"home/.pyenv/shims/py": prints("../versions/3/name"), "home/.pyenv/versions/3/name": "pyenv",
		"home/.nvm/versions/node/v20/bin/pm":                     "-> ../lib/node_modules/pm/cli",
		"home/.nvm/versions/node/v20/lib/node_modules/pm/cli":    prints("name"),
		"home/.nvm/versions/node/v20/lib/node_modules/pm/name":   "nvm",
		"home/.cargo/bin/rs":                                     "#!/bin/sh\ncat ~/.rustup/name",
		"home/.rustup/name":                                      "rustup",
		"home/.sdkman/candidates/java/current":                   "-> 21",
		"home/.sdkman/candidates/java/21/bin/jvm":                prints("../lib/name"),
		"home/.sdkman/candidates/java/21/lib/name":               "sdkman",
		"elsewhere/go/bin/gc":                                    prints("../pkg/tool/name"),
		"elsewhere/go/pkg/tool/name":                             "go",
		"links/linked":                                           "-> ../hop/linked",
		"hop/linked":                                             "-> ../conda/envs/a/bin/real",
		"conda/envs/a/bin/real":                                  prints("../lib/name"),
		"conda/envs/a/lib/name":                                  "conda",
		"extra/name":                                             "extra",
		"certificates/ca.pem":                                    "ca",
		"home/.local/lib/python3.12/site-packages/installed.txt": "user-site",
	})
	path := systemPath
	for _, dir := range []string{"home/.pyenv/shims", "home/.nvm/versions/node/v20/bin", "home/.cargo/bin", "home/.sdkman/candidates/java/current/bin", "elsewhere/go/bin", "links", "missing"} {
		path += ":" + filepath.Join(root, dir)
	}
	environ := []string{path, "HOME=" + root + "/home", "SSL_CERT_FILE=" + root + "/certificates/ca.pem"}
	box := newBox(t, closedNetwork(t, Options{Lookup: lookupIn(variables{pathsVariable: root + "/extra"})}), Contents{Environ: environ})

	wantOutput(t, box, `py; pm; rs; jvm; gc; linked; cat $SSL_CERT_FILE `+root+`/extra/name $(cat ~/.local/lib/*/*/*.pth)/installed.txt`,
		"pyenv nvm rustup sdkman go conda ca extra user-site", environ...)
	wantOutput(t, box, "touch "+root+"/home/.pyenv/shims/rehashed", "")
	wantOutput(t, nil, "ls "+root+"/home/.pyenv/shims", "py")
	tamper := "cd " + root + `; for f in home/.rustup/name conda/envs/a/lib/new extra/name home/new; do touch $f 2>/dev/null && echo written; done`
	wantOutput(t, box, tamper, "")
	wantOutput(t, nil, tamper, "written written written written")
}

func TestSettingsComeWithoutCredentials(t *testing.T) {
	t.Parallel()
	home := tree(t, variables{".npmrc": "registry=https://ci:hunter2@mirror.test/\n//mirror.test/:_authToken=hunter2"})
	environ := []string{systemPath, "HOME=" + home}
	box := newBox(t, closedNetwork(t, Options{}), Contents{Environ: environ})
	wantOutput(t, nil, "grep -c hunter2 ~/.npmrc", "2", environ...)
	wantOutput(t, box, "cat ~/.npmrc "+home+"/.npmrc", "registry=https://mirror.test/ registry=https://mirror.test/", environ...)
}

func TestABoxKeepsItsOwnTemporaryFiles(t *testing.T) {
	t.Parallel()
	network, work := closedNetwork(t, Options{}), t.TempDir()
	one, other := newBox(t, network, Contents{Writable: []string{work}}), newBox(t, network, Contents{})
	wantOutput(t, one, "for dir in /tmp /var/tmp /dev/shm ~ "+work+"; do echo kept >$dir/left-by-one; done", "")
	read := "cat /tmp/left-by-one /var/tmp/left-by-one /dev/shm/left-by-one ~/left-by-one " + work + "/left-by-one 2>/dev/null"
	wantOutput(t, one, read, "kept kept kept kept kept")
	wantOutput(t, other, read, "")
	wantOutput(t, nil, read, "kept", "HOME="+t.TempDir())
}

func TestAWritableFolderCannotBeSwappedForALink(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	work := filepath.Join(parent, "work")
	must(t, os.Mkdir(work, 0o700))
	box := newBox(t, closedNetwork(t, Options{}), Contents{Writable: []string{work}})
	move := "for dir in " + work + " " + parent + "; do mv $dir $dir.moved 2>/dev/null && mv $dir.moved $dir && echo moved; done"
	wantOutput(t, nil, move, "moved moved")
	wantOutput(t, box, move, "")
}

func BenchmarkConfinedStart(b *testing.B) {
	network := closedNetwork(b, Options{})
	for b.Loop() {
		box, err := network.NewBox(Contents{Environ: os.Environ()})
		must(b, err)
		must(b, proc.Run(b.Context(), box.Confine(script(box, "true"))))
		must(b, box.Close())
	}
}
