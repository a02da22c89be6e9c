//go:build heavy

package cases

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/filejournal"
	"github.com/loadgate/loadgate/report"
)

//go:embed testdata/server.py
var server string

type files = map[string]string

// app is an app.py. Its source defines handle(request), which returns a Reply, or None to drop the connection.
func app(source string) string {
	return "import time\nfrom server import Reply\n" + strings.ReplaceAll(source, "\t", "    ")
}

// spec is an OpenAPI document with the operations, such as "GET /books", none of which takes anything.
func spec(operations ...string) string {
	methods := map[string][]string{}
	for _, operation := range operations {
		method, path, _ := strings.Cut(operation, " ")
		methods[path] = append(methods[path], strings.ToLower(method)+": {responses: {200: {description: ok}}}")
	}
	text := "openapi: 3.0.3\ninfo: {title: shelf, version: '1'}\npaths:\n"
	for path, listed := range methods {
		text += fmt.Sprintf("  %q: {%s}\n", path, strings.Join(listed, ", "))
	}
	return text
}

// change is a pull request. Base gets server.py, a config that starts it and a spec with GET /books,
// unless it has its own. Head holds the files that change.
type change struct {
	base, head files
	// environ is added to the caller's environment.
	environ []string
}

// expect runs the change, and checks its verdict and that the text of its report holds each phrase.
func (c change) expect(t *testing.T, verdict report.Verdict, phrases ...string) report.Report {
	t.Helper()
	base := files{"server.py": server, config.FileName: "service: {start: python3 server.py}\n", "openapi.yaml": spec("GET /books")}
	maps.Copy(base, c.base)
	repo := gittest.New(t)
	options := run.Options{
		Repo: repo.Dir, Base: repo.Commit(base), Head: repo.Commit(c.head),
		DataDir: t.TempDir(), Environ: append(os.Environ(), c.environ...),
	}
	journal, err := filejournal.Create(options.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	result, err := run.Run(t.Context(), journal, options)
	if err != nil {
		t.Fatal(err)
	}
	if result.Verdict != verdict {
		t.Fatalf("verdict = %s, want %s:\n%s", result.Verdict, verdict, result.Text())
	}
	text := strings.Join(strings.Fields(result.Text()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("the report lacks %q:\n%s", phrase, result.Text())
		}
	}
	return result
}
