//go:build heavy

package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// pythonBackend builds a wheel with no download. Its module says which side built it.
const pythonBackend = `import os, zipfile
def wheel(folder, files):
    info = "shop-1.dist-info/"
    files.update({info + "METADATA": "Metadata-Version: 2.1\nName: shop\nVersion: 1\n", info + "RECORD": "",
                  info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                  info + "entry_points.txt": "[console_scripts]\nshop = shop:main\n"})
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return "shop-1-py3-none-any.whl"
def build_wheel(folder, *_, **__):
    return wheel(folder, {"shop.py": open("src/shop.py").read()})
def build_editable(folder, *_, **__):
    return wheel(folder, {"shop.pth": os.path.abspath("src")})
`

var pythonProjectFiles = files{
	"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n", "backend.py": pythonBackend, "src/shop.py": "",
}

const writeModule = `echo "def main(): print('$WHO')" > src/shop.py && `

// withUsersPython activates a virtual environment that stands for the user's own Python, so that a
// fault cannot write to this machine's.
func withUsersPython(t *testing.T, spec Spec) (_ Spec, dir string) {
	dir = t.TempDir()
	if output, err := exec.Command("python3", "-m", "venv", "--system-site-packages", "--without-pip", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	must(t, os.WriteFile(filepath.Join(dir, "bin", "server"), []byte("#!"+dir+"/bin/python\nimport shop; shop.main()\n"), 0o700))
	spec.Environ = append(spec.Environ, "PATH="+dir+"/bin:"+os.Getenv("PATH"), "PIP_NO_INDEX=1", "PIP_REQUIRE_VIRTUALENV=1", "PIP_DISABLE_PIP_VERSION_CHECK=1")
	return spec, dir
}

func TestHeavyRealInstallersKeepTheSidesApart(t *testing.T) {
	for name, c := range map[string]struct {
		build, run string
		files      files
	}{
		"pip":          {writeModule + "pip install -q --no-build-isolation .", "shop", pythonProjectFiles},
		"pip editable": {writeModule + "python3 -m pip install -q --no-build-isolation -e .", "server", pythonProjectFiles},
		"go": {`go install -ldflags "-X main.who=$WHO" .`, `"$(go env GOPATH)/bin/shop"`, files{
			"go.mod": "module shop\n", "main.go": "package main\nvar who string\nfunc main() { println(who) }\n",
		}},
		"npm": {`echo "console.log('$WHO')" >> cli.js && npm install -g --offline --no-audit --no-fund .`, "shop", files{
			"package.json": `{"name": "shop", "version": "1.0.0", "bin": "cli.js"}`, "cli.js": "#!/usr/bin/env node\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec, _ := withUsersPython(t, newSpec(t, config.Service{Build: c.build}, c.files))
			cache, err := exec.Command("go", "env", "GOCACHE").Output()
			must(t, err)
			spec.Environ = append(spec.Environ, "GOCACHE="+strings.TrimSpace(string(cache)), "npm_config_prefix="+t.TempDir())
			base, head := pairOf(t, spec)
			wantIn(t, base, c.run, "base")
			wantIn(t, head, c.run, "head")
			if reason := SharedCode(base, head); reason != "" {
				t.Error(reason)
			}
		})
	}
}

func TestHeavyAnInstallIntoTheUsersPythonIsFoundOut(t *testing.T) {
	t.Parallel()
	spec, users := withUsersPython(t, newSpec(t, config.Service{}, pythonProjectFiles))
	spec.Service.Build = writeModule + users + "/bin/python -m pip install -q --no-build-isolation ."
	if reason := SharedCode(pairOf(t, spec)); !strings.Contains(reason, "which both sides import from") {
		t.Errorf("got %q", reason)
	}
}

func TestHeavyTheUsersEditableInstallLeadsToEachSidesCheckout(t *testing.T) {
	t.Parallel()
	spec, users := withUsersPython(t, newSpec(t, config.Service{Build: writeModule + "true"}, pythonProjectFiles))
	packages, _ := filepath.Glob(filepath.Join(users, "lib", "*", "site-packages"))
	must(t, os.WriteFile(filepath.Join(packages[0], "shop.pth"), []byte(filepath.Join(spec.Repo.Dir, "src")), 0o600))
	base, head := pairOf(t, spec)
	wantIn(t, base, "server", "base")
	wantIn(t, head, "server", "head")
}
