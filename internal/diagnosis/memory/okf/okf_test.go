package okf

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestParseReadsAFileHoweverItWasSaved(t *testing.T) {
	const clean = "---\ntype: Runbook\nodd: {deep: [1, {a: b}]}\nTags: [&x db, 0.20, *x, null, [nested]]\ngenerated: {at: 2025-01-02}\n---\n# Title\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, text := range []string{clean, crlf, "\ufeff" + crlf, wide, "\n" + strings.ReplaceAll(clean, "---", "--- ")} {
		d, err := Parse([]byte(text))
		if err != nil || d.Body != "\n# Title\n" || !slices.Equal(d.Values("tags"), []string{"db", "0.20", "db"}) ||
			d.Value("generated", "at") != "2025-01-02" || d.Value("odd")+d.Value("type", "deeper")+d.Value("missing") != "" {
			t.Errorf("%q: %+v, %v, %v", text, d, d.Values("tags"), err)
		}
	}
}

func TestParseSaysWhatIsBroken(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "",
		"# Plain\n\n---\n":          "",
		"---\n---\nEmpty":           "",
		"---\n# a comment\n---":     "",
		"---\ntype: x\n":            "no closing",
		"---\ntags: [a\n---\n":      "not YAML",
		"---\n- a list\n---\n":      "key: value",
		"PNG image\x00\x01\x02\x00": "save it as UTF-8",
	} {
		if _, err := Parse([]byte(text)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestWriteTouchesOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	export := func(dir string, ids ...string) error {
		var concepts []Concept
		for _, id := range ids {
			concepts = append(concepts, Concept{ID: id, Type: "Lesson", Title: id})
		}
		bundle, err := NewBundle("Memory", concepts)
		if err != nil {
			t.Fatal(err)
		}
		return bundle.Write(dir)
	}
	if err := export(dir, "lessons/a", "lessons/b", "services/c"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "lessons", "mine.md"), []byte("By hand"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := export(dir, "lessons/b"); err != nil {
		t.Fatal(err)
	}
	if err := export(dir, "lessons/d", "lessons/mine"); err == nil || !strings.Contains(err.Error(), "mine.md is in the way") {
		t.Errorf("got %v", err)
	}
	left, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	if got := strings.ReplaceAll(strings.Join(left, " "), dir+"/", ""); got != "lessons/b.md lessons/index.md lessons/mine.md" {
		t.Errorf("left: %s", got)
	}
}
