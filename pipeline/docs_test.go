package pipeline

import (
	"os"
	"strings"
	"testing"
)

func TestDocsDrawTheEdgeTable(t *testing.T) {
	page, err := os.ReadFile("../docs/internals.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), "```mermaid\n"+Mermaid()+"```") {
		t.Errorf("docs/internals.md does not hold what `loadgate graph` prints:\n%s", Mermaid())
	}
}
