package probe

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
)

const (
	// backlog is how much output may wait unread. The log is cut back when it grows large, so a
	// service that prints this much is read as the run goes on. Any other is read at the end.
	backlog = 16 << 20
	// Reading is exact until it has taken exactBytes. After that, each backlog is sampled.
	exactBytes, sampleBytes = 20 << 20, 256 << 10
	// failingBytes more are read exactly from rounds with failures, since a sample may miss a rare error.
	failingBytes = 16 << 20
	// chunkBytes is read at once, and is enough for a service's last words.
	chunkBytes = 256 << 10
)

// output notes which part of a side's log belongs to which round, and reads it later.
type output struct {
	// file is nil when the log could not be opened, and err then says why.
	file   *os.File
	err    error
	digest logs.Digest
	unread []piece
	// marked is how far the log has been given to pieces, and markedAt is zero before the load.
	marked            int64
	markedAt          time.Time
	read, readFailing int64
	sampled           bool
	random            *rand.Rand
	buffer            []byte
}

type piece struct {
	from, to int64
	logs.Origin
	failing bool
}

func openOutput(path string) *output {
	file, err := os.Open(path)
	return &output{file: file, err: err, random: rand.New(rand.NewPCG(1, 1))}
}

// mark gives what was printed since the last mark to the endpoint, and returns its size.
func (o *output) mark(endpoint string, failing bool) int64 {
	info, err := o.file.Stat()
	if err != nil {
		return 0
	}
	if info.Size() < o.marked {
		// The log was cut back to its end. That stands in for the pieces that were lost.
		o.unread, o.marked = nil, 0
	}
	latest := piece{o.marked, info.Size(), logs.Origin{Endpoint: endpoint, At: o.markedAt}, failing}
	o.marked, o.markedAt = latest.to, time.Now()
	if latest.to > latest.from {
		o.unread = append(o.unread, latest)
		if latest.to-o.unread[0].from > backlog {
			o.catchUp()
		}
	}
	return latest.to - latest.from
}

// catchUp reads the pieces, or the same share of each.
func (o *output) catchUp() {
	if len(o.unread) == 0 {
		return
	}
	total := o.marked - o.unread[0].from
	share := min(1, float64(max(exactBytes-o.read, sampleBytes))/float64(total))
	o.sampled = o.sampled || share < 1
	for _, p := range o.unread {
		if size := p.to - p.from; share < 1 && p.failing && o.readFailing+size <= failingBytes {
			o.readFailing += size
			o.readWhole(p)
		} else {
			o.readPiece(p, share)
		}
	}
	o.unread = nil
}

// readPiece reads that share of the piece, as one sample from each stretch of it.
func (o *output) readPiece(p piece, share float64) {
	const sample = 32 << 10
	if share > 0.5 || p.to-p.from <= 2*sample {
		o.readWhole(p)
		return
	}
	stretches := int64(math.Ceil(float64(p.to-p.from) * share / sample))
	stretch := max((p.to-p.from)/stretches, sample)
	p.Weight = float64(stretch) / sample
	for start := p.from; start+stretch <= p.to; start += stretch {
		// Output repeats itself, so samples at even steps could all miss the same line.
		at := start + o.random.Int64N(stretch-sample+1)
		o.digest.Add(wholeLines(o.chunk(at, at+sample), true), p.Origin)
	}
}

func (o *output) readWhole(p piece) {
	p.Weight = 1
	for at := p.from; at < p.to; {
		text := o.chunk(at, min(at+chunkBytes, p.to))
		if len(text) == 0 {
			return
		}
		if whole := wholeLines(text, false); at+int64(len(text)) < p.to && len(whole) > 0 {
			text = whole
		}
		o.digest.Add(text, p.Origin)
		at += int64(len(text))
	}
}

func (o *output) chunk(from, to int64) []byte {
	if o.buffer == nil {
		o.buffer = make([]byte, chunkBytes)
	}
	n, _ := o.file.ReadAt(o.buffer[:to-from], from)
	o.read += int64(n)
	return o.buffer[:n]
}

// wholeLines drops the lines that the ends of a sample have cut.
func wholeLines(text []byte, cutAtStart bool) []byte {
	if cutAtStart {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text[:bytes.LastIndexByte(text, '\n')+1]
}

// finish reads what is left, and the end of the log exactly, since a crash explains itself there.
func (o *output) finish() *logs.Digest {
	if o == nil || o.file == nil {
		return new(logs.Digest)
	}
	o.mark("", false)
	if o.catchUp(); o.sampled {
		from := max(0, o.marked-chunkBytes)
		o.digest.Revisit(wholeLines(o.chunk(from, o.marked), from > 0), o.markedAt)
	}
	return &o.digest
}

func (o *output) close() { _ = o.file.Close() }
