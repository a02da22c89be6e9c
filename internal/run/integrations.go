package run

import (
	"errors"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run/export"
)

// Integrations are what the operator has set up beside loadgate. The zero value has none.
type Integrations struct {
	Models    llm.Models
	Telemetry telemetry.Sources
	Export    export.Targets
}

// ReadIntegrations reads them from the environment, and names every mistake at once.
func ReadIntegrations(lookup func(string) (string, bool)) (Integrations, error) {
	models, modelsErr := llm.FromEnv(lookup)
	sources, sourcesErr := telemetry.FromEnv(lookup)
	targets, targetsErr := export.FromEnv(lookup)
	return Integrations{Models: models, Telemetry: sources, Export: targets}, errors.Join(modelsErr, sourcesErr, targetsErr)
}
