package suggest

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// Each archive in testdata is a repository. Its comment is the config that should be suggested.
func TestSuggest(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatal("no test repositories", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, saved := range []struct{ mark, lineEnd string }{{"", "\n"}, {"\ufeff", "\r\n"}} {
				repo := fstest.MapFS{}
				for _, f := range archive.Files {
					repo[f.Name] = &fstest.MapFile{Data: []byte(saved.mark + strings.ReplaceAll(string(f.Data), "\n", saved.lineEnd))}
				}
				got := Suggest(t.Context(), repo)
				if diff := cmp.Diff(string(archive.Comment), got.YAML()); diff != "" {
					t.Errorf("(-want +got)\n%s", diff)
				}
				if want := !strings.Contains(file, "incomplete"); got.Complete() != want {
					t.Errorf("Complete is %v", got.Complete())
				}
				if _, err := config.Parse(config.FileName, []byte(got.YAML())); got.Complete() && err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestOddNamesNeverReachACommand(t *testing.T) {
	server := &fstest.MapFile{Data: []byte("func main() { http.ListenAndServe(os.Getenv(\"PORT\"), nil) }")}
	got := Suggest(t.Context(), fstest.MapFS{
		"go.mod":                   {},
		"cmd/api;touch x/main.go":  server,
		"cmd/$(api)/main.go":       server,
		"cmd/api\n```/main.go":     server,
		"cmd/order taking/main.go": server,
	})
	if !strings.Contains(got.YAML(), "  build: go build -o app './cmd/order taking'\n") {
		t.Errorf("got:\n%s", got.YAML())
	}
}

func TestSuggestStopsWhenCancelled(t *testing.T) {
	repo := fstest.MapFS{"go.mod": {Data: []byte("module a\n")}, "main.go": {Data: []byte("package main\n\nfunc main() { http.ListenAndServe() }\n")}}
	ctx, cancel := context.WithCancel(t.Context())
	before := Suggest(ctx, repo).Found()
	cancel()
	if after := Suggest(ctx, repo).Found(); len(before) != 1 || len(after) != 0 {
		t.Errorf("found %q, and then %q", before, after)
	}
}
