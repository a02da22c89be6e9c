package zoo

import (
	"slices"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/report"
)

// The lines that the cases hang their changes on: each endpoint's main work, and a place for
// declarations.
const (
	goList    = "\tquery(3 * time.Millisecond)\n"
	goShow    = "\tquery(9 * time.Millisecond)\n"
	goCreate  = "\tquery(4 * time.Millisecond)\n"
	goGlobals = "func makeItems("

	nodeShow    = "  await query(5);\n"
	nodeCreate  = "  await query(6);\n"
	nodeGlobals = "let orderIds = 0;\n"

	pythonList    = "    query(5)\n"
	pythonShow    = "    query(4)\n"
	pythonCreate  = "    query(7)\n"
	pythonGlobals = "order_ids = itertools.count(1)\n"
)

var (
	goCounter     = before(goGlobals, "var calls atomic.Int64\n\n")
	nodeCounter   = before(nodeGlobals, "let calls = 0;\n")
	pythonCounter = before(pythonGlobals, "calls = itertools.count(1)\n")

	statsInSpec = edit{specFile, "  /orders:\n", `  /stats:
    get:
      operationId: showStats
      responses:
        "200": {description: Totals}
  /orders:
`}
)

func fault(service Service, kind string, class report.Class, cause diagnosis.Kind, endpoint string, head ...edit) Case {
	return Case{Service: service, Kind: kind, Class: class, Cause: cause, Endpoints: []string{endpoint}, head: head}
}

// Faults lists the changes that must fail, with the languages in turn.
func Faults() []Case {
	var cases []Case
	languages := [][]Case{goFaults(), nodeFaults(), pythonFaults(), postgresFaults()}
	for i := range len(slices.MaxFunc(languages, func(a, b []Case) int { return len(a) - len(b) })) {
		for _, faults := range languages {
			if i < len(faults) {
				cases = append(cases, faults[i])
			}
		}
	}
	return cases
}

func goFaults() []Case {
	return []Case{
		fault(goShop, "crash", report.Crash, diagnosis.Crash, Create, before(goCreate, `	if placed.ID > 500 {
		log.Fatal("order journal is full")
	}
`)),
		fault(goShop, "new-lock", report.Latency, diagnosis.Serialized, Create,
			replace(goCreate+"\tordersMu.Lock()\n", "\tordersMu.Lock()\n"+goCreate)),
		fault(goShop, "throttling", report.Throttling, diagnosis.Throttling, List, before(goGlobals, "var permits = time.Tick(5 * time.Millisecond)\n\n"),
			before(goList, `	select {
	case <-permits:
	default:
		fail(w, http.StatusTooManyRequests, "rate limit exceeded")
		return
	}
`)),
		{
			Service: goShop, Kind: "small-pool", Class: report.Latency, Cause: diagnosis.PoolExhausted, Endpoints: []string{List, Show, Create},
			head: []edit{replace("poolSize   = 32", "poolSize   = 3")},
		},
		// The leaks stop at 512 MB, long after any verdict, so that a missed one spares the machine.
		fault(goShop, "leak", report.Memory, diagnosis.MemoryLeak, Create, before(goGlobals, "var receipts [][]int32\n\n"),
			before("\tordersMu.Unlock()\n", `	if len(receipts) < 1<<15 {
		receipt := make([]int32, 4096)
		for i := range receipt {
			receipt[i] = int32(i)
		}
		receipts = append(receipts, receipt)
	}
`)),
		fault(goShop, "rare-errors", report.Errors, diagnosis.NewErrors, Show, goCounter, replace(goShow, goShow+`	if calls.Add(1)%20 == 0 {
		fail(w, http.StatusInternalServerError, "connection reset by replica")
		return
	}
`)),
		// One request in twelve takes about 60% longer: p95 moves, and typical latency by under 5%.
		fault(goShop, "tail-stall", report.Latency, diagnosis.AddedWait, Show, goCounter, before(goShow, `	if calls.Add(1)%12 == 0 {
		time.Sleep(6 * time.Millisecond)
	}
`)),
		fault(goShop, "new-endpoint-fails", report.Errors, diagnosis.NewErrors, Stats, statsInSpec,
			before("\tlog.Fatal(http.Listen", `	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, r *http.Request) {
		query(2 * time.Millisecond)
		fail(w, http.StatusInternalServerError, "no such table: stats")
	})
`)),
	}
}

func nodeFaults() []Case {
	return []Case{
		fault(nodeShop, "blocked-event-loop", report.Latency, diagnosis.Serialized, Show,
			replace(nodeShow, "  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);\n")),
		fault(nodeShop, "hang", report.Timeouts, diagnosis.Timeouts, Create,
			before(nodeCreate, "  if (order.id % 10 === 0) await new Promise(() => {});\n")),
		fault(nodeShop, "fast-failures", report.Errors, diagnosis.NewErrors, Show, nodeCounter,
			before(nodeShow, "  if (++calls % 5 !== 0) return fail(503, 'circuit breaker is open');\n")),
		fault(nodeShop, "added-sleep", report.Latency, diagnosis.AddedWait, Create, before(nodeCreate, "  await sleep(3);\n")),
		fault(nodeShop, "crash", report.Crash, diagnosis.Crash, Show, nodeCounter,
			before(nodeShow, "  if (++calls > 400) setImmediate(() => item.cache.evict());\n")),
		fault(nodeShop, "leak", report.Memory, diagnosis.MemoryLeak, Show, before(nodeGlobals, "const views = [];\n"),
			before(nodeShow, "  if (views.length < 16384) views.push(Buffer.alloc(32768, 1));\n")),
	}
}

func pythonFaults() []Case {
	return []Case{
		fault(pythonShop, "errors", report.Errors, diagnosis.DatabaseLocks, Create, replace(pythonCreate, pythonCreate+`    if order["id"] % 3 == 0:
        return fail(500, "database is locked")
`)),
		fault(pythonShop, "n-plus-one", report.Latency, diagnosis.NPlusOne, List,
			replace(pythonList, pythonList+"    for _ in items[:20]:\n        print('SELECT name FROM makers WHERE id = 7')\n        query(0.5)\n")),
		fault(pythonShop, "growth", report.Growth, diagnosis.DataGrowth, Create, before(pythonGlobals, "placed: list[int] = []\n"),
			before(pythonCreate, `    if any(f"order-{earlier:08d}" == f"order-{order['id']:08d}" for earlier in placed):
        return fail(409, "duplicate order")
    placed.append(order["id"])
`)),
		fault(pythonShop, "added-cpu", report.Latency, diagnosis.CPUWork, Show, before(pythonShow, "    digest(20000)\n")),
		fault(pythonShop, "gateway-timeouts", report.Timeouts, diagnosis.Timeouts, List, pythonCounter, before(pythonList, `    if next(calls) % 4 == 0:
        query(30)
        return fail(504, "pricing service did not answer")
`)),
		fault(pythonShop, "new-lock", report.Latency, diagnosis.Serialized, Show, before(pythonGlobals, "cache_lock = threading.Lock()\n"),
			replace(pythonShow, "    with cache_lock:\n    "+pythonShow)),
	}
}

func postgresFaults() []Case {
	exhausted := fault(postgresShop, "exhausted-pool", report.Latency, diagnosis.PoolExhausted, Create, replace("POOL_SIZE = 12", "POOL_SIZE = 2"))
	// The other endpoints hold a connection so briefly that two may or may not be enough for them.
	exhausted.only = Create
	return []Case{
		fault(postgresShop, "n-plus-one", report.Latency, diagnosis.NPlusOne, List, replace(
			`        names = db.run(f"SELECT name FROM items WHERE id IN ({', '.join(ids)}) ORDER BY id")
`, `        names = []
        for item_id in ids:
            names += db.run(f"SELECT name FROM items WHERE id = {item_id}")
`)),
		fault(postgresShop, "missing-index", report.Latency, diagnosis.MissingIndex, Show, replace("CREATE INDEX reviews_by_item ON reviews (item_id);\n", "")),
		exhausted,
		fault(postgresShop, "hot-row", report.Latency, diagnosis.DatabaseLocks, Create,
			before(`        db.run("SELECT pg_sleep(`, `        db.run("UPDATE totals SET orders = orders + 1")`+"\n")),
	}
}

// Small lists the slowdowns of about 10% of a request's whole latency: one waits, one computes.
func Small() []Case {
	return []Case{
		fault(goShop, "ten-percent-wait", report.Latency, diagnosis.AddedWait, Show, replace(goShow, "\tquery(10 * time.Millisecond)\n")),
		fault(nodeShop, "ten-percent-cpu", report.Latency, diagnosis.CPUWork, List, replace("RANK_ROUNDS = 400000", "RANK_ROUNDS = 444000")),
	}
}
