package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// blobReader reads any number of objects through one git process.
type blobReader struct {
	mu       sync.Mutex
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
	closed   bool
	// cancelled returns the error of the reader's context.
	cancelled func() error
}

// newBlobReader lives until close, and refuses to read once ctx has ended. If loadgate dies, git ends
// with its input.
func (r *Repo) newBlobReader(ctx context.Context) (*blobReader, error) {
	cmd := command(context.WithoutCancel(ctx), r.gitDir, r.environ(), "cat-file", "--batch")
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, explain(ctx, err, "")
	}
	return &blobReader{cmd: cmd, requests: requests, replies: bufio.NewReaderSize(replies, 64<<10), cancelled: ctx.Err}, nil
}

func (b *blobReader) read(id string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, fs.ErrClosed
	}
	if err := b.cancelled(); err != nil {
		return nil, err
	}
	if _, err := io.WriteString(b.requests, id+"\n"); err != nil {
		return nil, fmt.Errorf("ask git for object %s: %w", id, err)
	}
	header, err := b.replies.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("read object %s from git: %w", id, err)
	}
	size, err := strconv.Atoi(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:]))
	if err != nil {
		return nil, fmt.Errorf("the repository lacks object %s: `git fsck` may tell why", id)
	}
	data := make([]byte, size+1) // a newline follows
	if _, err := io.ReadFull(b.replies, data); err != nil {
		return nil, fmt.Errorf("read object %s from git: %w", id, err)
	}
	return data[:size], nil
}

func (b *blobReader) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	_ = b.requests.Close()
	return b.cmd.Wait()
}
