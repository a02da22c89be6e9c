package zoo

// The harmless changes reword an error that the load never meets.
var (
	goHarmless     = replace(`"no such item"`, `"item not found"`)
	nodeHarmless   = replace(`'no such item'`, `'item not found'`)
	pythonHarmless = goHarmless
)

// Same lists a harmless change in each language, and again with replies that are never the same twice.
func Same() []Case {
	return []Case{
		{Service: goShop, Kind: "same", head: []edit{goHarmless}},
		{Service: nodeShop, Kind: "same", head: []edit{nodeHarmless}},
		{Service: pythonShop, Kind: "same", head: []edit{pythonHarmless}},
		{Service: goShop, Kind: "random-replies", head: []edit{goHarmless}, both: goRandom},
		{Service: nodeShop, Kind: "random-replies", head: []edit{nodeHarmless}, both: nodeRandom},
		{Service: pythonShop, Kind: "random-replies", head: []edit{pythonHarmless}, both: pythonRandom},
	}
}

// These give each reply a random id and the time, and the list a random choice of items in a random order.
var (
	goRandom = []edit{
		before("\t\"net/http\"\n", "\t\"math/rand/v2\"\n"),
		before("\tif err := json.NewEncoder(w).Encode(body)", "\tid := strconv.FormatUint(rand.Uint64(), 36)\n"),
		replace("Encode(body)", `Encode(map[string]any{"request_id": id, "at": time.Now(), "data": body})`),
		replace("\treply(w, http.StatusOK, items[:20])\n", `	var page []item
	for _, i := range rand.Perm(len(items))[:20] {
		page = append(page, items[i])
	}
	reply(w, http.StatusOK, page)
`),
	}
	nodeRandom = []edit{
		replace("JSON.stringify(body)", "JSON.stringify({ ...body, requestId: require('node:crypto').randomUUID(), at: new Date() })"),
		replace("items.slice(0, 20)", "items.slice(0, 40).sort(() => Math.random() - 0.5).slice(0, 20)"),
	}
	pythonRandom = []edit{
		before("import sys\n", "import random\n"),
		replace("json.dumps(answer)", `json.dumps({"data": answer, "token": os.urandom(random.randint(8, 24)).hex(), "at": time.time()})`),
		replace("items[:20]", "random.sample(items, 20)"),
	}
)

// Controls lists the changes that must pass. Most look like a fault in some way.
func Controls() []Case {
	return append(Same(),
		Case{
			Service: pythonShop, Kind: "improvement", Endpoints: []string{Create},
			head: []edit{replace(pythonCreate, "    query(4)  # One statement instead of two.\n")},
		},
		Case{
			Service: nodeShop, Kind: "equally-flaky", head: []edit{nodeHarmless},
			both: []edit{replace(nodeShow, nodeShow+"  if (Math.random() < 0.1) return fail(500, 'replica is not ready');\n")},
		},
		Case{
			Service: goShop, Kind: "fills-every-core", head: []edit{goHarmless},
			both: []edit{replace("\ttime.Sleep(took)\n", "\tdigest(int(took / (500 * time.Nanosecond)))\n")},
		},
		Case{
			Service: pythonShop, Kind: "larger-cache",
			head: []edit{
				before(pythonGlobals, "thumbnails: dict[int, bytes] = {}\n"),
				before(pythonShow, `    if int(item_id) % 50 not in thumbnails:
        thumbnails[int(item_id) % 50] = b"x" * 600_000
`),
			},
		},
		Case{Service: postgresShop, Kind: "same", head: []edit{replace(`"no such route"`, `"route not found"`)}},
		Case{
			Service: nodeShop, Kind: "new-endpoint",
			head: []edit{
				statsInSpec,
				before("  return fail(404, 'no such route');\n",
					"  if (line === 'GET /stats') return query(2).then(() => [200, { orders: orderIds }]);\n"),
			},
		},
	)
}

// Fast is a harmless change to a service whose one tested endpoint, List, does next to nothing, so
// that the load generator sets the pace.
func Fast() Case {
	return Case{
		Service: goShop, Kind: "fast", only: List, head: []edit{goHarmless},
		both: []edit{replace(goList, ""), replace("rankRounds = 1000", "rankRounds = 1"), replace("items[:20]", "items[:1]")},
	}
}
