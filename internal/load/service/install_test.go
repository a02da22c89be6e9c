package service

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// pairOf starts two sides of one spec, which differ in $WHO. A build writes it into what it installs.
func pairOf(t *testing.T, spec Spec) (base, head *Side) {
	t.Helper()
	as := func(who string, spec Spec) *Side {
		spec.Service.Env = files{"WHO": who}
		return built(t, spec)
	}
	base, head = as("base", trusted(spec)), as("head", spec)
	must(t, errors.Join(base.Start(t.Context()), head.Start(t.Context())))
	return base, head
}

func TestEachSideInstallsIntoItsOwnPlace(t *testing.T) {
	t.Parallel()
	const install = `for dir in "$GOBIN" "$CARGO_INSTALL_ROOT/bin" "$npm_config_prefix/bin" "$GEM_HOME/bin" "$PIPX_BIN_DIR"; do
		echo "printf $WHO" >> "$dir/shop"; chmod +x "$dir/shop"; done`
	spec := newSpec(t, config.Service{Build: install}, nil)
	base, head := pairOf(t, spec)
	wantIn(t, base, "shop", strings.Repeat("base", 5))
	wantIn(t, head, "shop", strings.Repeat("head", 5))
	if reason := SharedCode(base, head); reason != "" {
		t.Error(reason)
	}

	must(t, base.Close())
	spec.Service.Env = files{"WHO": "base"}
	again := started(t, trusted(spec))
	if wantIn(t, again, `shop; test -d "$GOBIN" || echo lost`, strings.Repeat("base", 5)); !again.Reused() {
		t.Error("the build was not reused")
	}
}

func TestSearchPathsLeadToTheSidesOwnFiles(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Build: `echo "echo own" > "$GOBIN/shop"; chmod +x "$GOBIN/shop"`, Env: files{"PATH": "tools:${PATH}"}}, nil)
	spec.Secret = os.LookupEnv
	spec.Environ = append(spec.Environ, "NODE_PATH=/usr/lib:"+spec.Repo.Dir+"/src")
	side := started(t, spec)
	wantIn(t, side, `shop; echo "${PATH%%:*} $NODE_PATH"`, "own\ntools /usr/lib:"+side.Dir()+"/src")
}

func TestSidesThatRunOneFileAreFoundOut(t *testing.T) {
	t.Parallel()
	const script = `echo '"$APP" serve' >`
	for name, c := range map[string]struct{ build, start, want string }{
		"named in both":                {script + " OUT/app.sh", "sh OUT/app.sh", "app.sh`, which a build wrote"},
		"under the home":               {script + " ~/app.sh", "sh run.sh", "app.sh`, which a build wrote"},
		"a folder of modules":          {"cp -p run.sh OUT/logic.py", `PYTHONPATH=OUT ` + serve, "logic.py`, which a build wrote"},
		"a working folder":             {"cp run.sh OUT/logic.js", "cd OUT && " + serve, "logic.js`, which a build wrote"},
		"an older install":             {script + ` "$GOBIN/shop"`, "sh OUT/old/shop", "start it as `shop`"},
		"a module that the code names": {"mkdir -p OUT/lib && cp run.sh OUT/lib/cost.js; ls OUT/lib", serve, "cost.js`, which a build wrote"},
		"one that a script installs":   {"sh install.sh", serve, "cost.js`, which a build wrote"},
		"a cache that it does not":     {"mkdir -p OUT/downloads && cp run.sh OUT/downloads", serve, ""},
		"only a log":                   {"touch OUT/app.log", serve + " >> OUT/app.log", ""},
		"an untouched script":          {"true", "sh OUT/old/shop", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outside := t.TempDir()
			if strings.Contains(c.start, "old/shop") {
				must(t, os.Mkdir(filepath.Join(outside, "old"), 0o700))
				must(t, os.WriteFile(filepath.Join(outside, "old", "shop"), []byte(serve+"\n"), 0o600))
				time.Sleep(100 * time.Millisecond) // so that it is older than the builds
			}
			fill := strings.NewReplacer("OUT", outside).Replace
			got := SharedCode(pairOf(t, newSpec(t, config.Service{Build: fill(c.build), Start: fill(c.start)}, files{
				"run.sh": "sh ~/app.sh", "app.js": fill("require('OUT/lib/cost.js')"), "install.sh": fill("mkdir -p OUT/lib && cp run.sh OUT/lib/cost.js"),
			})))
			if !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAProgramThatMovedToTheSidesFolderIsExplained(t *testing.T) {
	t.Parallel()
	failure := failureOf(t, newSpec(t, config.Service{Build: `touch "$GOBIN/shop"`, Start: "~/go/bin/shop"}, nil))
	if !strings.Contains(failure.Message, "installed `shop` in a folder of this side's own") {
		t.Error(failure)
	}
}

func TestMavenSharesDownloadsButNotTheProjectsArtifacts(t *testing.T) {
	t.Parallel()
	const build = `cd "${MAVEN_OPTS##*=}"; mkdir -p com/example/shop com/example/tool org/library
		echo $WHO >> com/example/shop/jar; test -f org/library/jar || echo $WHO | tee com/example/tool/jar > org/library/jar`
	spec := newSpec(t, config.Service{Build: build}, files{"shop/pom.xml": `<?xml version="1.0" encoding="ISO-8859-1"?>
		<project><parent><groupId>com.example</groupId><artifactId>all</artifactId></parent><artifactId>shop</artifactId></project>`})
	base, head := pairOf(t, spec)
	const read = `cd "${MAVEN_OPTS##*=}"; echo $(cat com/example/shop/jar com/example/tool/jar org/library/jar; ls ~/.m2/repository/com/example)`
	wantIn(t, base, read, "base base base tool")
	wantIn(t, head, read, "head base base tool")

	spec.Scope = "owner/name"
	base, head = pairOf(t, spec)
	wantIn(t, base, read, "base base base tool")
	wantIn(t, head, read, "head base base tool")
}
