package app

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/state"
)

func TestResumedRunGetsOnlyWhatTheServerWouldGrant(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "grants.yml")
	if err := os.WriteFile(file, []byte("repositories: {acme/shop: {secrets: {KEY: granted}}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		fork          bool
		sandbox, want string
	}{{false, "off", "granted"}, {true, "", ""}} {
		environ := []string{"TZ=UTC", "KEY=the user's", "LOADGATE_GRANTS_FILE=" + file, "LOADGATE_SANDBOX=" + c.sandbox}
		local := run.Options{DataDir: t.TempDir(), Environ: environ, Secret: lookupIn(environ)}
		o, err := Confine(t.Context(), environ, local.Resuming(state.Served{Repository: "acme/shop", Fork: c.fork}))
		if err != nil {
			t.Fatal(err)
		}
		key, _ := o.Secret("KEY")
		if key != c.want || !slices.Equal(o.Environ, environ[:1]) || o.AllowTarget("example.com") || (o.Sandbox == nil) != (c.sandbox == "off") {
			t.Errorf("%+v got the secret %q and %+v", c, key, o)
		}
	}
}
