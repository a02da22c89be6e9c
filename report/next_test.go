package report

import (
	"strings"
	"testing"
)

func TestAThingToMonitorIsNotGivenAsTheNextStep(t *testing.T) {
	t.Parallel()
	r := Report{
		Verdict:   Regression,
		Endpoints: []Endpoint{{Method: "GET", Path: "/board", Verdict: Regression, Class: Latency, Curl: "curl localhost/board"}},
		Diagnosis: &Diagnosis{Monitor: []string{"CPU a request."}},
	}
	if text := r.Text(); !strings.Contains(text, "Next: Repeat the request") || !strings.Contains(text, "Monitor: CPU a request.") {
		t.Error(text)
	}
}
