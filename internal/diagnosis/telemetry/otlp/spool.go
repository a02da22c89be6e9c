package otlp

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	// These bound the time that decoding adds to a run.
	segmentBytes = 512 << 10
	mostSegments = 16
)

// spool keeps batches on disk, in segments. When there are too many it drops every other one, so
// what is left is spread over the whole test, and is still in runs long enough to hold whole traces.
type spool struct {
	dir string
	// kept lists the segments' numbers, each a multiple of stride.
	kept   []int
	stride int
	// current is the segment being written, and filled its size. Its file is nil if it is not kept.
	current, filled int
	file            *os.File
	err             error
	closed          bool
}

func (s *spool) path(segment int) string { return filepath.Join(s.dir, strconv.Itoa(segment)) }

func (s *spool) add(b batch) {
	if s.filled >= segmentBytes {
		s.file.Close()
		s.current, s.filled, s.file = s.current+1, 0, nil
	}
	if s.filled == 0 && s.current%s.stride == 0 && s.err == nil && !s.closed {
		s.begin()
	}
	record := b.appendHeader(nil)
	if s.filled += len(record) + b.weight(); s.file != nil && s.err == nil {
		_, s.err = s.file.Write(append(record, b.body...))
	}
}

func (s *spool) begin() {
	if len(s.kept) == mostSegments {
		s.stride *= 2
		s.kept = slices.DeleteFunc(s.kept, func(segment int) bool {
			if segment%s.stride != 0 {
				os.Remove(s.path(segment))
			}
			return segment%s.stride != 0
		})
	}
	if s.file, s.err = os.Create(s.path(s.current)); s.err == nil {
		s.kept = append(s.kept, s.current)
	}
}

func (s *spool) close() {
	s.file.Close()
	s.file, s.closed = nil, true
}

// sampled reports whether any batch was dropped.
func (s *spool) sampled() bool { return s.stride > 1 }

// each visits the batches in order, saying of each whether some were dropped just before it.
func (s *spool) each(visit func(b batch, afterGap bool) bool) error {
	for _, segment := range s.kept {
		data, err := os.ReadFile(s.path(segment))
		if err != nil {
			return err
		}
		for afterGap := segment > 0 && s.sampled(); len(data) >= headerBytes; afterGap = false {
			size := min(int(binary.BigEndian.Uint32(data[2:])), len(data)-headerBytes)
			if !visit(batch{json: data[0] == 1, gzip: data[1] == 1, body: data[headerBytes:][:size]}, afterGap) {
				return s.err
			}
			data = data[headerBytes+size:]
		}
	}
	return s.err
}

const headerBytes = 6

func (b batch) appendHeader(to []byte) []byte {
	flag := map[bool]byte{true: 1}
	return binary.BigEndian.AppendUint32(append(to, flag[b.json], flag[b.gzip]), uint32(len(b.body)))
}

// weight is the size that there will be to decode, which gzip states in its last four bytes.
func (b batch) weight() int {
	if !b.gzip || len(b.body) < 4 {
		return len(b.body)
	}
	return max(len(b.body), int(min(binary.LittleEndian.Uint32(b.body[len(b.body)-4:]), maxBatch)))
}
