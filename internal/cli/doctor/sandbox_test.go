//go:build linux

package doctor

import (
	"strings"
	"testing"
)

func TestAMissingSandboxOnlyWarns(t *testing.T) {
	var last Finding
	c := Checkup{OnFinding: func(f Finding) { last = f }}
	if c.checkSandbox(t.Context()); last.Status != OK {
		t.Errorf("with bubblewrap: %+v", last)
	}
	t.Setenv("PATH", t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	if c.checkSandbox(t.Context()); last.Status != Warning || c.failed || !strings.Contains(last.Detail, "apt-get install bubblewrap") {
		t.Errorf("without it: %+v", last)
	}
}
