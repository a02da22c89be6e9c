package state

import "github.com/loadgate/loadgate/internal/load/counters"

// Counting is what a service's databases showed of its requests.
type Counting struct {
	// Counts is nil when the sides have no database that the run made.
	Counts *counters.Result `json:"counts,omitempty"`
	// UnusedServer is "Postgres" or "MySQL" when the service never used the one made for it.
	UnusedServer string `json:"unused_server,omitempty"`
}
