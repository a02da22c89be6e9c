package filejournal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/pipeline"
)

func TestRecordsComeBackByteForByte(t *testing.T) {
	journal, err := Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	want := []pipeline.Record{
		{Seq: 0, Entry: []byte(`{"b": "<é>",  "a":1.0}`), Hash: []byte{1, 2}},
		{Seq: 1, Entry: []byte(`{}`), Hash: []byte{3}},
	}
	for _, record := range want {
		if err := journal.Append(t.Context(), record); err != nil {
			t.Fatal(err)
		}
	}
	got, err := journal.Records(t.Context())
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}

func TestCutOffEntryIsNamed(t *testing.T) {
	journal := Journal{Path: filepath.Join(t.TempDir(), "journal.jsonl")}
	if err := os.WriteFile(journal.Path, []byte(`{"seq":0,"hash":"01","entry":{}}`+"\n"+`{"seq":1,"ha`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := journal.Records(t.Context()); err == nil || !strings.Contains(err.Error(), "journal.jsonl:2") {
		t.Errorf("error = %v, want one that names line 2", err)
	}
}

func TestUnusableDataFolderNamesTheRemedy(t *testing.T) {
	if _, err := Create(os.DevNull); err == nil || !strings.Contains(err.Error(), "LOADGATE_DATA_DIR") {
		t.Errorf("error = %v, want one that names LOADGATE_DATA_DIR", err)
	}
}
