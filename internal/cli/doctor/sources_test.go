package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/splunk/splunktest"
	"github.com/loadgate/loadgate/internal/repo/config"
)

func TestEachSourceIsAskedUnlessNothingMayBeSent(t *testing.T) {
	splunk := new(splunktest.Server).Start(t)
	splunk.Add(splunktest.Events(sourcetest.Requests(time.Now().Add(-time.Minute))...)...)
	file := filepath.Join(t.TempDir(), "sources.yml")
	if err := os.WriteFile(file, fmt.Appendf(nil, `sources:
  logs: &logs {kind: splunk, url: %q, token: %s, indexes: web}
  other: *logs
  limited: *logs`, splunk.URL, splunktest.Token), 0o600); err != nil {
		t.Fatal(err)
	}
	sources, err := telemetry.FromEnv(func(string) (string, bool) { return file, true })
	if err != nil {
		t.Fatal(err)
	}
	var cfg config.Config
	cfg.Telemetry.Sources = map[string]config.SourceUse{"gone": {}, "other": {Service: "basket"}, "limited": {Index: "audit"}}
	const gone = "warn telemetry.sources names gone, which is not in the file that LOADGATE_SOURCES_FILE names"
	for try, want := range map[bool][]string{
		false: {gone, "ok their file is valid; none was asked"},
		true: {
			gone, `ok logs answers, and calls the service "orders-svc"`,
			"warn other answers, but has nothing recent on this service: it knows no service by this one's name; set `telemetry.service` to what it is called there",
			"warn limited cannot be read: its operator does not allow the index `audit`",
		},
	} {
		var got []string
		c := Checkup{Try: try, OnFinding: func(f Finding) { got = append(got, string(f.Status)+" "+f.Message) }}
		c.Options.Integrations.Telemetry = sources
		c.checkSources(t.Context(), cfg, "/src/orders")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}
