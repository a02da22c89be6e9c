package profile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// noticeTime is twice the time between a hook's looks for the order.
	noticeTime     = 200 * time.Millisecond
	maxAnswerBytes = 64 << 20
)

var errNoHook = errors.New("no profiler answered: the service is not Go, Python, Node or Java, or it was built or started without the GOFLAGS, PYTHONPATH or NODE_OPTIONS that it was given")

// hooked drives the profilers that package hooks has put into a side's Go, Python and Node processes.
// They record while the file "order" is in their folder. Each process makes PID.part when it sees the
// order, PID.on once it records, and renames the first to PID.json when its answer is in it.
type hooked struct {
	folder *os.Root
	// on lists the files of those that recorded from the start. A later one may be a program that a request
	// runs, which ends without an answer.
	on []string
}

// makeFolder makes the folder that a side's profilers write to. The service can write there too, so all
// access goes through the root, which no link leads out of.
func makeFolder(path string) (*os.Root, error) {
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	if err := parent.Mkdir(filepath.Base(path), 0o700); err != nil {
		return nil, err
	}
	return parent.OpenRoot(filepath.Base(path))
}

func (h *hooked) start(ctx context.Context, m mode) error {
	draft, err := h.folder.OpenFile("draft", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.WriteString(string(m))
	if err := errors.Join(err, draft.Close(), h.folder.Rename("draft", "order")); err != nil {
		return err
	}
	ordered, patience := time.Now(), patienceOf(ctx)
	return until(ctx, func() (bool, error) {
		waited := time.Since(ordered)
		h.on = h.named(".on")
		noticed := len(h.named(".part")) + len(h.named(".json"))
		if noticed == 0 && waited > patience {
			return false, errNoHook
		}
		return waited > noticeTime && noticed > 0 && len(h.on) >= noticed, nil
	})
}

func (h *hooked) stop(ctx context.Context) ([]recording, error) {
	if err := h.folder.Remove("order"); err != nil {
		return nil, err
	}
	// A profile that lacks one worker's share would understate its side's costs.
	for _, name := range h.on {
		answered := func() (bool, error) {
			_, err := h.folder.Lstat(strings.TrimSuffix(name, ".on") + ".json")
			return err == nil, nil
		}
		if err := until(ctx, answered); err != nil {
			return nil, err
		}
	}
	var recordings []recording
	room := int64(maxAnswerBytes)
	for _, name := range h.named(".json") {
		encoded, err := readFile(h.folder, name, room)
		if err != nil {
			return nil, err
		}
		room -= int64(len(encoded))
		found, err := readAnswer(encoded)
		if err != nil {
			return nil, err
		}
		recordings = append(recordings, found)
	}
	return recordings, nil
}

func (h *hooked) named(suffix string) []string {
	names, _ := fs.Glob(h.folder.FS(), "*"+suffix)
	return names
}

func readAnswer(encoded []byte) (recording, error) {
	var answer struct {
		recording
		goProfiles
		Error string `json:"error"`
	}
	if err := json.Unmarshal(encoded, &answer); err != nil {
		return recording{}, fmt.Errorf("its answer cannot be read: %w", err)
	}
	if answer.Error != "" {
		reason, _, _ := strings.Cut(answer.Error, "\n")
		return recording{}, errors.New(reason)
	}
	more, err := answer.samples()
	answer.Samples = append(answer.Samples, more...)
	return answer.recording, err
}

// readFile reads a file that a service wrote, which may be a pipe or endless.
func readFile(folder *os.Root, name string, most int64) ([]byte, error) {
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > most {
		return nil, fmt.Errorf("its answer is not a file of at most %d MB", maxAnswerBytes>>20)
	}
	return io.ReadAll(io.LimitReader(file, most))
}

// patienceOf is how long a process may take to react before it is taken to have no profiler.
func patienceOf(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return min(time.Until(deadline)/4, 5*time.Second)
}

// until asks until the answer is yes or an error, or ctx ends.
func until(ctx context.Context, done func() (bool, error)) error {
	for {
		if yes, err := done(); yes || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}
