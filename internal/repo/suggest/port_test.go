package suggest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPortInTheCodeIsEditedAndNothingElse(t *testing.T) {
	t.Parallel()
	for file, c := range map[string]struct{ source, want string }{
		"a.ts":   {"const wait = f(3000);\nawait app.listen(3000, done);", "const wait = f(3000);\nawait app.listen(Number(process.env.PORT), done);"},
		"a.js":   {"// listen(4000)\nlog('serve at: 5000');\napp.listen('3000')", "// listen(4000)\nlog('serve at: 5000');\napp.listen((\"\"+process.env.PORT))"},
		"a.go":   {"package web\nconst listenAt = \"127.0.0.1:8585\"", "package web\nvar listenAt = \"127.0.0.1:\"+loadgatePortText"},
		"b.go":   {"package web\nconst (\n\tlistenOn = 8080 // c\n)", "package web\nconst (\n); var \tlistenOn = loadgatePort ; const (// c\n)"},
		"a.rs":   {`s.bind(("::1", 8080))`, `s.bind(("::1", std::env::var("PORT").unwrap().parse::<u16>().unwrap()))`},
		"A.java": {"app.start(7070);", `app.start(Integer.parseInt(System.getenv("PORT")));`},
	} {
		guess := Guess{project: openRepository(t.Context(), repoOf(map[string]string{file: c.source})).whole()}
		guess.editPort(`\d{4}`, listenCall)
		build := exec.CommandContext(t.Context(), "sh", "-c", guess.buildCommand())
		build.Dir = t.TempDir()
		if err := os.WriteFile(filepath.Join(build.Dir, file), []byte(c.source), 0o600); err != nil {
			t.Fatal(err)
		}
		output, err := build.CombinedOutput()
		edited, _ := os.ReadFile(filepath.Join(build.Dir, file))
		declared, _ := os.ReadFile(filepath.Join(build.Dir, "loadgate_port.go"))
		if err != nil || string(edited) != c.want || strings.HasPrefix(string(declared), "package web;") != (filepath.Ext(file) == ".go") {
			t.Errorf("%s: %v %s\n%s\n%s", build, err, output, edited, declared)
		}
	}
}
