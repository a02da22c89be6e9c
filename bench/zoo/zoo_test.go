package zoo

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/report"
)

func TestEveryChangeAppliesAndCompiles(t *testing.T) {
	fset := token.NewFileSet()
	checker := types.Config{Importer: importer.ForCompiler(fset, "gc", nil)}
	scripts := map[string][]string{}
	seen := map[string]bool{}
	for _, c := range append(All(), Fast().Lasting(15), Fast().Coarse()) {
		if seen[c.Name()] {
			t.Errorf("two cases are named %s", c.Name())
		}
		seen[c.Name()] = true
		base, err := c.Files(Base)
		if err != nil {
			t.Fatal(err)
		}
		head, err := c.Files(Head)
		if err != nil {
			t.Fatal(err)
		}
		if base[c.Service.Source] == head[c.Service.Source] {
			t.Errorf("%s changes no source", c.Name())
		}
		if _, err := config.Parse(config.FileName, []byte(base[config.FileName])); err != nil {
			t.Errorf("%s: %v", c.Name(), err)
		}
		if (c.Cause == "") != (c.Class == "") {
			t.Errorf("%s has the class %q and the cause %q", c.Name(), c.Class, c.Cause)
		}
		if c.Service != goShop {
			scripts[c.Service.Source] = append(scripts[c.Service.Source], head[c.Service.Source])
			continue
		}
		file, err := parser.ParseFile(fset, c.Name(), head[c.Service.Source], 0)
		if err == nil {
			_, err = checker.Check("main", fset, []*ast.File{file}, nil)
		}
		if err != nil {
			t.Error(err)
		}
	}
	for service, compile := range map[Service][]string{
		nodeShop:   {"node", "-e", "for (const text of process.argv.slice(1)) new Function(text)"},
		pythonShop: {"python3", "-c", "import sys\nfor text in sys.argv[1:]: compile(text, 'server.py', 'exec')"},
	} {
		if out, err := exec.CommandContext(t.Context(), compile[0], append(compile[1:], scripts[service.Source]...)...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", service.Language, err, out)
		}
	}
}

func TestAChangeThatDoesNotApplyIsAnError(t *testing.T) {
	for _, from := range []string{"not in the source", "query("} {
		_, err := Case{Service: goShop, Kind: "stale", head: []edit{replace(from, "")}}.Files(Head)
		if err == nil || !strings.Contains(err.Error(), "go-stale") {
			t.Errorf("replacing %q: got %v, want an error that names the case", from, err)
		}
	}
}

func TestRepositoryHoldsTheChange(t *testing.T) {
	c, err := Named("node-new-endpoint")
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "repo")
	if err := c.MakeRepository(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), "git", "--git-dir", filepath.Join(dir, ".git"), "diff", "--name-only", "base", "head").Output()
	if want := "openapi.yaml\nserver.js\n"; err != nil || string(out) != want {
		t.Errorf("changed files: got %q, %v; want %q", out, err, want)
	}
}

func TestMiss(t *testing.T) {
	result := func(name string, class report.Class) report.Endpoint {
		method, path, _ := strings.Cut(name, " ")
		if class == "" {
			return report.Endpoint{Method: method, Path: path, Verdict: report.Pass}
		}
		return report.Endpoint{Method: method, Path: path, Verdict: report.Regression, Class: class}
	}
	improved := result(Create, "")
	improved.Improved = true
	type results = []report.Endpoint
	for _, tt := range []struct {
		name      string
		verdict   report.Verdict
		endpoints results
		want      string
	}{
		{"go-new-lock", report.Regression, results{result(Create, report.Latency), result(List, "")}, ""},
		{"go-new-lock", report.Pass, results{result(Create, "")}, "pass instead of regression"},
		{"go-new-lock", report.Regression, results{result(Create, report.Growth)}, "growth instead of latency"},
		{"go-new-lock", report.Regression, results{result(Create, report.Latency), result(List, report.Latency)}, "blamed GET /items"},
		{"go-small-pool", report.Regression, results{result(Create, report.Latency), result(List, report.Latency)}, "change in GET /items/{id}"},
		{"go-leak", report.Regression, results{result(Create, report.Memory), result(List, report.Memory)}, ""},
		{"go-leak", report.Regression, results{result(Create, ""), result(List, report.Memory)}, "change in POST /orders"},
		{"go-crash", report.Regression, results{result(Create, report.Crash), result(List, report.Errors)}, "errors instead of crash"},
		{"wide-40", report.Regression, results{result("GET /reports/30", report.Latency), result("GET /reports/1", "")}, ""},
		{"wide-40", report.Regression, results{result("GET /reports/30", report.Latency), {Method: "GET", Path: "/reports/1", Verdict: report.Inconclusive}}, "left GET /reports/1 open"},
		{"go-same", report.Pass, results{result(List, "")}, ""},
		{"go-same", report.Inconclusive, nil, "inconclusive instead of pass"},
		{"python-improvement", report.Pass, results{improved}, ""},
		{"python-improvement", report.Pass, results{result(Create, "")}, "change in POST /orders"},
	} {
		c, err := Named(tt.name)
		if err != nil {
			t.Fatal(err)
		}
		got := c.Miss(report.Report{Verdict: tt.verdict, Endpoints: tt.endpoints})
		if (got == "") != (tt.want == "") || !strings.Contains(got, tt.want) {
			t.Errorf("%s, %+v: got %q, want %q", tt.name, tt.endpoints, got, tt.want)
		}
	}
}

func TestCauseMiss(t *testing.T) {
	named := func(kind, file string) report.Report {
		return report.Report{Cause: "words", Diagnosis: &report.Diagnosis{Kind: kind, Locations: []report.Location{{File: file, Line: 1}}}}
	}
	for _, tt := range []struct {
		name   string
		report report.Report
		want   string
	}{
		{"postgres-n-plus-one", named("n_plus_one", "server.py"), ""},
		{"postgres-n-plus-one", named("n_plus_one", "postgres.py"), "did not point to server.py"},
		{"postgres-n-plus-one", named("cpu_work", "server.py"), "named cpu_work instead of n_plus_one: words"},
		{"postgres-n-plus-one", named("", "server.py"), "named no cause instead of n_plus_one: words"},
		{"postgres-n-plus-one", report.Report{}, "named no cause instead of n_plus_one"},
		{"go-same", report.Report{}, ""},
		{"go-same", report.Report{Cause: "words"}, "named a cause: words"},
	} {
		c, err := Named(tt.name)
		if got := c.CauseMiss(tt.report); err != nil || got != tt.want {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}
