package profile

import (
	"context"
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/host/hotspot"
)

// Subject is a side that is up.
type Subject struct {
	// PIDs are its processes.
	PIDs []int
	// ProfileDir is the folder that its hooks watch. It does not exist yet.
	ProfileDir string
	// Tree is its commit's files, which are checked out at Checkout. ServiceDir is relative to that.
	Tree                 fs.FS
	Checkout, ServiceDir string
}

// profiled is a side whose profilers are recording.
type profiled struct {
	folder    *os.Root
	profilers []profiler
	// requests and milliseconds add up what it has served meanwhile.
	requests     int
	milliseconds float64
}

// start sets the profilers going. They stop by themselves when ctx ends or close is called.
func (p *profiled) start(ctx context.Context, subject Subject, m mode) (err error) {
	if p.folder, err = makeFolder(subject.ProfileDir); err != nil {
		return err
	}
	for _, each := range hotspot.Among(ctx, subject.PIDs) {
		p.profilers = append(p.profilers, &jvm{JVM: each, folder: p.folder, folderPath: subject.ProfileDir})
	}
	if len(p.profilers) == 0 {
		p.profilers = []profiler{&hooked{folder: p.folder}}
	}
	var starting errgroup.Group
	for _, each := range p.profilers {
		starting.Go(func() error { return each.start(ctx, m) })
	}
	return starting.Wait()
}

func (p *profiled) stop(ctx context.Context) ([]recording, error) {
	var recordings []recording
	for _, each := range p.profilers {
		more, err := each.stop(ctx)
		if err != nil {
			return nil, err
		}
		recordings = append(recordings, more...)
	}
	return recordings, nil
}

func (p *profiled) close() {
	if p.folder != nil {
		_ = p.folder.Remove("order")
		p.folder.Close()
	}
}
