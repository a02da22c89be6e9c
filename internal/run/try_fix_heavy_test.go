//go:build heavy

package run

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

func TestHeavyPatchesThatAreNeverOffered(t *testing.T) {
	// One measured run serves every case, since each goes on from the state before try_fix.
	options := failingChange(t, "")
	options.Fix = true
	options.Integrations.Models = proposing(t, "").Models()
	state := walkUntil(t, options, pipeline.TryFix)

	for want, answer := range map[string]string{
		"it changes `.loadgate.yml`, which a fix may not": edit("mode", "fails", "mended") + edit(config.FileName, "service:", "gate: false\nservice:"),
		"a script that seeds, tests":                      edit("check.sh", "grep -vq untested mode", "true"),
		"does not apply to `mode`":                        edit("mode", "absent", "mended"),
		"`GET /orders` answers 204":                       edit("mode", "fails", "answers nothing"),
		"`GET /orders` no longer returns `$[]`":           edit("mode", "fails", "answers an empty list"),
		"do not pass with the patch":                      edit("mode", "fails", "untested"),
		"was measured and does not help":                  "FILE: notes.cfg\n<<<<<<< SEARCH\n=======\npool = 9\n>>>>>>> REPLACE\n",
	} {
		options.Integrations.Models = proposing(t, answer).Models()
		driver := NewDriver(options)
		_, after, err := driver.Perform(t.Context(), pipeline.TryFix, options.inputs(pipeline.TryFix), state)
		driver.Close()
		if err != nil {
			t.Fatal(err)
		}
		tried := state
		tried.Facts = after
		view, err := Inspect(tried)
		if fix := view.Report.Fix; err != nil || fix.Patch != "" || !strings.Contains(fix.Refusal, want) || view.Report.Verdict != report.Regression {
			t.Errorf("want %q, got %+v, %v", want, fix, err)
		}
	}
}

// The fixture serves its spec, and every endpoint of a service that head added is new.
func TestHeavyFixOfACrashInTheSandbox(t *testing.T) {
	box, err := sandbox.Open(t.Context(), sandbox.Options{Lookup: os.LookupEnv})
	if err != nil {
		t.Fatal(err)
	}
	cfg := coarse + fmt.Sprintf("services:\n  shop: {dir: shop, postgres: true, test: 'test -n \"$DATABASE_URL\"', %s}\n", fixtureService(t))
	head := files{config.FileName: cfg, "shop/app.rb": "2", "shop/mode": "dies at once"}
	for name, base := range map[string]files{
		"a known service": {config.FileName: cfg, "shop/app.rb": "1", "shop/mode": "sound"},
		"a new service":   {"README.md": "words"},
	} {
		t.Run(name, func(t *testing.T) {
			options := committed(t, base, head)
			options.Sandbox, options.Fix = box, true
			options.Integrations.Models = proposing(t, edit("shop/mode", "dies at once", "mended")).Models()
			expectMended(t, options)
		})
	}
}
