package prometheus

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// The test runs from second 1000 to just before 1004. The shared suite runs against a real server, in package telemetry.
func TestCountersAreSubtractedAcrossTheWindow(t *testing.T) {
	const labels = `{"__name__":"http_request_duration_seconds_count","status":"5xx","instance":"pr-7.example.com:9090"}`
	for name, c := range map[string]struct {
		opening, samples string
		want             int
		gap              string
		late             bool
	}{
		"steady":     {"100", `[1002,"110"],[1004,"130"],[1006,"999"]`, 30, "", false},
		"new series": {"", `[1002,"10"],[1004,"30"]`, 30, "", false},
		"restarted":  {"100", `[1001,"110"],[1002,"5"],[1004,"20"]`, 30, "", false},
		"late":       {"100", `[1002,"110"]`, 10, "not scraped the service since", true},
		"coarse":     {"100", `[1050,"130"]`, 30, "too coarsely", false},
		"one sample": {"", `[1005,"30"]`, 30, "too coarse to trust", false},
		"no number":  {"", `[1002,"NaN"],[1004,"+Inf"]`, 0, "", false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			result := fmt.Sprintf(`{"metric":%s,"values":[%s]}`, labels, c.samples)
			if !strings.HasSuffix(r.FormValue("query"), "ms]") {
				result = map[bool]string{true: fmt.Sprintf(`{"metric":%s,"value":[1000,%q]}`, labels, c.opening)}[c.opening != ""]
			}
			fmt.Fprintf(w, `{"status":"success","data":{"result":[%s]}}`, result)
		}))
		s := New(config.Source{Name: "prometheus", URL: server.URL}, nil)
		reading, err := s.Read(t.Context(), sourcetest.NewQuery(time.Unix(1000, 0)))
		server.Close()
		if err != nil {
			t.Fatal(err)
		}
		gaps := strings.Join(reading.Gaps, "; ")
		if got := reading.Traffic.Of(source.Head).Total; got != (source.Tally{Requests: c.want, ServerErrors: c.want}) || reading.Late != c.late || !strings.Contains(gaps, c.gap) || c.gap == "" && gaps != "" {
			t.Errorf("%s: got %+v, late = %t, %q", name, got, reading.Late, gaps)
		}
	}
}
