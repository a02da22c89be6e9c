//go:build heavy

package app

import (
	"testing"

	"github.com/loadgate/loadgate/internal/app/apptest"
	"github.com/loadgate/loadgate/internal/app/githubtest"
)

// TestHeavyRegressionThenItsFix uses real git, builds and k6.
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
}
