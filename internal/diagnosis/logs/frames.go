package logs

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const mostFrames, longestTrace = 80, 24 << 10

// Frame is a place in a stack trace. File is as the runtime gave it; for Java, it starts with the
// package's folders.
type Frame struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

var (
	pythonFrame = regexp.MustCompile(`File "([^"]+)", line (\d+)`)
	javaFrame   = regexp.MustCompile(`at (?:\S+/)?((?:[\w$]+\.)*)[\w$]+\.[\w$<>]+\(([\w$]+\.(?:java|kt|scala|groovy)):(\d+)\)`)
	// placeFrame is a frame of Go or Node, or the caller that a logger adds.
	placeFrame = regexp.MustCompile(`(?:file://)?([\w@./+-]+\.(?:go|[cm]?[jt]sx?|py|rb|rs|php)):(\d+)`)
	goFunction = regexp.MustCompile(`^(goroutine \d+ .*|created by .*|[\w./*()\[\]{}, -]+\(.*\)|\[signal .*)$`)
	unescaper  = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`)
)

// framesIn lists the frames of a trace, the innermost first.
func framesIn(trace string) []Frame {
	var frames []Frame
	add := func(file, line string) {
		if number, err := strconv.Atoi(line); err == nil {
			frames = append(frames, Frame{file, number})
		}
	}
	for _, match := range slices.Backward(pythonFrame.FindAllStringSubmatch(trace, -1)) {
		add(match[1], match[2])
	}
	for _, match := range javaFrame.FindAllStringSubmatch(trace, mostFrames) {
		add(strings.ReplaceAll(match[1], ".", "/")+match[2], match[3])
	}
	for _, match := range placeFrame.FindAllStringSubmatch(trace, mostFrames) {
		add(match[1], match[2])
	}
	return frames[:min(len(frames), mostFrames)]
}

// traceAround reads the stack trace that belongs to a line: Python prints it before the error, and
// the others after.
func traceAround(line, before, after []byte) []Frame {
	if indented(line) {
		return nil
	}
	if _, previous := cutLastLine(before); indented(previous) {
		if trace := tracebackEnding(before); trace != nil {
			return framesIn(string(trace))
		}
	}
	if next := bytes.TrimLeft(after, "\r\n"); indented(next) || startsTrace(next) {
		return framesIn(string(traceStarting(after)))
	}
	return nil
}

func indented(line []byte) bool { return len(line) > 0 && (line[0] == ' ' || line[0] == '\t') }

func startsTrace(text []byte) bool {
	return bytes.HasPrefix(text, []byte("goroutine ")) || bytes.HasPrefix(text, []byte("[signal ")) || bytes.HasPrefix(text, []byte("Traceback ("))
}

func cutLastLine(text []byte) (rest, line []byte) {
	text = bytes.TrimSuffix(text, []byte("\n"))
	at := bytes.LastIndexByte(text, '\n') + 1
	return text[:at], text[at:]
}

// tracebackEnding is the Python traceback with which the text ends, or nil.
func tracebackEnding(text []byte) []byte {
	text = text[max(0, len(text)-longestTrace):]
	rest, line := cutLastLine(text)
	for indented(line) {
		rest, line = cutLastLine(rest)
	}
	if !bytes.HasPrefix(line, []byte("Traceback (")) {
		return nil
	}
	return text[len(rest):]
}

// traceStarting is the trace with which the text starts. Of Go's, it is the first goroutine.
func traceStarting(text []byte) []byte {
	end, frames := 0, false
	for line := range bytes.Lines(text[:min(len(text), longestTrace)]) {
		bare := bytes.TrimRight(line, "\r\n")
		if len(bare) == 0 && frames || len(bare) > 0 && !indented(bare) && !startsTrace(bare) && !goFunction.Match(bare) {
			break
		}
		frames = frames || indented(bare)
		end += len(line)
	}
	return text[:end]
}

// allFrames are the frames around the template's example, or else those within it.
func (t *template) allFrames() []Frame {
	if t.frames != nil {
		return t.frames
	}
	return framesIn(unescaper.Replace(t.example))
}
