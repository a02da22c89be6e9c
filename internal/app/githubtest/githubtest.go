// Package githubtest is a stand-in for GitHub, for the tests and the demo: one App, installed on
// one repository. It follows GitHub's documented behaviour, and refuses what GitHub would.
package githubtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
)

// The App, its installation and the repository.
const (
	AppID          = 4242
	Bot            = "loadgate[bot]"
	Repository     = "acme/orders"
	appSlug        = "loadgate"
	InstallationID = 77
	RepositoryID   = 1001
	// Library is another private repository of the installation, with the same commits.
	Library   = "acme/library"
	libraryID = 1003
)

// Two users. Anyone else is unknown to the repository.
const (
	Writer = "writer"
	Reader = "reader"
)

// appKey is shared, since making a key is slow.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// GitHub is a running stand-in.
type GitHub struct {
	dir     string
	key     *rsa.PrivateKey
	secret  string
	server  *httptest.Server
	commits sync.Map

	mu                  sync.Mutex
	intercept           Interceptor
	lastID              int64
	clock               time.Time
	tokens              map[string]*token
	pulls               []*Pull
	issues              map[int]Issue
	comments            []*Comment
	checks              []*Check
	statuses            []commitStatus
	deployments         []*deployment
	attempts            []*attempt
	hookURL             string
	public, uninstalled bool
	resending           sync.WaitGroup
}

// Interceptor stands before the API, to inject faults. It calls next to let a request through.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Start serves on loopback, and keeps its files in dir.
func Start(dir string) (*GitHub, error) {
	key, err := appKey()
	if err != nil {
		return nil, err
	}
	g := &GitHub{dir: dir, key: key, secret: rand.Text(), tokens: map[string]*token{}, clock: time.Now().UTC().Truncate(time.Second)}
	if err := os.MkdirAll(g.gitDir(), 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(g.keyFile(), g.PrivateKey(), 0o600); err != nil {
		return nil, err
	}
	if _, err := g.git("", "init", "--quiet", "--bare", "--template=", "--initial-branch=main"); err != nil {
		return nil, err
	}
	router := chi.NewRouter()
	router.With(Recorded, g.intercepted).Mount("/api/v3", g.api())
	router.With(g.intercepted).Handle("/"+Repository+".git/*", g.serveGit(Repository, RepositoryID))
	router.With(g.intercepted).Handle("/"+Library+".git/*", g.serveGit(Library, libraryID))
	g.server = httptest.NewServer(router)
	return g, nil
}

// Close stops serving.
func (g *GitHub) Close() {
	g.server.Close()
	g.resending.Wait()
}

// APIURL is the root of the REST API.
func (g *GitHub) APIURL() string { return g.server.URL + "/api/v3/" }

// PrivateKey returns the App's key in PEM form.
func (g *GitHub) PrivateKey() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(g.key)})
}

// Environ returns the variables that make `loadgate serve` this App.
func (g *GitHub) Environ() []string {
	return []string{
		fmt.Sprint("LOADGATE_GITHUB_APP_ID=", AppID),
		"LOADGATE_GITHUB_PRIVATE_KEY_FILE=" + g.keyFile(),
		"LOADGATE_GITHUB_WEBHOOK_SECRET=" + g.secret,
		"LOADGATE_GITHUB_API_URL=" + g.APIURL(),
	}
}

// Intercept sets the interceptor. Nil removes it.
func (g *GitHub) Intercept(intercept Interceptor) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.intercept = intercept
}

func (g *GitHub) intercepted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		intercept := g.intercept
		g.mu.Unlock()
		if intercept == nil {
			next.ServeHTTP(w, r)
			return
		}
		intercept(w, r, next)
	})
}

func (g *GitHub) keyFile() string { return filepath.Join(g.dir, "app.pem") }

func (g *GitHub) nextID() int64 {
	g.lastID++
	return g.lastID
}

// tick gives each change its own second, the resolution of GitHub's timestamps.
func (g *GitHub) tick() time.Time {
	g.clock = g.clock.Add(time.Second)
	return g.clock
}
