package openapi_test

import (
	"context"
	"errors"
	"io/fs"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// cancelling cancels a call when it opens a given file.
type cancelling struct {
	fs     fs.FS
	at     string
	cancel func()
}

func (c cancelling) Open(name string) (fs.File, error) {
	if name == c.at {
		c.cancel()
	}
	return c.fs.Open(name)
}

func TestReadingStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	for _, text := range []string{withBody("b.yaml"), `{"openapi": "3.0.3", "paths": {"/a": {"$ref": "b.yaml"}}}`} {
		for _, at := range []string{mainFile, "api/b.yaml"} {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := openapi.Read(ctx, cancelling{files{mainFile: text, "api/b.yaml": "type: string"}.fs(), at, cancel}, mainFile)
			if cancel(); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled at %s: got %v", at, err)
			}
		}
	}
}
