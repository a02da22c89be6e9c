package service

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	maxLogBytes  = 256 << 20
	trimInterval = 200 * time.Millisecond
	tailLines    = 40
	tailBytes    = 4000
)

// logFile is written by programs directly, so logging costs a service what it would in production
// and costs loadgate nothing.
type logFile struct {
	path     string
	file     *os.File
	redactor *redact.Redactor
	limit    int64
	stop     context.CancelFunc

	mu    sync.Mutex
	start int64 // where the latest command's output begins
	// trimmed is true once the beginning of that output has been deleted.
	trimmed bool
}

func openLog(path string, redactor *redact.Redactor, limit int64) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open a log: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	log := &logFile{path: path, file: file, redactor: redactor, limit: limit, stop: stop}
	log.mark()
	go func() {
		for ticks := time.Tick(trimInterval); ; {
			select {
			case <-ticks:
				log.trim()
			case <-ctx.Done():
				return
			}
		}
	}()
	return log, nil
}

// mark keeps all that has been written so far out of tail.
func (l *logFile) mark() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.start, l.trimmed = fileSize(l.path), false
}

// trim cuts an overgrown log down to its end. Writers append, so they follow the cut.
func (l *logFile) trim() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fileSize(l.path) <= l.limit {
		return
	}
	end := readEnd(l.path, l.start, l.limit/64)
	if l.file.Truncate(0) == nil {
		l.start, l.trimmed = 0, true
		_, _ = l.file.WriteString(end)
	}
}

var terminalEscapes = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]`)

// tail says in its first line how much it leaves out. It redacts far more than it returns, so that no
// cut can leave half of a secret unrecognised.
func (l *logFile) tail() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	text := readEnd(l.path, l.start, 16*tailBytes)
	total, trimmed := countLines(l.path, l.start), l.trimmed
	l.mu.Unlock()
	text = l.redactor.String(terminalEscapes.ReplaceAllString(text, ""))
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	whole := strings.Join(lines, "\n")
	text = strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
	if len(text) > tailBytes {
		text = fromNextLine(text[len(text)-tailBytes:])
	}
	if shown := strings.Count(text, "\n") + 1; strings.Contains(whole[:len(whole)-len(text)], "\n") {
		of := format.Thousands(max(total, len(lines)))
		if trimmed {
			of = "more than " + of
		}
		text = fmt.Sprintf("[The last %d of %s lines]\n%s", shown, of, text)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// countLines counts those that end after start.
func countLines(path string, start int64) (lines int) {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	// A program that is still writing must not keep this going.
	written := io.NewSectionReader(file, start, max(fileSize(path)-start, 0))
	for buffer := make([]byte, 64<<10); err == nil; {
		var read int
		read, err = written.Read(buffer)
		lines += bytes.Count(buffer[:read], []byte("\n"))
	}
	return lines
}

func (l *logFile) close() {
	if l != nil {
		l.stop()
		l.trim()
		_ = l.file.Close()
	}
}

// readEnd returns at most limit bytes from the end of a file, and none before start.
func readEnd(path string, start, limit int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	size := fileSize(path)
	if start > size { // the program truncated its own output, as `>/dev/stdout` does
		start = 0
	}
	from := max(start, size-limit)
	data := make([]byte, size-from)
	count, _ := file.ReadAt(data, from)
	if from == start {
		return string(data[:count])
	}
	return fromNextLine(string(data[:count]))
}

// fromNextLine drops a line that has lost its beginning, unless it is the only one.
func fromNextLine(text string) string {
	if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
		return rest
	}
	return text
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
