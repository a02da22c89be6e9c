package trace_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/lang/golang"
	"github.com/loadgate/loadgate/internal/impact/trace/tracetest"
)

func replace(file, old, changed string) edits { return edits{{File: file, Old: old, New: changed}} }

func TestFilesThatCommandsReach(t *testing.T) {
	t.Parallel()
	scripts := files{
		"ops/go.sh":     "#!/bin/sh\n# unlike ops/lint.sh\n. \"$(dirname \"$0\")/limits\"\nexec ./app --terms docs/terms.md\n",
		"ops/limits":    "WORKERS=8\n",
		"Makefile":      "include build/flags.mk\n.PHONY: app test docs\nhelp:\n\t@echo app\napp: assets\n\tgo build ./cmd/...\nassets:\n\t$(ROOT)/ops/pack.sh\ntest:\n\tops/lint.sh tests/\n",
		"package.json":  `{"scripts": {"start": "./app", "prestart": "sh ops/warm.sh", "test": "sh ops/lint.sh"}}`,
		"seed/main.go":  "package main\n\nimport \"example.com/shop/rows\"\n\nfunc main() { rows.Add() }\n",
		"rows/rows.go":  "package rows\n\nfunc Add() { insert(500) }\n",
		"cmd/x/main.go": "package main\n",
	}
	for _, name := range strings.Fields("ops/pack.sh ops/warm.sh ops/lint.sh build/flags.mk docs/terms.md docs/guide.md tests/smoke.sh .ci/a.sh") {
		scripts[name] = "a\n"
	}
	fewerRows := replace("rows/rows.go", "500", "5")
	cases := []tracetest.Case{
		{Name: "the start script", Command: "sh ops/go.sh", Edits: add("ops/go.sh"), Broad: true},
		{Name: "a file that it sources", Command: "sh ops/go.sh", Edits: add("ops/limits"), Broad: true},
		{Name: "a document that it passes on", Command: "sh ops/go.sh", Edits: add("docs/terms.md"), Broad: true},
		{Name: "a deleted script", Command: "cd ops && ./go.sh", Delete: []string{"ops/go.sh"}, Broad: true},
		{Name: "the Makefile", Command: "make app", Edits: add("Makefile"), Broad: true},
		{Name: "its include", Command: "make app", Edits: add("build/flags.mk"), Broad: true},
		{Name: "a prerequisite's script", Command: "make app", Edits: add("ops/pack.sh"), Broad: true},
		{Name: "a package's hook", Command: "npm start", Edits: add("ops/warm.sh"), Broad: true},
		{Name: "a glob", Command: "for f in .ci/*.sh; do . $f; done", Edits: add(".ci/a.sh"), Broad: true},
		{Name: "a wrapper's settings", Command: "./gradlew build", Edits: add("gradle/wrapper/gradle-wrapper.properties"), Broad: true},
		{Name: "a folder", Command: "cp -r docs dist", Edits: add("docs/guide.md"), Broad: true},
		{Name: "a web client that is built", Command: "cd web && npm run build", Edits: add("web/App.vue"), Broad: true},
		{Name: "code that the seed imports", Command: "go run ./seed", Edits: fewerRows, Broad: true},
		{Name: "what no command uses", Command: "make app && npm start && sh ops/go.sh", Edits: append(fewerRows,
			add("README.md", "cmd/x/README.md", "cmd/x/main_test.go", "ops/lint.sh", "tests/smoke.sh", "tests/test_a.py", "docs/guide.md")...)},
		{Name: "the tests and docs in a folder", Command: "cd cmd && ./build", Edits: add("cmd/src/test/java/ApiTest.java", "cmd/test/api.js", "cmd/docs/a.md")},
		{Name: "a handler stays precise", Command: "go build -o app . && sh ops/go.sh", Edits: edits{editFind}, Want: finders},
	}
	for i := range cases {
		cases[i].Given = scripts
	}
	tracetest.Run(t, shop, cases)
}

func TestFilesThatOnlyLookInert(t *testing.T) {
	t.Parallel()
	goServer := func(imports, body string) string {
		return "package main\n\nimport (\n\"net/http\"\n" + imports + "\n)\n\nfunc main() {\nhttp.HandleFunc(\"GET /a\", a)\n" +
			"http.HandleFunc(\"GET /b\", func(http.ResponseWriter, *http.Request) {})\n}\n\nfunc a(http.ResponseWriter, *http.Request) {\n" + body + "\n}\n"
	}
	const flask = "from flask import Flask\n%s\napp = Flask(__name__)\n\n@app.get('/a')\ndef a():\n    return %s\n\n@app.get('/b')\ndef b():\n    return 'test'\n"
	const express = "const app = require('express')()\n%s\napp.get('/a', (q, r) => r.send(%s))\napp.get('/b', (q, r) => r.end())\napp.listen(1)\n"
	a := []string{"GET /a"}
	tracetest.Run(t, files{"go.mod": "module example.com/school\n"}, []tracetest.Case{
		{Name: "a Go package named tests", Want: a, Edits: replace("tests/exams.go", "1", "2"), Given: files{
			"main.go": goServer(`"example.com/school/tests"`, "tests.List()"), "tests/exams.go": "package tests\n\nfunc List() int { return 1 }\n"}},
		{Name: "a Python package named docs, and what it imports", Want: a, Edits: replace("docs/pages.py", "1", "2"), Given: files{
			"app.py": fmt.Sprintf(flask, "from docs import search", "search.run()"), "docs/__init__.py": "",
			"docs/search.py": "from .pages import count\n\ndef run():\n    return count()\n", "docs/pages.py": "def count():\n    return 1\n"}},
		{Name: "a Python module named tests", Want: a, Edits: replace("tests.py", "1", "2"), Given: files{
			"app.py": fmt.Sprintf(flask, "import tests", "tests.run()"), "tests.py": "def run():\n    return 1\n"}},
		{Name: "routes in a folder named test", Want: []string{"GET /exams"}, Edits: replace("routes/test/index.js", "1", "2"), Given: files{
			"app.js":               fmt.Sprintf(express, "app.use(require('./routes/test'))", "0"),
			"routes/test/index.js": "const router = require('express').Router()\nrouter.get('/exams', (q, r) => r.send(1))\nmodule.exports = router\n"}},
		{Name: "a service in a folder named e2e", Dir: "e2e/app", Want: a, Edits: replace("e2e/app/app.py", "77", "78"), Given: files{"e2e/app/app.py": fmt.Sprintf(flask, "", "77")}},
		{Name: "a Ruby controller named tests", Broad: true, Edits: add("app/controllers/tests/exams.rb")},
		{Name: "embedded Markdown", Want: a, Edits: add("docs/terms.md"), Given: files{
			"main.go": goServer(`"embed"`, "use(pages)") + "\n//go:embed docs\nvar pages embed.FS\n"}},
		{Name: "a README that is served", Want: a, Edits: add("README.md"), Given: files{"app.py": fmt.Sprintf(flask, "", "open('README.md').read()")}},
		{Name: "Markdown that is read by a pattern", Want: a, Edits: add("docs/terms.md"), Given: files{"app.js": fmt.Sprintf(express, "", "render(`docs/${q.page}.md`)")}},
		{Name: "Markdown that settings name", Broad: true, Edits: add("docs/terms.md"), Given: files{"config.yaml": "terms: docs/terms.md\n"}},
		{Name: "Markdown that Rust includes", Broad: true, Edits: add("TERMS.md"), Given: files{"src/main.rs": `const T: &str = include_str!("../TERMS.md");`}},
		{Name: "a script that a named script runs", Broad: true, Edits: add("ops/b.sh"), Given: files{
			"main.go": goServer("", `exec.Command("ops/a.sh")`), "ops/a.sh": "./b.sh\n"}},
		{Name: "a build tool's own settings", Broad: true, Edits: add(".swcrc")},
		{Name: "real tests and docs", Edits: add("README.md", "docs/guide.md", "test/helper.js", "test/rows.json", "tests/models.py", "test/a.rb"), Given: files{
			"app.js":    fmt.Sprintf(express, "const quiet = process.env.NODE_ENV === 'test'\napp.get('/docs', (q, r) => r.end())\n// see 'README.md'", "0"),
			"lib/a.py":  "import models\nfrom django.test import x\n",
			"gen/do.py": "open('docs/guide.md')\n"}},
	})
}

func TestCodeThatRunsOutsideRequests(t *testing.T) {
	t.Parallel()
	const server = `package main

import "net/http"

func main() {
	go sweep()
	http.HandleFunc("GET /a", func(http.ResponseWriter, *http.Request) { count() })
	http.HandleFunc("GET /b", func(http.ResponseWriter, *http.Request) { mu.Lock() })
}

func sweep() { count(); sleep(11) }

func count() { sleep(22) }

func init() { sleep(33) }

func unused() { sleep(44) }
`
	const flask = "from flask import Flask\nimport jobs\napp = Flask(__name__)\n\n@app.get('/a')\ndef a():\n    return %s\n"
	python := func(body, jobs string) files { return files{"app.py": fmt.Sprintf(flask, body), "jobs.py": jobs} }
	slower := replace("jobs.py", "11", "99")
	tracetest.Run(t, files{}, []tracetest.Case{
		{Name: "a goroutine", Given: files{"main.go": server}, Edits: replace("main.go", "11", "99"), Broad: true},
		{Name: "what it shares with a route", Given: files{"main.go": server}, Edits: replace("main.go", "22", "99"), Want: []string{"GET /a"}, Broad: true},
		{Name: "init", Given: files{"main.go": server}, Edits: replace("main.go", "33", "99"), Broad: true},
		{Name: "dead code", Given: files{"main.go": server}, Edits: replace("main.go", "44", "99")},
		{Name: "a decorated job", Given: python("''", "from cron import every\n\n@every(1)\ndef sweep():\n    sleep(11)\n"), Edits: slower, Broad: true},
		{Name: "what a thread shares with a route", Edits: slower, Want: []string{"GET /a"}, Broad: true, Given: python("jobs.count()",
			"import threading\n\ndef count():\n    sleep(11)\n\ndef sweep():\n    count()\n\nthreading.Thread(target=sweep).start()\n")},
		{Name: "what a thread's class shares with a route", Edits: slower, Want: []string{"GET /a"}, Broad: true, Given: python("jobs.count()",
			"import threading\n\ndef count():\n    sleep(11)\n\nclass Sweeper(threading.Thread):\n    def run(self):\n        count()\n\nSweeper().start()\n")},
		{Name: "what a decorated job shares with a route", Edits: slower, Want: []string{"GET /a"}, Broad: true, Given: python("jobs.count()",
			"from cron import scheduler\n\ndef count():\n    sleep(11)\n\n@scheduler.scheduled_job('interval', seconds=1)\ndef sweep():\n    count()\n")},
		{Name: "a call by name", Given: python("getattr(jobs, pick())()", "def sweep():\n    sleep(11)\n"), Edits: slower, Broad: true},
		{Name: "a module loaded by name", Given: files{"app.py": fmt.Sprintf(flask, "import_module(pick())"), "x.py": "sleep(11)\n"}, Edits: replace("x.py", "11", "99"), Broad: true},
		{Name: "a timer", Broad: true, Edits: replace("app.js", "11", "99"), Given: files{
			"app.js": "const app = require('express')()\napp.get('/a', (q, r) => r.end())\nfunction sweep() { spin(11) }\nsetInterval(sweep, 5)\napp.listen(1)\n"}},
		{Name: "a worker thread", Broad: true, Edits: replace("work.js", "11", "99"), Given: files{
			"app.js": "const app = require('express')()\napp.get('/a', (q, r) => r.end())\nnew Worker('./work.js')\napp.listen(1)\n", "work.js": "spin(11)\n"}},
	})
}

func TestALimitOfTheTracePicksEverything(t *testing.T) {
	t.Parallel()
	deep := "package main\n\nimport \"net/http\"\n\nfunc main() { http.HandleFunc(\"GET /a\", show); wire0() }\n\nfunc show(http.ResponseWriter, *http.Request) { sleep(111) }\n"
	for i := range 30 {
		deep += fmt.Sprintf("func wire%d() { wire%d() }\n", i, i+1)
	}
	deep += "func wire30() { http.HandleFunc(\"GET /deep\", show) }\n"
	result := tracetest.Analyze(t, files{"main.go": deep}, tracetest.Case{Edits: replace("main.go", "111", "999")})
	if len(result.Broad) != 1 || !strings.Contains(result.Broad[0].Why, "nested too deeply") {
		t.Errorf("broad changes: %v", result.Broad)
	}
}

func TestWhatARouteReaches(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]bool{`db.Query("select 1")`: true, "q := `WHERE lower(name) = $1`": true, `r.URL.Query().Get("limit")`: false} {
		reach := tracetest.Analyze(t, shop, tracetest.Case{Edits: replace(editFind.File, `query("find")`, line)}).Reached[1]
		if reach.TouchesQuery != want {
			t.Errorf("%s touches a query: %v", line, reach.TouchesQuery)
		}
		if got := fmt.Sprint(reach.Through); got != "[{main.go 6 6} {main.go 11 11} {größe 一.go 3 3}]" {
			t.Errorf("the way from %s to the change is %s", reach, got)
		}
	}
}

func TestLinkingStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	summaries := golang.Language.Start(1)
	err := summaries.Parse(ctx, 0, "main.go", []byte(shop["main.go"]))
	cancel()
	defer func() {
		if cause, _ := recover().(error); err != nil || !errors.Is(cause, context.Canceled) {
			t.Errorf("parsing gave %v, and linking ended with %v", err, cause)
		}
	}()
	summaries.Link(graph.NewBuilder(ctx, nil, nil), []int{0})
}
