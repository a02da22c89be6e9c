package doctor

import (
	"context"
	"path/filepath"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// checkSources never fails, since a run goes on without a source.
func (c *Checkup) checkSources(ctx context.Context, cfg config.Config, root string) {
	sources := c.Options.Integrations.Telemetry
	if len(sources.Names()) == 0 {
		return
	}
	for _, name := range sources.Unknown(cfg.Telemetry) {
		c.report(Warning, "sources", "telemetry.sources names %s, which is not in the file that %s names", name, telemetry.FileVariable)
	}
	if !c.Try {
		c.report(OK, "sources", "their file is valid; none was asked")
		return
	}
	var names []string
	for _, s := range cfg.Services {
		names = append(names, cfg.Telemetry.Services[s.Name], s.Env["OTEL_SERVICE_NAME"], s.Name)
	}
	for _, status := range sources.Probe(ctx, cfg.Telemetry, append(names, filepath.Base(root))...) {
		switch identity := status.Identity; {
		case status.Down:
			c.report(Warning, "sources", "%s cannot be read: %s", status.Name, status.Problem)
		case identity == nil:
			c.report(Warning, "sources", "%s answers, but has nothing recent on this service: %s", status.Name, status.Problem)
		case identity.Field == "":
			c.report(OK, "sources", "%s answers", status.Name)
		default:
			c.report(OK, "sources", "%s answers, and calls the service %q", status.Name, identity.Service)
		}
	}
}
