package trace_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact/trace"
	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

type (
	files = tracetest.Files
	edits = []tracetest.Edit
)

const store = "package main\n\nfunc find() { query(\"find\") }\n\nfunc page() { render(\"views/page.html\") }\n"

var shop = files{
	"go.mod": "module example.com/shop\n",
	"main.go": `package main

import "net/http"

func main() {
	http.HandleFunc("GET /a", func(http.ResponseWriter, *http.Request) { outer() })
	http.HandleFunc("GET /b", func(http.ResponseWriter, *http.Request) { find() })
	http.HandleFunc("GET /page", func(http.ResponseWriter, *http.Request) { page() })
}

func outer() { find() }
`,
	"größe 一.go":         store,
	"views/page.html":    "<p>page</p>\n",
	"config.yaml":        "pool: 10\n",
	"vendor/modules.txt": "# example.com/lib\n",
	"web/package.json":   "{}\n",
}

var (
	editFind = tracetest.Edit{File: "größe 一.go", Old: `"find"`, New: `"changed"`}
	finders  = []string{"GET /a", "GET /b"}
)

func add(names ...string) (list edits) {
	for _, name := range names {
		list = append(list, tracetest.Edit{File: name, New: "changed: " + name + "\n"})
	}
	return list
}

func TestFilesThatPickNothing(t *testing.T) {
	result := tracetest.Analyze(t, shop, tracetest.Case{Edits: add(
		"README.md", "LICENSE", "docs/guide.html", "docs/conf.py", "main_test.go", "testdata/in.json", "tests/test_api.py",
		"src/test/java/ApiTest.java", "api.spec.ts", ".github/workflows/ci.yml", ".gitlab-ci.yml", ".golangci.yml", ".gitignore",
		"Makefile", "scripts/lint.sh", "logo.png", "deploy/service.yaml", ".env.example", "web/package-lock.json", "web/App.vue",
	)})
	if len(result.Reached)+len(result.Broad)+len(result.Warnings) > 0 {
		t.Errorf("got %+v", result)
	}
}

func TestFilesThatReachEverything(t *testing.T) {
	want := map[string]string{
		"go.sum": "dependencies", "go.mod": "dependencies", "poetry.lock": "dependencies", "requirements/base.txt": "dependencies",
		"migrations/002_index.sql": "migration", "src/main/resources/db/migration/V2__x.sql": "migration",
		"config.yaml": "configures", ".env": "configures", "Dockerfile": "configures", ".loadgate.yml": "loadgate runs",
		"lib/price.rb": "language", "native/hash.rs": "language", "vendor/example.com/lib/lib.go": "vendored", "rates.csv": "no code names it",
	}
	var changes edits
	for name := range want {
		changes = append(changes, add(name)...)
	}
	result := tracetest.Analyze(t, shop, tracetest.Case{Edits: changes})
	for name, why := range want {
		if !slices.ContainsFunc(result.Broad, func(b trace.Broad) bool { return b.File == name && strings.Contains(b.Why, why) }) {
			t.Errorf("%s is not broad because of %q: %v", name, why, result.Broad)
		}
	}
	if len(result.Head) != 3 {
		t.Errorf("routes to choose from = %v", result.Head)
	}
}

func TestChanges(t *testing.T) {
	other := files{"other/go.mod": "module other\n", "other/main.go": shop["main.go"], "other/store.go": store}
	tracetest.Run(t, shop, []tracetest.Case{
		{Name: "the nearest route ranks first", Edits: edits{editFind}, Want: finders, Chain: "größe 一.go:3 find"},
		{Name: "a file that code names", Edits: add("views/page.html"), Want: []string{"GET /page"}, Chain: "views/page.html:2 → page"},
		{Name: "a template named like a project's document", Edits: add("views/history.html"), Broad: true},
		{Name: "a deleted file that code names", Delete: []string{"views/page.html"}, Want: []string{"GET /page"}},
		{Name: "a comment in a config file", Edits: edits{{File: "config.yaml", New: "\n# why\n"}}},
		{Name: "a rename", Delete: []string{editFind.File}, Edits: edits{{File: "store.go", New: store}}},
		{Name: "a rename with an edit", Delete: []string{editFind.File}, Edits: edits{{File: "store.go", New: strings.Replace(store, `"find"`, `"x"`, 1)}}, Want: finders},
		{Name: "a deleted source file", Delete: []string{editFind.File}, Want: append(finders, "GET /page")},
		{Name: "new line ends", Edits: edits{{File: editFind.File, Old: store, New: "\ufeff" + strings.ReplaceAll(store, "\n", "\r\n")}}},
		{Name: "an edit with CRLF", Given: files{editFind.File: strings.ReplaceAll(store, "\n", "\r\n")}, Edits: edits{editFind}, Want: finders, Chain: "größe 一.go:3 find"},
		{Name: "a binary that may be read", Edits: edits{{File: "model.bin", New: "\x00\x01"}}, Broad: true},
		{Name: "a migration in Go", Edits: edits{{File: "migrations/v2.go", New: "package migrations\n\nfunc Up() {}\n"}}, Broad: true},
		{Name: "a package named vendor", Given: files{"app/vendor/v.go": "package vendor\n"}, Edits: edits{{File: "app/vendor/v.go", New: "func unused() {}\n"}}},
		{Name: "a broken file that may use the change", Given: files{"x.go": "}{ find()"}, Edits: edits{editFind}, Want: finders, Broad: true, Warning: "x.go could not be parsed"},
		{Name: "a broken file that does not", Given: files{"x.go": "}{"}, Edits: edits{editFind}, Want: finders},
		{Name: "no route of a known framework", Given: files{"main.go": "package main\n"}, Edits: edits{editFind}, Broad: true},
		{Name: "a script in another language", Edits: edits{{File: "tools/Report.java", New: "class Report { void run() {} }\n"}}},
		{Name: "another service", Dir: "other", Given: other, Edits: edits{editFind}},
		{Name: "another service's manifest", Dir: "other/", Given: other, Edits: add("web/package.json")},
		{Name: "this service's manifest", Dir: "./other", Given: other, Edits: add("other/go.sum"), Broad: true},
	})
}

func TestOpenAPIDocuments(t *testing.T) {
	result := tracetest.Analyze(t, shop, tracetest.Case{
		Given: files{"docs/openapi.yaml": "openapi: 3.0.0\npaths:\n  /a:\n    $ref: '../parts/a.yaml#/a'\n", "parts/a.yaml": "a: {}\n"},
		Edits: add("docs/openapi.yaml", "parts/a.yaml"),
	})
	if !slices.Equal(result.Documents, []string{"docs/openapi.yaml", "parts/a.yaml"}) || len(result.Broad) > 0 || len(result.Head) != 3 {
		t.Errorf("got %+v", result)
	}
}

func analyze(t *testing.T, repo *gittest.Repo, base string, request trace.Request) trace.Result {
	t.Helper()
	opened, err := git.Open(t.Context(), repo.Dir)
	if err == nil {
		request.Diff, err = opened.Diff(t.Context(), base, "HEAD")
	}
	if err != nil {
		t.Fatal(err)
	}
	result, err := trace.Analyze(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestLinksAndSubmodulesFallBackUnlessIgnored(t *testing.T) {
	repo := gittest.New(t)
	base := repo.Commit(shop)
	if err := os.Symlink("../outside.go", filepath.Join(repo.Dir, "link.go")); err != nil {
		t.Fatal(err)
	}
	repo.Git("add", "link.go")
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+base+",lib")
	repo.Git("commit", "-m", "link")
	want := []trace.Broad{{File: "lib", Why: "is a submodule, whose code cannot be read"}, {File: "link.go", Why: "is a symbolic link"}}
	if got := analyze(t, repo, base, trace.Request{}).Broad; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := analyze(t, repo, base, trace.Request{Ignore: func(path string) bool { return path == "lib" }}).Broad; !slices.Equal(got, want[1:]) {
		t.Errorf("ignoring lib, got %v", got)
	}
}

func TestDiffOfFiveThousandFiles(t *testing.T) {
	repo := gittest.New(t)
	many := maps.Clone(shop)
	many[editFind.File] = strings.Replace(store, editFind.Old, editFind.New, 1)
	for i := range 5000 {
		many[fmt.Sprintf("p%d/f%d.go", i/10, i%10)] = fmt.Sprintf("package p\n\nfunc f%d() {}\n", i%10)
	}
	repo.Import(shop, many)
	if result := analyze(t, repo, "main~1", trace.Request{}); len(result.Reached) != 2 || len(result.Broad) > 0 {
		t.Errorf("reached %v, broad %v", result.Reached, result.Broad)
	}
}
