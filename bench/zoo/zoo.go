// Package zoo holds small services and changes to them whose right verdict is known.
//
// Most are the same shop, written with nothing but its language's standard library. The others are
// one help desk in three ORMs, which has no seed, and a wide service of up to hundreds of endpoints.
// A Case becomes a git repository of two commits, which loadgate judges like any other.
package zoo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/report"
)

// The shop's endpoints. Stats exists only where a case adds it.
const (
	List   = "GET /items"
	Show   = "GET /items/{id}"
	Create = "POST /orders"
	Stats  = "GET /stats"
)

// Service is the shop in one language, or in Python on a real database.
type Service struct {
	Language string
	// Source is the name of the source file that the cases change.
	Source string
	// Build, which may be empty, and Start are shell commands.
	Build, Start string
	// Postgres is true for the one that keeps its data there.
	Postgres bool
	// Spec, unless empty, is the folder of an API other than the shop's. Config is then its whole
	// .loadgate.yml but for `openapi`.
	Spec, Config string
}

var (
	goShop       = Service{Language: "go", Source: "main.go", Build: "go build -buildvcs=false -o shop .", Start: "exec ./shop"}
	nodeShop     = Service{Language: "node", Source: "server.js", Start: "exec node server.js"}
	pythonShop   = Service{Language: "python", Source: "server.py", Start: "exec python3 server.py"}
	postgresShop = Service{Language: "postgres", Source: "server.py", Start: "exec python3 server.py", Postgres: true}
)

// Case is a change to a service, with the answer that it should get.
type Case struct {
	// Kind names the fault or the control, whatever the language.
	Kind    string
	Service Service
	// Class is empty when the verdict should be a pass.
	Class report.Class
	// Cause is what the diagnosis should name.
	Cause diagnosis.Kind
	// Endpoints are those that regress or, in a case that should pass, improve.
	Endpoints []string

	both, head []edit
	// restMustPass makes it a miss when any other endpoint is inconclusive.
	restMustPass bool
	// only keeps the run to one endpoint.
	only string
	// settings holds further lines of .loadgate.yml.
	settings string
}

// Name identifies the case: its language, then its kind.
func (c Case) Name() string { return c.Service.Language + "-" + c.Kind }

// Verdict is the right verdict for the run.
func (c Case) Verdict() report.Verdict {
	if c.Class == "" {
		return report.Pass
	}
	return report.Regression
}

// Lasting returns the case with thresholds too fine to settle, so that a run takes all of its time.
func (c Case) Lasting(seconds int) Case {
	c.Kind += fmt.Sprintf("-%ds", seconds)
	c.settings = fmt.Sprintf("load: {max_duration: %ds}\nthresholds: {latency: 0.001%%, floor: 0ms}\n", seconds)
	return c
}

// Coarse returns the case with thresholds that the noise of a busy machine does not reach.
func (c Case) Coarse() Case {
	c.Kind += "-coarse"
	c.settings = "thresholds: {latency: 50%, tail: 300%}\n"
	return c
}

// All lists every case.
func All() []Case {
	return slices.Concat(Faults(), Small(), Controls(), DataFaults(), DataControls(), []Case{Fast(), Wide(40), Wide(400), Varied()})
}

// Named finds a case.
func Named(name string) (Case, error) {
	var names []string
	for _, c := range All() {
		if c.Name() == name {
			return c, nil
		}
		names = append(names, c.Name())
	}
	return Case{}, fmt.Errorf("no case is named %q; there are: %s", name, strings.Join(names, ", "))
}
