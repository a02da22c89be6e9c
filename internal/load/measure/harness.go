package measure

import "github.com/loadgate/loadgate/internal/load/rounds"

// Harness is rounds.Harness.
func Harness() string { return rounds.Harness() }
