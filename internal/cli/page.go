package cli

import (
	"context"
	"io"
	"path/filepath"

	"github.com/loadgate/loadgate/internal/app/web"
	"github.com/loadgate/loadgate/internal/run/filejournal"
)

// printPage names only the repository's folder, since the file is meant to be passed on.
func printPage(ctx context.Context, out io.Writer, journal filejournal.Journal, repo string) error {
	records, err := journal.Records(ctx)
	if err != nil {
		return err
	}
	return web.WriteRun(out, journal.ID(), filepath.Base(repo), records)
}
