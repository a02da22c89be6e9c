package diagnosis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// advice is sentences with blanks. One is left out when the run cannot fill all of its blanks.
type advice struct{ investigate, monitor, escalate, ask string }

const (
	ceiling  = "Before merging, if {endpoint} needs more than {rate} requests a second from one process, which is all that head served here."
	failures = "Before merging, since {failures} of the requests to {endpoint} fail with only {users} users."
)

var adviceFor = map[Kind]advice{
	NPlusOne: {
		"Fetch the rows that {where} asks for one by one in a single query, with a join or a list of ids.",
		"Queries a request on {endpoint}, which were {base} before this change.",
		"If {endpoint} returns more rows in production than here, since each row adds a query to the {head} that were measured.",
		"What bounds the number of rows that {where} loops over?",
	},
	MissingIndex: {
		"Add an index on {table} that serves {filter}, or keep the one that base used.",
		"Full scans of {table}.",
		"If {table} is larger in production than here, since each request reads all of it.",
		"Was the change at {where} meant to do without an index?",
	},
	AppPaging: {
		"Let the database do it at {where}, with a limit, a count or a condition in the query.", "Rows fetched a request on {endpoint}, which were {base} before this change.",
		"If a caller has more rows in production than the {head} that were fetched here, since each request loads them all.", "",
	},
	UnboundedList: {
		"Give the query at {where} a limit, and the endpoint pages.", "The size of the replies of {endpoint}.",
		"If a caller has more rows in production than the {head} that were fetched here, since each request returns them all.",
		"What bounds the number of rows that {where} returns?",
	},
	CommitPerRow: {
		"Commit once, after the loop at {where}.", "Commits a request on {endpoint}, which were {base} before this change.",
		"Before merging, since the database here does not wait for its disk, and production's will for each of {head} commits.", "",
	},
	DatabaseLocks: {
		"Shorten the transaction around {where}, so that nothing slow happens while it holds its lock.",
		"Lock waits on {subject}, in `pg_stat_activity`.", ceiling,
		"Do requests in production meet on the same rows at {where}, as they do here?",
	},
	SlowQuery: {
		"Run `EXPLAIN ANALYZE` on {subject}.", "The mean time of {subject}.", "",
		"Does the query at {where} need all the rows that it reads?",
	},
	PoolExhausted: {
		"Check the pool's size against the requests that run at once, and that every path returns its connection, starting at {where}.",
		"The time that requests to {endpoint} wait for a connection.", ceiling,
		"Is the pool in production sized by {where}, or by a setting of its own?",
	},
	AddedQueries: {"See whether {subject} can be joined to an existing query, or cached.", "Queries a request on {endpoint}, which were {base} before this change.", "", ""},
	ThreadLeak: {
		"Make sure that the thread started at {where} ends, or use a bounded pool.", "The process's threads, which were {base} before this change.",
		"Before merging, since head reached {head} threads in {requests} requests.", "",
	},
	FileLeak: {
		"Close what {where} opens, on every path.", "The process's open files, which were {base} before this change.",
		"Before merging, since head reached {head} open files in {requests} requests.", "",
	},
	MemoryLeak: {
		"Bound or release what {where} keeps.", "Resident memory against the requests to {endpoint}.",
		"If a process serves more than {gigabyte} requests to {endpoint} between restarts, since it will then have gained a gigabyte.",
		"Is what {where} keeps a cache, and what evicts from it?",
	},
	DataGrowth: {
		"Replace the pass over all stored data at {where} with a lookup or a limit.", "The latency of {endpoint} against the age of the process and the size of its data.",
		"If production holds more data than the {requests} requests of this run could store.", "",
	},
	Logging: {"Log less at {where}, or only at a level that production leaves off.", "", "", "Is the logging at {where} switched on in production?"},
	CPUWork: {
		"See whether the work at {where} can be cached, done once or made cheaper.", "CPU a request on {endpoint}, which was {baseMS} before this change.",
		ceiling, "",
	},
	Serialized: {
		"Do the slow work at {where} outside the lock, or without blocking.", "The latency of {endpoint} at peak, since a single request does not show this.",
		ceiling, "What does {where} protect, and does it need to cover the whole call?",
	},
	AddedWait: {
		"See what {where} waits for, and whether that can run beside the request or after it.", "", "",
		"Is the wait at {where} as short in production as it is here?",
	},
	Crash:      {"Read {where}, which head reached before it died.", "", "Before merging, since head died after {requests} requests.", ""},
	Throttling: {"Compare the limit at {where} with the real peak of {endpoint}.", "The share of 429 replies on {endpoint}.", "", "Is the limit at {where} meant to refuse {failures} of the requests from {users} users?"},
	Timeouts:   {"See what {where} waits for, and what ends the wait.", "Timeouts on {endpoint}.", failures, ""},
	NewErrors:  {"Start at {where}, with the error {subject}.", "The error rate of {endpoint}, and the message {subject}.", failures, ""},
}

// words fill the blanks.
type words map[string]string

func (in *inquiry) wordsFor(h *hypothesis, places []report.Location) words {
	w := words{"endpoint": format.Quote(in.name), "users": amount(in.users())}
	set := func(blank string, known bool, text string) {
		if known {
			w[blank] = text
		}
	}
	if len(places) > 0 {
		w["where"], w["place"] = quotePlace(places[0]), plainPlace(places[0])
	}
	// A profile's figures are of one line, and the advice speaks of the whole request.
	measured := slices.DeleteFunc(slices.Clone(h.evidence), func(e weighed) bool { return e.Source == fromProfile || e.Source == fromDiff })
	if len(measured) > 0 && (h.proven && !measured[0].said() || h.kind == NewErrors) {
		lead := measured[0]
		set("subject", lead.Subject != "", format.Quote(lead.Subject))
		w["base"], w["head"], w["baseMS"] = amount(lead.Base), amount(lead.Head), format.MS(lead.Base)
	}
	scan := in.scan()
	set("table", scan.Table != "", format.Quote(scan.Table))
	set("filter", scan.Filter != "", format.Quote(scan.Filter))
	set("rate", in.seen.Rate.Head > 0 && in.Result.Method.Rate == 0 && in.seen.Median.Head > 2*in.seen.Fastest.Head, amount(in.seen.Rate.Head))
	set("requests", in.seen.Requests.Head > 1, amount(in.seen.Requests.Head))
	if in.row.Class == report.Crash {
		// The report's table has this count, and a second one would seem to contradict it.
		delete(w, "requests")
		set("requests", in.row.CrashedAfter > 1, format.Thousands(in.row.CrashedAfter))
	}
	set("failures", in.fails() && in.row.Head.ErrorRate > 0, format.Percent(in.row.Head.ErrorRate))
	set("gigabyte", in.row.Leak >= 1, amount((1<<30)/max(in.row.Leak, 1)))
	return w
}

var blank = regexp.MustCompile(`\{\w+\}`)

// fill gives the sentence, or none.
func (w words) fill(sentence string) []string {
	missing := sentence == ""
	filled := blank.ReplaceAllStringFunc(sentence, func(name string) string {
		text := w[strings.Trim(name, "{}")]
		missing = missing || text == ""
		return text
	})
	if missing {
		return nil
	}
	return []string{filled}
}

func (in *inquiry) advise(d *report.Diagnosis, h *hypothesis, w words) {
	a := adviceFor[h.kind]
	d.Investigate, d.Monitor, d.Escalate, d.Questions = w.fill(a.investigate), w.fill(a.monitor), w.fill(a.escalate), w.fill(a.ask)
	if d.Investigate == nil && (h.kind == MissingIndex || h.kind == SlowQuery) {
		d.Investigate = w.fill("Compare the plans of the queries behind {endpoint} on both sides, starting from {where}.")
	}
	if in.fails() && a.escalate == ceiling {
		d.Escalate = w.fill(failures)
	}
}

// said reports whether the evidence is the service's own words or death, which the cause quotes anyway.
func (e weighed) said() bool {
	return e.Kind == "log_template" || e.Kind == "crash" || e.Kind == "error_reply"
}

// sentence is the cause without its quotation and its full stop. It is empty when the quotation says it all.
func (h *hypothesis) sentence(w words) string {
	from := strings.Join(w.fill(", from {place}"), "")
	lead := h.evidence[0]
	switch {
	case lead.Source == fromProfile:
		return strings.Join(append([]string{capitalize(lead.Text)}, w.fill(h.meaning)...), ". ") // It names its line itself.
	case !h.proven:
		return h.suspicion + from + ". " + capitalize(h.evidence[0].Text)
	case lead.said() && (lead.clue != unanswered || slices.ContainsFunc(h.evidence, func(e weighed) bool { return e.clue == newError || e.clue == tellingReply })):
		return ""
	}
	if lead.clue == slowerQuery {
		return capitalize(lead.Text) + from // It quotes the statement itself.
	}
	return strings.Join(append([]string{capitalize(lead.Text) + from}, w.fill(h.meaning)...), ". ")
}
