package traffic

import (
	"testing"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// A user's function runs inside k6, so the output may hold anything.
func FuzzReadFindings(f *testing.F) {
	for _, result := range []string{
		`{"operations":[{"base":{"works":true},"head":{"status":500,"message":"it broke"}}],"tunings":[{"pick:body":1}]}`,
		`{"operations":[{"head":{"status":422,"setUp":"POST /x","fields":["body.a",""]}}],"tunings":[null],"base":{"stalling":[7,-1]}}`,
		`{"operations":[{"untried":"time","byHead":true}],"tunings":[null],"stalled":true}`,
		`{"operations":[{"base":{"status":401}}],"tunings":[null],"head":{"tokenStyle":-3,"created":["a 1"]}}`,
		`{"error":"TypeError"}`, `{"operations":[`, `null`, ``,
	} {
		f.Add([]byte("noise\n" + findingsMark + result + "\n"))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		plan, err := New(t.Context(), Input{Picks: []Pick{{Endpoint: endpoint.Endpoint{Method: "POST", Path: "/things"}}}})
		if err != nil {
			t.Fatal(err)
		}
		found, err := readFindings(output, plan, redact.New())
		if err != nil {
			return
		}
		validated := plan.clone()
		found.applyTo(validated)
		plan.Repair(newValidation(plan, validated, found.Operations))
		if op := plan.clone().Operations[0]; op.Problem != nil && (op.Sound || op.Problem.Remedy == "") {
			t.Errorf("got %+v with %+v", op, op.Problem)
		}
	})
}
