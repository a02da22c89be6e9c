package search

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/run/sides"
	"github.com/loadgate/loadgate/internal/text/redact"
)

func searchIn(t *testing.T, files map[string]string) Result {
	t.Helper()
	return search(t, requestFor(t, files))
}

func requestFor(t *testing.T, files map[string]string) Request {
	t.Helper()
	source := gittest.New(t)
	commit := source.Commit(files)
	repo, err := git.Open(t.Context(), source.Dir)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	grants := sides.Grants{DataDir: dir, MachineLock: dir + "/lock", Redactor: redact.New(), Progress: func(string) {}}
	return Request{Grants: grants, Repo: repo, Commit: commit, Reuse: true}
}

func search(t *testing.T, request Request) Result {
	t.Helper()
	result, err := Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestGuessesAreMendedOnOneBuild(t *testing.T) {
	t.Parallel()
	builds := t.TempDir() + "/builds"
	result := searchIn(t, map[string]string{
		"Dockerfile": "FROM node\nRUN make\nCMD node server.js\nHEALTHCHECK CMD curl http://localhost/health",
		"Makefile":   "all:\n\tmkdir " + builds + "\n", // which fails the second time
		".env":       "SIGNING_KEY=real",
		"server.js": `
			if (require('fs').existsSync('.env')) throw new Error('the real settings are in reach');
			if (!process.env.SIGNING_KEY) { console.error('SIGNING_KEY is not set'); process.exit(1); }
			require('http').createServer((request, response) => { response.statusCode = 404; response.end(); })
				.listen(process.env.SHELF_PORT || 0, '127.0.0.1');`,
	})
	if !result.Works || result.Question != "" || len(result.Tried) != 3 || strings.Contains(result.Config, "ready:") ||
		!strings.Contains(result.Config, `SHELF_PORT: "${PORT}"`) || !strings.Contains(result.Config, `SIGNING_KEY: "${THROWAWAY_SECRET}"`) {
		t.Errorf("got %+v", result)
	}
}

func TestASearchThatFailsAsksAboutTheLikeliestGuess(t *testing.T) {
	t.Parallel()
	result := searchIn(t, map[string]string{
		"Procfile":   "web: sh serve",
		"serve":      "echo 'fatal: the licence has run out'; exit 1",
		"Dockerfile": "FROM a\nCMD false",
	})
	if result.Works || len(result.Tried) != 2 || !strings.Contains(result.Question, "the licence has run out") ||
		!strings.Contains(result.Config, "# What else does") || !strings.Contains(result.Config, "start: sh serve") {
		t.Errorf("got %+v", result)
	}
}

func TestAServiceThatDiesOfAWrongLoginIsStartedAgain(t *testing.T) {
	t.Parallel()
	result := searchIn(t, map[string]string{
		"Procfile":     "web: node server.js",
		"openapi.yaml": "openapi: 3.0.3\ninfo: {title: a, version: '1'}\npaths: {/me: {get: {responses: {}}}, /login: {post: {responses: {}}}}",
		"server.js": `
			require('http').createServer(async (request, response) => {
				if (request.method === 'POST' && request.url === '/login') {
					const body = await require('stream/consumers').json(request);
					if (body.email.length && body.password === process.env.ADMIN_PASSWORD) return response.end('{"token": "a"}');
				}
				response.writeHead(request.headers.authorization === 'Bearer a' ? 200 : 401).end();
			}).listen(process.env.PORT, '127.0.0.1');`,
	})
	if result.Question != "" || !strings.Contains(result.Config, `body: {"email":"loadgate@example.com"`) {
		t.Errorf("got %+v", result)
	}
}

func TestTablesAreMadeForAServiceThatHidesItsErrors(t *testing.T) {
	t.Parallel()
	result := searchIn(t, map[string]string{
		"Procfile":               "web: node server.js",
		"compose.yaml":           "services: {db: {image: postgres}}",
		"migrations/1_books.sql": "CREATE TABLE books (id int)",
		"server.js": `
			require('http').createServer((_, response) => {
				const { status } = require('child_process').spawnSync('psql', ['-c', 'TABLE books']);
				response.writeHead(status === 0 ? 200 : 500).end('Sorry');
			}).listen(process.env.PORT, '127.0.0.1');`,
	})
	if !result.Works || !strings.Contains(result.Config, "seed: for f in $(ls migrations/*.sql") {
		t.Errorf("got %+v", result)
	}
}

func TestWhatWasProvedIsReusedUnlessHeadAddsADotenv(t *testing.T) {
	t.Parallel()
	request := requestFor(t, map[string]string{
		"Procfile":  "web: node server.js",
		"server.js": "require('http').createServer((_, response) => response.end()).listen(process.env.PORT, '127.0.0.1');",
	})
	first, tries := search(t, request), 0
	request.Grants.Progress = func(line string) { tries += strings.Count(line, "trying") }
	if again := search(t, request); tries > 0 || !again.Works || again.Config != first.Config {
		t.Errorf("after %d tries: %+v", tries, again)
	}
	request.Head = fstest.MapFS{".env": {}}
	if again := search(t, request); tries == 0 || !strings.Contains(again.Config, "rm -f .env") {
		t.Errorf("after %d tries: %+v", tries, again)
	}
}

func TestAChangeIsMissedUnlessAStartedServiceOwnsIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		started, unstarted, file string
		want                     int
	}{
		{"api", "jobs", "jobs/a.go", 1}, {"api", "jobs", "shared/a.go", 1}, {"api", "jobs", "api/a.go", 0}, {"api", "api2", "api2/a.go", 1},
		{".", "jobs", "jobs/a.go", 1}, {".", "jobs", "a.go", 0}, {"api", ".", "a.go", 1}, {"api", ".", "api/a.go", 0}, {".", ".", "a.go", 1},
	} {
		result := Result{Started: []string{c.started}, Unstarted: []Unstarted{{Dir: c.unstarted}}}
		if got := result.Missed([]string{c.file}); len(got) != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestTheErrorIsQuotedAndNotItsWrappers(t *testing.T) {
	t.Parallel()
	if got := errorLine("Error: no driver\n    at new Error (a.js)\nnpm error command failed"); got != "Error: no driver" {
		t.Errorf("got %q", got)
	}
	if got := errorLine("warning: Failed to link files\nThis Python is not allowed"); got != "This Python is not allowed" {
		t.Errorf("got %q", got)
	}
}

func TestAServiceThatWantsAnotherMachineGetsNoStart(t *testing.T) {
	t.Parallel()
	result := searchIn(t, map[string]string{"Procfile": "web: sh serve", "serve": "echo 'Error: getaddrinfo EAI_AGAIN db.shop.invalid'; exit 1"})
	if result.Works || !strings.Contains(result.Question, "db.shop.invalid") || strings.Contains(result.Config, "start: sh") || !strings.Contains(result.Config, "set start to: sh serve") {
		t.Errorf("got %+v", result)
	}
}

func TestAServiceThatTurnsEveryRequestAwayDoesNotWork(t *testing.T) {
	t.Parallel()
	for _, reply := range []string{`400`, `301, {location: 'https://127.0.0.1/'}`} {
		result := searchIn(t, map[string]string{
			"Procfile":  "web: node server.js",
			"server.js": `require('http').createServer((request, response) => response.writeHead(` + reply + `).end()).listen(process.env.PORT, '127.0.0.1');`,
		})
		if result.Works || !strings.Contains(result.Question, "allow plain HTTP") {
			t.Errorf("%s: got %+v", reply, result)
		}
	}
}

func TestAnotherOfAModulesProgramsIsTriedAsItsServer(t *testing.T) {
	t.Parallel()
	result := searchIn(t, map[string]string{
		"go.mod":              "module shelf\n\ngo 1.22\n",
		"cmd/apidocs/main.go": "package main\n\nfunc main() { println(`wrote the docs`) }",
		"cmd/migrate/main.go": "package main\n\nfunc main() {}",
		"cmd/shelfd/main.go":  "package main\n\nimport (\"net/http\"; \"os\")\n\nfunc main() { http.ListenAndServe(`127.0.0.1:`+os.Getenv(\"PORT\"), nil) }",
	})
	if !result.Works || len(result.Tried) != 2 || !strings.Contains(result.Config, "./cmd/shelfd") {
		t.Errorf("got %+v", result)
	}
}

func TestOneGuardedRouteAmongManyOpenOnesNeedsNoAnswer(t *testing.T) {
	t.Parallel()
	for open, asks := range map[int]bool{12: false, 2: true} {
		paths := "/vault: {get: {responses: {}}}"
		for i := range open {
			paths += fmt.Sprintf(", /open%d: {get: {responses: {}}}", i)
		}
		result := searchIn(t, map[string]string{
			"Procfile":     "web: node server.js",
			"openapi.yaml": "openapi: 3.0.3\ninfo: {title: a, version: '1'}\npaths: {" + paths + "}",
			"server.js": `
				require('http').createServer(({ url }, response) => response.writeHead(url === '/vault' ? 401 : url.startsWith('/open') ? 200 : 404).end())
					.listen(process.env.PORT, '127.0.0.1');`,
		})
		if !result.Works || (result.Question != "") != asks || !strings.Contains(result.Config, "GET /vault asks for a login") {
			t.Errorf("with %d open: %+v", open, result)
		}
	}
}
