package elastic

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// The shared suite runs against a real server, in package telemetry.
func TestPartialResultsAreNoReading(t *testing.T) {
	for reply, want := range map[string]string{
		`{"timed_out":true,"hits":{}}`:       "shards failed or timed out",
		`{"_shards":{"failed":1},"hits":{}}`: "shards failed or timed out",
		`{"ok":true}`:                        "does not answer as Elasticsearch does",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/_field_caps") {
				fmt.Fprint(w, `{"fields":{"@timestamp":{"date":{"aggregatable":true}},"status":{"long":{"aggregatable":true}}}}`)
			} else {
				fmt.Fprint(w, reply)
			}
		}))
		q := sourcetest.NewQuery(time.Unix(1000, 0))
		q.Index = "logs"
		if _, err := New(config.Source{URL: server.URL}, nil).Read(t.Context(), q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", reply, err)
		}
		server.Close()
	}
}
