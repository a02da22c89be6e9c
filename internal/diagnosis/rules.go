package diagnosis

import (
	"slices"

	"github.com/loadgate/loadgate/internal/load/counters"
)

// Kind names a cause. It is the report's diagnosis.kind, so a name never changes.
type Kind string

const (
	NPlusOne      = Kind(counters.NPlusOne)
	MissingIndex  = Kind(counters.MissingIndex)
	AppPaging     = Kind(counters.AppPaging)
	UnboundedList = Kind(counters.UnboundedList)
	CommitPerRow  = Kind(counters.CommitPerRow)
	SlowQuery     = Kind(counters.SlowQuery)

	DatabaseLocks Kind = "database_locks"
	PoolExhausted Kind = "pool_exhausted"
	AddedQueries  Kind = "added_queries"
	ThreadLeak    Kind = "thread_leak"
	FileLeak      Kind = "file_leak"
	MemoryLeak    Kind = "memory_leak"
	DataGrowth    Kind = "data_growth"
	Logging       Kind = "logging"
	CPUWork       Kind = "cpu_work"
	Serialized    Kind = "serialized"
	AddedWait     Kind = "added_wait"
	Crash         Kind = "crash"
	Throttling    Kind = "throttling"
	Timeouts      Kind = "timeouts"
	NewErrors     Kind = "new_errors"
)

// weight is how sure a clue alone makes a cause.
type weight struct {
	clue
	value float64
}

// rule ties symptoms to the evidence that must be looked for.
type rule struct {
	kind     Kind
	symptoms symptom
	// One of the required clues proves the cause, and the first that is found gives its sentence. When
	// none is found, the cause is ruled out if the run had the sight that they need. If it had not, the
	// cause can stand on its sign and its supporting clues, with its confidence capped.
	required   []weight
	needs      sight
	supporting []weight
	// sign is what the cause looks like in a diff. The rival sign of another cause halves the confidence.
	sign, rival *sign
	// points only helps to choose a line.
	points *sign
	// broad marks a cause that a narrower one may lie behind.
	broad bool
	// inDatabase marks a cause that cites only the line that issues its statement, or changes the schema.
	inDatabase bool
	// meaning follows the evidence, and suspicion stands in for it where the cause is not proven.
	meaning, suspicion string
}

// rules is in order from root causes to their effects.
var rules = []rule{
	{
		kind: NPlusOne, symptoms: slow | growing | overloaded,
		required: []weight{{repeatedQuery, 0.85}}, inDatabase: true,
		supporting: []weight{{slower, 0.2}, {moreReading, 0.3}, {moreCPU, 0.1}, {slowerAlone, 0.1}}, sign: queryInLoop, points: loop,
		meaning: "It is an N+1 pattern, which repeats {subject} for each row",
	},
	{
		kind: MissingIndex, symptoms: slow | growing | overloaded,
		required: []weight{{tableScan, 0.8}}, needs: seesPlans, inDatabase: true,
		supporting: []weight{{slowerQuery, 0.4}, {slower, 0.2}, {moreReading, 0.3}, {moreCPU, 0.1}}, sign: indexDropped, points: queryChanged,
		meaning:   "An index is missing for {subject}",
		suspicion: "Head's queries probably miss an index that the change drops",
	},
	// Only counts at two sizes of data show these three, so they have no symptoms of their own.
	{
		kind: AppPaging, inDatabase: true, sign: limitRemoved, points: queryChanged,
		meaning: "It pages, counts or filters in the application, after fetching every row with {subject}",
	},
	{
		kind: UnboundedList, inDatabase: true, sign: limitRemoved, points: queryChanged,
		meaning: "The list has no limit, since {subject} returns every row",
	},
	{
		kind: CommitPerRow, inDatabase: true, sign: committing, points: loop,
		meaning: "Each {subject} is committed by itself, which costs little here and a write to disk in production",
	},
	{
		kind: DatabaseLocks, symptoms: slow | overloaded | failing,
		required: []weight{{lockWaits, 0.8}, {saysLock, 0.8}}, needs: seesLocks,
		supporting: []weight{{queue, 0.3}}, sign: databaseLock, points: queryChanged,
		meaning:   "Its transactions block one another at {subject}",
		suspicion: "Head's requests probably wait for a lock in the database",
	},
	{
		kind: SlowQuery, symptoms: slow | overloaded,
		required: []weight{{slowerQuery, 0.75}}, needs: seesPlans, inDatabase: true,
		supporting: []weight{{moreRows, 0.4}, {moreBlocks, 0.3}, {moreReading, 0.3}, {slower, 0.2}}, sign: queryChanged,
		meaning:   "The statement is {subject}",
		suspicion: "Head probably runs a slower query, or one that lacks an index",
	},
	{
		kind: PoolExhausted, symptoms: slow | overloaded | failing,
		required: []weight{{poolFull, 0.7}, {saysPool, 0.8}, {fewerConnections, 0.2}, {heldConnections, 0.2}, {starved, 0.3}}, needs: seesConnections,
		supporting: []weight{{queue, 0.25}, {unanswered, 0.2}}, sign: poolChanged, rival: lockAdded,
		meaning:   "Its connection pool is exhausted, so requests wait for a connection",
		suspicion: "A pool is probably exhausted, so that requests wait for their turn",
	},
	{
		kind: ThreadLeak, symptoms: leaking | growing | failing | dead,
		required: []weight{{threadsGrow, 0.8}, {saysThreads, 0.7}}, sign: threadStarted,
		meaning: "It leaks threads",
	},
	{
		kind: FileLeak, symptoms: leaking | growing | failing | overloaded | dead,
		required: []weight{{filesGrow, 0.8}, {saysFiles, 0.7}}, sign: fileOpened,
		meaning: "It leaks files or connections that are never closed",
	},
	{
		kind: MemoryLeak, symptoms: leaking | dead,
		required: []weight{{memoryGrows, 0.8}, {saysMemory, 0.7}}, sign: retained,
	},
	{
		kind: DataGrowth, symptoms: growing, broad: true,
		required: []weight{{workGrows, 0.75}, {slowsDown, 0.55}}, points: scanning,
		meaning: "Its work grows with the data that earlier requests have stored",
	},
	{
		kind: Logging, symptoms: slow,
		required: []weight{{moreLogging, 0.3}}, supporting: []weight{{moreCPU, 0.2}}, sign: logged, rival: waitAdded, broad: true,
		meaning: "Writing that much output takes the time",
	},
	{
		kind: CPUWork, symptoms: slow, broad: true,
		required: []weight{{moreCPU, 0.75}}, needs: seesProcess, supporting: []weight{{slower, 0.2}}, sign: computing, points: loop,
		meaning:   "The added time is spent computing",
		suspicion: "Head probably spends the added time computing",
	},
	{
		kind: Serialized, symptoms: slow | overloaded, broad: true,
		required: []weight{{queue, 0.35}}, supporting: []weight{{newQueue, 0.4}, {idleSlowdown, 0.1}}, sign: lockAdded, rival: waitAdded,
		meaning: "Its work is serialised, by a lock or a blocking call",
	},
	{
		kind: AddedQueries, symptoms: slow, broad: true,
		required: []weight{{addedQuery, 0.55}}, supporting: []weight{{slowerAlone, 0.2}}, sign: queryChanged, rival: waitAdded,
		meaning: "The change adds {subject}",
	},
	{
		kind: AddedWait, symptoms: slow, broad: true,
		required: []weight{{slowerCall, 0.75}, {slowerAlone, 0.4}, {stalls, 0.4}, {idleSlowdown, 0.25}}, needs: seesProcess,
		supporting: []weight{{moreCalls, 0.4}}, sign: waitAdded,
		meaning:   "The added time is spent waiting, as on a sleep or a downstream call",
		suspicion: "Head probably spends the added time waiting, as on a sleep or a downstream call",
	},
	{
		kind: Crash, symptoms: dead,
		required: []weight{{newError, 0.75}, {died, 0.55}}, sign: raising,
	},
	{
		kind: Throttling, symptoms: refused,
		required: []weight{{throttled, 0.8}}, supporting: []weight{{newError, 0.3}}, sign: limiting,
	},
	{
		kind: Timeouts, symptoms: silent,
		required: []weight{{unanswered, 0.55}}, supporting: []weight{{newError, 0.5}, {tellingReply, 0.3}}, sign: hanging, points: waitAdded,
		meaning: "Those requests time out",
	},
	{
		kind: NewErrors, symptoms: failing | slow, broad: true,
		required: []weight{{newError, 0.8}, {tellingReply, 0.6}, {hangsUp, 0.55}, {newChatter, 0.3}, {bareReply, 0.2}}, points: raising,
	},
}

func ruleFor(kind Kind) *rule {
	return &rules[slices.IndexFunc(rules, func(r rule) bool { return r.kind == kind })]
}
