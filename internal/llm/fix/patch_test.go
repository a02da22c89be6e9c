package fix

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/report"
)

var head = fstest.MapFS{
	"pool.go":        {Data: []byte("package app\n\nconst size = 1\n\nfunc a() {\n}\nfunc b() {\n}\n")},
	"windows.py":     {Data: []byte("\ufeffSIZE = 1\r\nNAME = 'x'\r\n")},
	"static/api.yml": {Data: []byte("\ufeffopenapi: 3.1.0\r\n")},
	"logo.bin":       {Data: []byte("a\x00b\n")},
	"settings.go":    {Data: []byte(".loadgate.yml"), Mode: fs.ModeSymlink},
	"linked":         {Data: []byte("tests"), Mode: fs.ModeSymlink},
}

func block(file, old, replacement string) string {
	return fmt.Sprintf("FILE: %s\n<<<<<<< SEARCH\n%s=======\n%s>>>>>>> REPLACE\n", file, old, replacement)
}

func apply(answer string) (map[string][]byte, error) {
	edits, err := Parse(answer)
	if err != nil {
		return nil, err
	}
	return Apply(head, edits, Guard{Specs: []string{"api/paths/orders.yaml"}, Harness: []string{"./scripts/fill.py"}, Dir: "shop/cart", OtherDirs: []string{"./shop/", "."}})
}

func TestProposalsApplyAsModelsWriteThem(t *testing.T) {
	const want = "package app\n\nconst size = 16\n\nfunc a() {\n}\nfunc b() {\n}\n"
	for name, answer := range map[string]string{
		"a block":            block("pool.go", "const size = 1\n", "const size = 16\n"),
		"fenced, with prose": "Raise it.\r\n```go\r\n" + strings.ReplaceAll(block("`./pool.go`", "const size = 1 \n", "const size = 16\n"), "\n", "\r\n") + "```",
		"a bold label":       strings.Replace(block("pool.go", "const size = 1\n", "const size = 16\n"), "FILE: pool.go", "**File:** `pool.go`", 1),
		"a bare name":        strings.Replace(block("pool.go\n```go", "const size = 1\n", "const size = 16\n"), "FILE: ", "Done.\n", 1),
		"two in turn":        block("pool.go", "const size = 1\n", "const size = 2\n") + block("pool.go", "const size = 2\n", "const size = 16\n"),
		"a miscounted diff":  "```diff\n--- a/pool.go\n+++ b/pool.go\n@@ -40,1 +40,9 @@\n package app\n\n-const size = 1\n+const size = 16\n```\n- a note",
		"a bare diff":        "diff --git a/pool.go b/pool.go\n--- pool.go\n+++ pool.go\t2026\n@@\n-const size = 1\n+const size = 16\n\n\n",
	} {
		if files, err := apply(answer); err != nil || len(files) != 1 || string(files["pool.go"]) != want {
			t.Errorf("%s: %q, %v", name, files, err)
		}
	}
}

func TestFilesKeepTheirLineEndsAndCanBeCreated(t *testing.T) {
	files, err := apply(block("windows.py", "SIZE = 1\n", "SIZE = 8\nWAIT = 2\n") + block("shop/cart/2_index.sql", "", "CREATE INDEX ON t (a);\n"))
	if err != nil || string(files["windows.py"]) != "\ufeffSIZE = 8\r\nWAIT = 2\r\nNAME = 'x'\r\n" || string(files["shop/cart/2_index.sql"]) != "CREATE INDEX ON t (a);\n" {
		t.Errorf("%q, %v", files, err)
	}
}

func TestProposalsThatDoNotApply(t *testing.T) {
	for want, answer := range map[string]string{
		"holds no edit":   "Add a cache.",
		"names no file":   block("", "a\n", "b\n"),
		"are not there":   block("pool.go", "const size = 2\n", "x\n"),
		"more than once":  block("pool.go", "}\n", "x\n"),
		"no such file":    block("other.go", "a\n", "b\n"),
		"the file exists": block("pool.go", "", "package app\n"),
		"changes nothing": block("pool.go", "package app\n", "package app\n"),
		"not a text file": block("logo.bin", "a\n", "b\n"),
		"too large":       block("new.go", "", strings.Repeat("x\n", 81)),
	} {
		if _, err := apply(answer); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrForbidden) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatJudgesAPatchIsOutOfItsReach(t *testing.T) {
	for _, file := range []string{
		".loadgate.yml", "./.LoadGate.yml", ".loadgate/requests.js", "svc/../.loadgate.yml", "../x.go", "/etc/x", ".git/config", "a/.GIT/x", "static/api.yml", "shop/main.go",
		"openapi.yaml", "api/v1.swagger.json", "api/paths/orders.yaml", "scripts/fill.py", "pool_test.go", "Tests/helper.py", "src/test/java/A.java",
		"src/a.spec.ts", "conftest.py", ".github/workflows/ci.yml", ".gitlab-ci.yml", ".ci/run", "Jenkinsfile", "Makefile", "package.json", ".gitmodules",
		"settings.go", "linked/helper.py",
	} {
		harmless := block("pool.go", "const size = 1\n", "const size = 16\n")
		if _, err := apply(harmless + block(file, "", "x\n")); !errors.Is(err, ErrForbidden) {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestQuestionShowsTheSuspectLinesOfALargeFile(t *testing.T) {
	filler := strings.Repeat("// filler\n", 3000)
	history := gittest.New(t)
	regression := report.Report{
		BaseCommit: history.Commit(map[string]string{"a.go": filler + "fast()\n" + filler, "a_test.go": "1"}),
		HeadCommit: history.Commit(map[string]string{"a.go": filler + "slow()\n" + filler, "a_test.go": "2"}),
		Cause:      "added work",
	}
	repo, err := git.Open(t.Context(), history.Dir)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := repo.Tree(t.Context(), regression.HeadCommit)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	diff, err := repo.Diff(t.Context(), regression.BaseCommit, regression.HeadCommit)
	if err != nil {
		t.Fatal(err)
	}
	question, err := Question(t.Context(), diff, tree, regression, Guard{})
	if err != nil || !strings.Contains(question, "-fast()\n+slow()") || !strings.Contains(question, "\nslow()\n") || strings.Contains(question, "a_test.go") || len(question) > 2*fileBytes {
		t.Errorf("%v, %d bytes:\n%.600s", err, len(question), question)
	}
}
