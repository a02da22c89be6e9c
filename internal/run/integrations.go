package run

import (
	"errors"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/run/export"
)

// Integrations are what the operator has set up beside loadgate. The zero value has none.
type Integrations struct {
	Models    llm.Models
	Telemetry telemetry.Sources
	Export    export.Targets
	// ForgetAfter is how long memory keeps what nobody confirmed. Zero is forever.
	ForgetAfter time.Duration
}

// ReadIntegrations reads them from the environment, and names every mistake at once.
func ReadIntegrations(lookup func(string) (string, bool)) (Integrations, error) {
	models, modelsErr := llm.FromEnv(lookup)
	sources, sourcesErr := telemetry.FromEnv(lookup)
	targets, targetsErr := export.FromEnv(lookup)
	memory, memoryErr := settings.Read[settings.Memory](lookup)
	return Integrations{Models: models, Telemetry: sources, Export: targets, ForgetAfter: time.Duration(memory.ForgetAfter)},
		errors.Join(modelsErr, sourcesErr, targetsErr, memoryErr)
}
