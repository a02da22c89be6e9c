package zoo

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/report"
)

var wideService = Service{
	Language: "wide", Source: "server.py", Spec: "wide",
	Config: "service: {start: exec python3 server.py, ready: /healthz}\nendpoints: {always: [\"GET /reports/*\"]}\n",
}

// Wide is a service with so many endpoints of 5 ms. Head makes one of them, late in the list, 25% slower.
func Wide(endpoints int) Case {
	slowed := endpoints * 3 / 4
	c := fault(wideService, fmt.Sprint(endpoints), report.Latency, diagnosis.AddedWait, fmt.Sprint("GET /reports/", slowed),
		before("    time.sleep(", fmt.Sprintf("    if number == %d:\n        wait *= 1.25\n", slowed)))
	c.both, c.restMustPass = reports(slices.Repeat([]float64{5}, endpoints)), true
	return c
}

// Varied is a harmless change to a service with a hundred endpoints of 2 to 200 ms.
func Varied() Case {
	const endpoints = 100
	waits := make([]float64, endpoints)
	for i := range waits {
		// Even on the log scale, and in no order.
		waits[i] = 2 * math.Pow(100, float64(i*37%endpoints)/(endpoints-1))
	}
	return Case{Service: wideService, Kind: "varied", both: reports(waits), head: []edit{replace(`"no such route"`, `"route not found"`)}}
}

// reports gives the wide service an endpoint for each wait, in milliseconds.
func reports(waits []float64) []edit {
	var paths, list strings.Builder
	for number, wait := range waits {
		fmt.Fprintf(&paths, "\n  /reports/%d:\n    get:\n      responses:\n        \"200\": {description: The report}", number)
		fmt.Fprintf(&list, "    %.1f,\n", wait)
	}
	return []edit{{specFile, "paths: {}", "paths:" + paths.String()}, replace("list[float] = []", "list[float] = [\n"+list.String()+"]")}
}
