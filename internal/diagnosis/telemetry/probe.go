package telemetry

import (
	"context"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Probe is Preflight with no test: it asks each source whether it answers, and what it has lately
// called a service that may go by the names.
func (s Sources) Probe(ctx context.Context, cfg config.Telemetry, names ...string) []Status {
	now := time.Now()
	return s.Preflight(ctx, Test{Query: source.Query{Names: names, Start: now, End: now}, Config: cfg, Redactor: redact.New()})
}
