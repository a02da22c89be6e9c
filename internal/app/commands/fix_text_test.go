package commands

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/report"
)

func TestAPatchWithCarriageReturnsAppliesFromTheComment(t *testing.T) {
	reply := byHand("A fork.", "1234567", report.Fix{Patch: "--- a/pool.ini\n+++ b/pool.ini\n@@ -1 +1 @@\n-size = 1\r\n+size = 9 ; \u202e\r\n"})
	if strings.ContainsAny(reply, "\r\u202e") || !strings.Contains(reply, "-size = 1\n+size = 9") {
		t.Errorf("reply: %q", reply)
	}
	file := filepath.Join(t.TempDir(), "pool.ini")
	if err := os.WriteFile(file, []byte("size = 1\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(strings.TrimSuffix(reply, "```\n"), "```sh\n")
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir = filepath.Dir(file)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CEILING_DIRECTORIES=" + filepath.Dir(cmd.Dir)}
	output, err := cmd.CombinedOutput()
	if content, _ := os.ReadFile(file); err != nil || string(content) != "size = 9 ; \u202e\r\n" {
		t.Errorf("%q, %v: %s", content, err, output)
	}
}

func TestAReplyFitsInAComment(t *testing.T) {
	long := strings.Repeat("|", 5000)
	endpoints := make([]report.FixedEndpoint, 500)
	for i := range endpoints {
		endpoints[i] = report.FixedEndpoint{Path: long, Finding: long}
	}
	for _, size := range []int{mostPatchBytes / 2, mostPatchBytes} {
		if reply := byHand("A fork.", "1234567", report.Fix{Patch: strings.Repeat("+\r\n", size*2/3), Endpoints: endpoints}); len(reply) > 65_000 {
			t.Errorf("%d bytes", len(reply))
		}
	}
}
