package grants

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func load(t *testing.T, text string) (Grants, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "grants.yml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(file, func(name string) (string, bool) { return "from-env", name == "SHOP_KEY" })
}

const sample = "\ufeffenvironment: [EXTRA]\r\n" + `repositories:
  acme/*:
    secrets: {API_KEY: owner, PIN: 0070, RATIO: 1.10}
    targets: [staging.example.com]
  Acme/Shop:
    secrets: {API_KEY: "${SHOP_KEY}"}
    build: {NPM_TOKEN: npm}
    targets: ["*.preview.example.com", "[::1]:81"]
  acme/empty:
`

func TestGrantsGoToTheirRepositoryOnly(t *testing.T) {
	g, err := load(t, sample)
	if err != nil {
		t.Fatal(err)
	}
	shop := g.For("acme/shop", false)
	if want := map[string]Value{"API_KEY": "from-env", "PIN": "0070", "RATIO": "1.10"}; !maps.Equal(shop.Secrets, want) {
		t.Errorf("secrets = %v, want %v", shop.Secrets, want)
	}
	if _, ok := shop.Secret("NPM_TOKEN"); ok || !slices.Equal(shop.BuildEnviron(), []string{"NPM_TOKEN=npm"}) {
		t.Errorf("the build's credential is misplaced: %+v", shop)
	}
	if key, _ := g.For("acme/blog", false).Secret("API_KEY"); key != "owner" {
		t.Errorf("a sibling's API_KEY = %q", key)
	}
	for name, grant := range map[string]Grant{"a fork": g.For("acme/shop", true), "another owner": g.For("acme2/shop", false)} {
		if len(grant.Secrets)+len(grant.Build) != 0 {
			t.Errorf("%s gets %+v", name, grant)
		}
	}
	for host, want := range map[string]bool{
		"staging.example.com": true, "PR-1.preview.example.com.": true, "[::1]:81": true, "staging.example.com:8443": true,
		"[::1]:82": false, "[::1]": false,
		"preview.example.com": false, "a.b.preview.example.com": false, "staging.example.com.other.test": false, "": false,
	} {
		if shop.AllowsTarget(host) != want {
			t.Errorf("AllowsTarget(%q) = %v", host, !want)
		}
	}
	if (Grants{}).For("acme/shop", false).AllowsTarget("localhost") {
		t.Error("a host is allowed by default")
	}
}

func TestMistakesAreNamedWithoutSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"repositories:\n  a/b: {secret: {A: hunter2}}":           "field secret not found",
		"repositories:\n  a/b: {secrets: hunter2}":               "line 2",
		"repositories:\n  a/b: {secrets: {A: [hunter2]}}":        "in quotes",
		"repositories:\n  shop: {secrets: {A: hunter2}}":         "OWNER/NAME",
		"repositories:\n  a/b: {secrets: {A: \"${UNSET}\"}}":     "UNSET is not in the server's environment",
		"repositories:\n  a/b: {targets: [https://example.com]}": "no scheme",
		"repositories:\n  a/b: {secrets: {A: hunter2":            "grants.yml",
		"environment: [LOADGATE_GITHUB_WEBHOOK_SECRET]":          "server's own",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: error %v, want one with %q", text, err, want)
		}
	}
}

func TestEnvironIsAnAllowList(t *testing.T) {
	server := []string{"PATH=/bin", "LOADGATE_DATABASE_URL=x", "AWS_SECRET_ACCESS_KEY=x", "https_proxy=p", "GOOGLE_API_KEY=x", "EXTRA=1"}
	got := Grants{Environment: []string{"EXTRA"}}.Environ(server)
	if want := []string{"PATH=/bin", "https_proxy=p", "EXTRA=1"}; !slices.Equal(got, want) {
		t.Errorf("Environ = %v, want %v", got, want)
	}
}

func TestPasswordsInURLsNeedABuildGrant(t *testing.T) {
	g, err := load(t, "repositories:\n  acme/shop: {build: {}}\n  acme/blog: {secrets: {KEY: k}}")
	if err != nil {
		t.Fatal(err)
	}
	server := []string{"GOPROXY=https://ci:hunter2@one.test,https://ci:hunter2@two.test", "HTTPS_PROXY=ci:hunter2@proxy.test:3128"}
	bare := []string{"GOPROXY=https://one.test,https://two.test", "HTTPS_PROXY=proxy.test:3128"}
	for _, c := range []struct {
		repository string
		fork       bool
		want       []string
	}{{"acme/shop", false, server}, {"acme/shop", true, bare}, {"acme/blog", false, bare}, {"other/shop", false, bare}} {
		if got := g.For(c.repository, c.fork).Environ(server); !slices.Equal(got, c.want) {
			t.Errorf("%s, as a fork %t, gets %v", c.repository, c.fork, got)
		}
	}
}
