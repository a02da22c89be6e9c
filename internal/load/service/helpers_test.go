package service

import (
	"bytes"
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/host/pgserver/pgtest"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

// serve is the command that runs this test binary as a service.
const serve = `"$APP" serve`

var prober = proberOn(nil)

type files = map[string]string

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		runService()
	}
	if len(os.Args) > 3 && os.Args[1] == "sql" {
		runStatements(os.Args[2], os.Args[3], os.Args[4:])
	}
	os.Exit(pgtest.Main(m))
}

// runStatements is a client for SQLite and MySQL, which prints the first value that each statement gives.
func runStatements(driver, address string, statements []string) {
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme == "mysql" {
		address = parsed.User.String() + "@tcp(" + parsed.Host + ")" + parsed.Path
	}
	db, err := sql.Open(driver, address)
	for _, statement := range statements {
		var value string
		if err == nil {
			err = db.QueryRow(statement).Scan(&value)
		}
		if err == nil {
			fmt.Println(value)
		} else if errors.Is(err, sql.ErrNoRows) {
			err = nil
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	_ = db.Close()
	syscall.Exit(0) // unlike os.Exit, it skips the race detector's one-second farewell
}

func sqlite(file string, statements ...string) string {
	return `"$APP" sql sqlite ` + file + ` "` + strings.Join(statements, `" "`) + `"`
}

func mysql(statements ...string) string {
	return `"$APP" sql mysql "$DATABASE_URL" "` + strings.Join(statements, `" "`) + `"`
}

// runService runs each POST's body as a script, which lets a test act as the service would.
func runService() {
	var held [][]byte
	http.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		script, _ := io.ReadAll(r.Body)
		output, _ := exec.Command("sh", "-c", string(script)).CombinedOutput()
		_, _ = w.Write(output)
	})
	var items atomic.Int64
	http.HandleFunc("POST /items", func(_ http.ResponseWriter, r *http.Request) {
		count, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("count"), "1"))
		items.Add(int64(count))
	})
	http.HandleFunc("GET /items", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, items.Load()) })
	http.HandleFunc("/one-host", func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "shop.test:"+os.Getenv("PORT") {
			http.Error(w, "<style>h1 {}</style><h1>Host not\nallowed</h1>", http.StatusBadRequest)
		}
	})
	http.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	http.Handle("/moved", http.RedirectHandler("/missing", http.StatusFound))
	http.HandleFunc("/grow", func(http.ResponseWriter, *http.Request) { held = append(held, bytes.Repeat([]byte{1}, 64<<20)) })
	http.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) { fmt.Println("last words"); os.Exit(3) })
	panic(http.ListenAndServe(net.JoinHostPort(cmp.Or(os.Getenv("LISTEN"), "127.0.0.1"), os.Getenv("PORT")), nil))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSpec(t testing.TB, service config.Service, content files) Spec {
	source := gittest.New(t)
	commit := source.Commit(content)
	repo, err := git.Open(t.Context(), source.Dir)
	must(t, err)
	app, err := os.Executable()
	must(t, err)
	postgres, err := pgserver.Find()
	must(t, err)
	service.Start = cmp.Or(service.Start, serve)
	return Spec{
		Name: "head", Repo: repo, Commit: commit, Service: service, WorkDir: t.TempDir(), CacheDir: t.TempDir(),
		Environ: []string{"PATH=" + postgres + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "APP=" + app},
	}
}

func built(t testing.TB, spec Spec) *Side {
	t.Helper()
	side, err := Build(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() { must(t, side.Close()) })
	return side
}

func started(t testing.TB, spec Spec) *Side {
	t.Helper()
	side := built(t, spec)
	must(t, side.Start(t.Context()))
	return side
}

// in runs a script inside the service and returns its output.
func in(t testing.TB, side *Side, script string) string {
	t.Helper()
	response, err := prober.Post(side.URL(), "text/plain", strings.NewReader(script))
	must(t, err)
	defer response.Body.Close()
	output, err := io.ReadAll(response.Body)
	must(t, err)
	return strings.TrimSpace(string(output))
}

func wantIn(t *testing.T, side *Side, script, want string) {
	t.Helper()
	if got := in(t, side, script); got != want {
		t.Errorf("`%s` printed %q, want %q", script, got, want)
	}
}

func visit(side *Side, route string) {
	if response, err := prober.Get(side.URL() + route); err == nil {
		response.Body.Close()
	}
}

func failureOf(t *testing.T, spec Spec) *Failure {
	t.Helper()
	side, err := Build(t.Context(), spec)
	if err == nil {
		err = side.Start(t.Context())
		must(t, side.Close())
	}
	var failure *Failure
	if !errors.As(err, &failure) {
		t.Fatalf("got %v, want a Failure", err)
	}
	return failure
}

func slotsIn(spec Spec) []string {
	names, _ := filepath.Glob(filepath.Join(spec.CacheDir, buildsFolder, "*"))
	return names
}
