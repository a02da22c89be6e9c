package service

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/text/redact"
)

func newLog(t *testing.T, limit int64, text string) *logFile {
	log, err := openLog(filepath.Join(t.TempDir(), "log"), redact.New("open-sesame"), limit)
	must(t, err)
	t.Cleanup(log.close)
	_, err = log.file.WriteString(text)
	must(t, err)
	return log
}

func TestAnOvergrownLogKeepsItsEnd(t *testing.T) {
	log := newLog(t, 6400, strings.Repeat("an old line\n", 1000)+"the newest\n")
	log.trim()
	_, err := log.file.WriteString("and the next\n")
	must(t, err)
	if size, tail := fileSize(log.path), log.tail(); size > 200 || !strings.HasPrefix(tail, "an old line\n") || !strings.HasSuffix(tail, "the newest\nand the next") {
		t.Errorf("%d bytes, ending in %q", size, tail)
	}
}

func TestTheTailSaysThatItIsCut(t *testing.T) {
	line := strings.Repeat("x", 60) + "\n"
	for total, want := range map[int]string{tailLines: line, 586: "[The last 40 of 586 lines]\n", 5000: "[The last 40 of 5,000 lines]\n"} {
		if got := newLog(t, maxLogBytes, strings.Repeat(line, total)).tail(); !strings.HasPrefix(got, want) {
			t.Errorf("%d lines give %.50q", total, got)
		}
	}
}

func TestTheTailIsPlainText(t *testing.T) {
	got := newLog(t, maxLogBytes, "10%\r\x1b[31mopen-\x1b[0msesame\x00 \xff\r\n").tail()
	if want := "10%\n" + redact.Mask + " \uFFFD"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got = newLog(t, maxLogBytes, "open-sesame"+strings.Repeat(" ", tailBytes-len("sesame"))).tail()
	if len(got) > tailBytes || strings.Contains(got, "sesame") {
		t.Errorf("a cut left %.20q in %d bytes", got, len(got))
	}
}
