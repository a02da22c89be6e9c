package setup

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/app/githubtest"
)

const (
	oneTimeCode = "c0de5ecret"
	givenSecret = "it's $ecret"
)

var testKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func testPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(testKey())}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// session is a running setup, and the part of an Enterprise Server that it talks to.
type session struct {
	t       *testing.T
	options Options
	link    string
	cancel  func()
	ended   chan error
	printed chan string
	out     bytes.Buffer

	nullSecret, refusesSecret bool
	// beforeExchange can answer in GitHub's place.
	beforeExchange func(http.ResponseWriter) (answered bool)

	mu         sync.Mutex
	formPath   string
	manifest   manifest
	exchanged  bool
	hookSecret string
}

func (s *session) Write(p []byte) (int, error) {
	s.printed <- string(p)
	return len(p), nil
}

func start(t *testing.T, edit func(*session)) *session {
	s := &session{t: t, ended: make(chan error, 1), printed: make(chan string, 10)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /settings/apps/new", s.createApp)
	mux.HandleFunc("POST /organizations/acme/settings/apps/new", s.createApp)
	api := http.NewServeMux()
	api.HandleFunc("POST /api/v3/app-manifests/{code}/conversions", s.convert)
	api.HandleFunc("PATCH /api/v3/app/hook/config", s.configureHook)
	mux.Handle("/api/v3/", githubtest.Recorded(api))
	github := httptest.NewServer(mux)
	t.Cleanup(github.Close)

	s.options = Options{PublicURL: "https://gate.example.com/", GitHubURL: github.URL, Dir: filepath.Join(t.TempDir(), "my app"), Listen: "127.0.0.1:0"}
	edit(s)
	ctx, cancel := context.WithCancel(t.Context())
	s.cancel = cancel
	go func() { s.ended <- Run(ctx, s.options, &s.out, s) }()
	select {
	case text := <-s.printed:
		s.link = regexp.MustCompile(`http://\S+state=\S+`).FindString(text)
	case err := <-s.ended:
		t.Fatal(err)
	}
	return s
}

func (s *session) createApp(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.formPath = r.URL.Path
	if err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &s.manifest); err != nil {
		s.t.Error(err)
	}
	http.Redirect(w, r, s.manifest.RedirectURL+"?code="+oneTimeCode+"&state="+r.URL.Query().Get("state"), http.StatusFound)
}

func (s *session) convert(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.beforeExchange != nil && s.beforeExchange(w) {
		return
	}
	if s.exchanged || r.PathValue("code") != oneTimeCode {
		http.NotFound(w, r)
		return
	}
	s.exchanged = true
	reply := map[string]any{"id": 31, "slug": "gate", "html_url": "http://" + r.Host + "/github-apps/gate", "pem": testPEM(), "webhook_secret": givenSecret}
	if s.nullSecret {
		reply["webhook_secret"] = nil
	}
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(reply)
}

func (s *session) configureHook(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims,
		func(*jwt.Token) (any, error) { return &testKey().PublicKey, nil })
	if err != nil || claims.Issuer != "31" || s.refusesSecret {
		http.Error(w, "{}", http.StatusUnauthorized)
		return
	}
	var config struct{ Secret string }
	_ = json.NewDecoder(r.Body).Decode(&config)
	s.hookSecret = config.Secret
	_, _ = io.WriteString(w, "{}")
}

// browse opens the link, or submits a form to it.
func (s *session) browse(link string, form url.Values) (status int, body string) {
	s.t.Helper()
	request := must(http.NewRequest(http.MethodGet, link, nil))
	if form != nil {
		request = must(http.NewRequest(http.MethodPost, link, strings.NewReader(form.Encode())))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (s *session) register() (status int, body string) {
	s.t.Helper()
	_, offer := s.browse(s.link, nil)
	attribute := func(name string) string {
		return html.UnescapeString(regexp.MustCompile(name + `="([^"]*)"`).FindStringSubmatch(offer)[1])
	}
	return s.browse(attribute("action"), url.Values{"manifest": {attribute("value")}})
}

func (s *session) succeed() {
	s.t.Helper()
	if status, body := s.register(); status != http.StatusOK || !strings.Contains(body, "/github-apps/gate/installations/new") {
		s.t.Fatalf("the browser ended at %d %s", status, body)
	}
	if err := <-s.ended; err != nil {
		s.t.Fatal(err)
	}
}

// setting reads a variable as a shell does, from the file that setup says it wrote.
func (s *session) setting(name string) string {
	file := regexp.MustCompile(`Its settings: (.*)`).FindStringSubmatch(s.out.String())[1]
	return string(must(exec.Command("sh", "-c", `. "$0"; printf %s "$`+name+`"`, file).Output()))
}

func (s *session) expectKey() {
	s.t.Helper()
	path := s.setting("LOADGATE_GITHUB_PRIVATE_KEY_FILE")
	if string(must(os.ReadFile(path))) != testPEM() || must(os.Stat(path)).Mode() != 0o600 {
		s.t.Errorf("%s is not the key, for its owner alone", path)
	}
}

func TestRegistersAnAppWithTheLeastPermissions(t *testing.T) {
	s := start(t, func(*session) {})
	s.succeed()
	s.expectKey()
	want := map[string]string{
		"checks": "write", "pull_requests": "write",
		"contents": "read", "deployments": "read", "issues": "read", "merge_queues": "read", "metadata": "read",
	}
	if diff := cmp.Diff(want, s.manifest.Permissions); diff != "" {
		t.Error(diff)
	}
	if s.formPath != "/settings/apps/new" || s.manifest.Public || s.manifest.Hook != (hook{"https://gate.example.com/webhook", true}) {
		t.Errorf("posted %+v to %s", s.manifest, s.formPath)
	}
	for name, want := range map[string]string{
		"LOADGATE_GITHUB_APP_ID": "31", "LOADGATE_GITHUB_WEBHOOK_SECRET": givenSecret,
		"LOADGATE_GITHUB_API_URL": s.options.GitHubURL + "/api/v3/", "LOADGATE_PUBLIC_URL": "https://gate.example.com",
	} {
		if got := s.setting(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if mode := must(os.Stat(filepath.Join(s.options.Dir, SettingsFile))).Mode(); mode != 0o600 {
		t.Errorf("the settings have the mode %v", mode)
	}
	if out := s.out.String(); strings.Contains(out, "ecret") || strings.Contains(out, "PRIVATE KEY") {
		t.Errorf("a secret was printed:\n%s", out)
	}
}

func TestOrganizationWithFixes(t *testing.T) {
	s := start(t, func(s *session) { s.options.Organization, s.options.Fix, s.options.Name = "acme", true, `"><b>` })
	s.succeed()
	if s.formPath != "/organizations/acme/settings/apps/new" || s.manifest.Permissions["contents"] != "write" || s.manifest.Permissions["statuses"] != "read" || s.manifest.Name != `"><b>` {
		t.Errorf("posted %+v to %s", s.manifest, s.formPath)
	}
}

func TestAnotherStateIsRefused(t *testing.T) {
	s := start(t, func(*session) {})
	origin, _, _ := strings.Cut(s.link, "/?")
	for _, path := range []string{"/", "/created?code=" + oneTimeCode, "/created?state=other&code=" + oneTimeCode} {
		if status, _ := s.browse(origin+path, nil); status != http.StatusForbidden {
			t.Errorf("%s answered %d", path, status)
		}
	}
	s.succeed()
}

func TestNullWebhookSecretIsReplaced(t *testing.T) {
	s := start(t, func(s *session) { s.nullSecret = true })
	s.succeed()
	if saved := s.setting("LOADGATE_GITHUB_WEBHOOK_SECRET"); len(saved) < 32 || saved != s.hookSecret {
		t.Errorf("saved %q, and GitHub has %q", saved, s.hookSecret)
	}
}

func TestKeyIsKeptWhenTheSecretCannotBeSet(t *testing.T) {
	s := start(t, func(s *session) { s.nullSecret, s.refusesSecret = true, true })
	s.register()
	if err := <-s.ended; err == nil || !strings.Contains(err.Error(), "copy LOADGATE_GITHUB_WEBHOOK_SECRET") {
		t.Errorf("ended with %v", err)
	}
	s.expectKey()
}

func TestFailedExchangeCanBeRepeatedAndHidesTheCode(t *testing.T) {
	s := start(t, func(s *session) {
		s.beforeExchange = func(w http.ResponseWriter) bool {
			s.beforeExchange = nil
			w.WriteHeader(http.StatusBadGateway)
			return true
		}
	})
	_, body := s.register()
	if text := <-s.printed + body; !strings.Contains(text, "502") || strings.Contains(text, oneTimeCode) {
		t.Errorf("said %s", text)
	}
	s.succeed()
}

func TestKeySurvivesWhatHappensDuringTheExchange(t *testing.T) {
	for name, mishap := range map[string]func(*session){
		"interrupt":      func(s *session) { s.cancel() },
		"folder removed": func(s *session) { _ = os.RemoveAll(s.options.Dir) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", t.TempDir())
			s := start(t, func(*session) {})
			s.mu.Lock()
			s.beforeExchange = func(http.ResponseWriter) bool { mishap(s); return false }
			s.mu.Unlock()
			s.succeed()
			s.expectKey()
		})
	}
}

func TestNoFileIsOverwritten(t *testing.T) {
	s := start(t, func(*session) {})
	other := filepath.Join(s.options.Dir, keyFile)
	if err := os.WriteFile(other, []byte("another key"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.succeed()
	s.expectKey()
	if err := Run(t.Context(), s.options, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), other+" exists") {
		t.Errorf("a second setup ended with %v", err)
	}
	if got := string(must(os.ReadFile(other))); got != "another key" {
		t.Errorf("the other key became %q", got)
	}
}

func TestInterruptLeavesNoFile(t *testing.T) {
	s := start(t, func(*session) {})
	s.cancel()
	if err, files := <-s.ended, must(os.ReadDir(s.options.Dir)); err == nil || len(files) > 0 {
		t.Errorf("ended with %v, and left %v", err, files)
	}
}

func TestAPIOfEachKindOfHost(t *testing.T) {
	for web, want := range map[string]string{
		"https://github.com":              "https://api.github.com/",
		"https://api.github.com/":         "https://api.github.com/",
		"Acme.ghe.com":                    "https://api.acme.ghe.com/",
		"https://git.example.com:8443/":   "https://git.example.com:8443/api/v3/",
		"https://git.example.com/api/v3/": "https://git.example.com/api/v3/",
	} {
		p := must(newPlan(Options{PublicURL: "gate.example.com/webhook", GitHubURL: web}))
		if p.api.String() != want || p.PublicURL != "https://gate.example.com" {
			t.Errorf("%s gives %s and %s", web, p.api, p.PublicURL)
		}
	}
}

func TestMistakesNameTheirFlag(t *testing.T) {
	for flag, edit := range map[string]func(*Options){
		"--url":    func(o *Options) { o.PublicURL = "" },
		"--github": func(o *Options) { o.GitHubURL += "/acme" },
		"--org":    func(o *Options) { o.Organization = "acme/orders" },
		"--name":   func(o *Options) { o.Name = strings.Repeat("n", 35) },
		"--listen": func(o *Options) { o.Listen = ":0" },
		"--dir":    func(o *Options) { o.Dir = filepath.Join(os.DevNull, "below") },
	} {
		options := Options{PublicURL: "gate.example.com", GitHubURL: "git.example.com", Dir: t.TempDir(), Listen: "127.0.0.1:0"}
		edit(&options)
		if err := Run(t.Context(), options, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("a bad %s ended with %v", flag, err)
		}
	}
}
