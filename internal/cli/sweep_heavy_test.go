//go:build heavy

package cli_test

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/cli"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

const pricedService = `package main

import (
	"net/http"
	"os"
)

func quote(w http.ResponseWriter, r *http.Request) { ask("/?for=quote") }

func offer(w http.ResponseWriter, r *http.Request) { ask("/?for=offer") }

func about(w http.ResponseWriter, r *http.Request) {}

func ask(path string) {
	if reply, err := http.Get("http://127.0.0.1:" + os.Getenv("PRICES_PORT") + path); err == nil {
		reply.Body.Close()
	}
}

func main() {
	http.HandleFunc("GET /quote", quote)
	http.HandleFunc("GET /offer", offer)
	http.HandleFunc("GET /about", about)
	http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil)
}
`

func TestHeavySweepInATerminalWidensWhatAChangePicks(t *testing.T) {
	t.Setenv("LOADGATE_DATA_DIR", t.TempDir())
	repo := gittest.New(t)
	base := repo.Commit(map[string]string{
		"main.go": pricedService, "go.mod": "module priced\n\ngo 1.22\n",
		".loadgate.yml": "service:\n  build: go build -o priced .\n  start: ./priced\n  needs: {prices: exec python3 -m http.server --bind 127.0.0.1 $PORT}\n",
	})
	repo.Commit(map[string]string{"main.go": strings.Replace(pricedService, "for=quote", "for=quotes", 1)})
	loadgate := func(args ...string) string {
		var stdout, stderr strings.Builder
		if code := cli.Main(append(args, "--repo", repo.Dir), &stdout, &stderr); code != 0 {
			t.Fatalf("%v exited with %d:\n%s%s", args, code, &stdout, &stderr)
		}
		return stdout.String()
	}
	if picked := loadgate("endpoints", "--base", base); strings.Contains(picked, "/offer") {
		t.Errorf("before any sweep:\n%s", picked)
	}
	if swept := loadgate("sweep", "--head", base); !strings.Contains(swept, "mapped 3 endpoints") || !strings.Contains(swept, "GET /offer needs prices") {
		t.Errorf("the sweep says:\n%s", swept)
	}
	picked := loadgate("endpoints", "--base", base)
	if !strings.Contains(picked, "GET /quote changed, and calls prices → GET /offer") || strings.Contains(picked, "/about") {
		t.Errorf("after the sweep:\n%s", picked)
	}
}
