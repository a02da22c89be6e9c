//go:build heavy

package app

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/apptest"
	"github.com/loadgate/loadgate/internal/app/githubtest"
)

// TestHeavyRegressionThenItsFix uses real git, builds and k6. A last push breaks the build.
func TestHeavyRegressionThenItsFix(t *testing.T) {
	w := measured(t, quickExample(t))
	w.commit("topic", apptest.Lock())
	_, opened, err := w.Open(githubtest.Pull{Branch: "topic"})
	w.check(err)
	w.deliver(opened)
	w.expectConcluded([]string{"failure"})
	w.expectGolden("regression")
	w.expectReport("**Cause:**", "shipping.go")

	w.pushFiles(apptest.Fix())
	w.expectConcluded([]string{"failure", "success"})
	w.expectGolden("pass")

	w.pushFiles(map[string]string{"shipping.go": "package main\n\nfunc shippingPrice(string, int) int { return free }\n"})
	w.expectConcluded([]string{"failure", "success", "failure"})
	w.expectGolden("does-not-build")
	top, files, _ := strings.Cut(w.newestPage(), `<section id="files">`)
	expectParts(t, top, "<b>Next:</b> Mend this and push again")
	expectParts(t, files, "undefined: free")
	if stops := strings.Count(top, `<circle class="stopped"`); stops != 1 {
		t.Errorf("%d steps are shown as stopped, want 1", stops)
	}
}

func (w *world) pushFiles(files map[string]string) {
	w.t.Helper()
	w.commit("topic", files)
	pushed, err := w.Synchronize(1)
	w.check(err)
	w.deliver(pushed)
}
