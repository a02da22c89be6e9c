package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// snapshot is a side's files and databases at one time.
type snapshot struct {
	copies   string
	files    savedFolders
	database inventory
}

// Snapshot stops the side, saves its data, and starts it again. Restart returns to that data from then
// on. A side that holds its seed's data in memory alone has nothing to save, and is seeded anew.
func (s *Side) Snapshot(ctx context.Context) error {
	return s.bringUp(ctx, func() error {
		if s.seeding.isAllTheData() {
			return s.startSeeded(ctx)
		}
		saved, err := s.save(ctx)
		if err != nil {
			return err
		}
		s.replaceSnapshot(saved)
		return s.resume(ctx, keepData)
	})
}

// Reset forgets the snapshot, and restarts the side on what the build and the seed give.
func (s *Side) Reset(ctx context.Context) error {
	return s.bringUp(ctx, func() error {
		s.replaceSnapshot(nil)
		return s.startSeeded(ctx)
	})
}

func (s *Side) replaceSnapshot(next *snapshot) {
	if s.snapshot != nil {
		_ = os.RemoveAll(s.snapshot.copies) // Close would remove it too
	}
	s.snapshot = next
}

// RestartProcess gives the side new processes on the data that it has now, and so clears its caches.
func (s *Side) RestartProcess(ctx context.Context) error {
	return s.bringUp(ctx, func() error {
		if s.seeding.isAllTheData() {
			return s.startSeeded(ctx)
		}
		return s.resume(ctx, keepData)
	})
}

func keepData(context.Context) error { return nil }

// resume starts the side on data that has been seeded before.
func (s *Side) resume(ctx context.Context, prepare func(context.Context) error) error {
	if s.seeding.volatile {
		return s.attempt(ctx, prepare, s.seeding.order)
	}
	return s.attempt(ctx, prepare, seedNever)
}

func (s *Side) save(ctx context.Context) (*snapshot, error) {
	copies, err := os.MkdirTemp(s.files.temp.Path, "snapshot")
	if err != nil {
		return nil, err
	}
	saved := snapshot{copies: copies}
	if saved.files, err = s.files.save(copies); err != nil {
		return nil, fmt.Errorf("save %s's files: %w", s.spec.Name, err)
	}
	if saved.database, err = s.database.save(ctx, filepath.Join(copies, "database")); err != nil {
		return nil, err
	}
	return &saved, nil
}

func (s *Side) restoreSnapshot(ctx context.Context) error {
	if err := s.files.restore(ctx, s.snapshot.files); err != nil {
		return fmt.Errorf("restore %s's files: %w", s.spec.Name, err)
	}
	return s.database.restore(ctx, s.snapshot.database)
}
