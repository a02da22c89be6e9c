package diagnosis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// sign is what a cause looks like in a diff, in any of the usual languages. Its patterns match lower case.
type sign struct {
	// does is a verb phrase for the line that shows it.
	does           string
	added, removed *regexp.Regexp
	// also finds what a line's own text does not show.
	also func(line) bool
	// vague marks a sign that harmless code shows just as often, so that it alone never picks a line.
	vague bool
}

func pattern(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(alternatives, "|"))
}

var (
	sqlText   = pattern(`\bselect\s.*\bfrom\b`, `["'`+"`"+`]\s*(select|with|insert into|delete from)\s`, `\bupdate \S+ set\b`)
	queryCall = pattern(sqlText.String(), `query\w*\([^)]`, `\.(execute\w*|execcontext|prepare|fetch(one|all|val|row)|scalars?)\(`, `\.objects\.`,
		`_set\.(all|filter|count)\(`, `\.find(one|by|unique|first|many|all)\w*\(`, `(db|repo|repository|dao|prisma|knex|stmt|statement)(\.\w+)+\(`, `session\.get\(`)
	// callback is a loop that takes a function, and loopStart any loop.
	callback  = pattern(`\.(foreach|map|flatmap|each|filter|some|reduce)\(.*?(=>|->|function|::)`)
	loopStart = pattern(`^(async )?(for|while)\b`, `\sfor [\w, ()]+ in\s`, callback.String())
	lockTaken = pattern(`\b(r|reentrant)?lock\(\)`, `\bsynchronized\b`, `\bwith\s.*(_|\b)(lock|mutex)\b`, `(lock|mutex)\.(acquire|runexclusive)\(`)
	unlocked  = pattern(`\.r?unlock\(\)`, `\.release\(\)`)
	sleeping  = pattern(`time\.sleep\(`, `requests\.\w+\(`, `urlopen\(`)
)

var (
	loop        = &sign{added: loopStart, also: func(l line) bool { return l.repeated() != "" }}
	queryInLoop = &sign{
		does:    "runs a query for each row",
		removed: pattern(`select_related|prefetch_related|joinedload|selectinload|\.preload\(|join fetch|@entitygraph|fetchtype\.eager`),
		also:    func(l line) bool { return queryCall.MatchString(l.repeated()) },
	}
	indexDropped = &sign{
		does:    "drops an index",
		added:   pattern(`drop[ _]?index`, `removeindex`, `(db_|column\(.*)index ?= ?false`),
		removed: pattern(`create[ _]?(unique )?index`, `add_?index`, `index ?[=:] ?true`, `(^|[(\[,@] ?|\b(sa|db|models|t|table|\w*schema)\.)index\(`, `gorm:".*index`),
	}
	queryChanged = &sign{
		does: "changes a query", vague: true,
		added:   pattern(sqlText.String(), `^["'`+"`"+`+ ]*(where|order by|group by|(left |inner )?join)\s`, `\.objects\.`, `\.(where|order_?by)\(`),
		removed: pattern(`\blimit (\d|\$|\?|%|:)`, `\.limit\(`),
	}
	limitRemoved = &sign{does: "takes the limit or the count out of a query", removed: pattern(`\b(limit|offset|take|paginate|count)\b`, `\[\w*:[\w +]+\]`)}
	committing   = &sign{
		does: "commits for each row", removed: pattern(`\b(atomic|begin|transaction\w*|commit)\b`),
		also: func(l line) bool { return strings.Contains(l.repeated(), "commit") },
	}
	databaseLock = &sign{
		does: "takes a lock in the database",
		added: pattern(`for[ _]update`, `\block table`, `advisory\w*_lock`, `begin (immediate|exclusive)`, `\bserializable\b`, `pessimistic`,
			`\bupdate \S+ set\b`),
		removed: pattern(`busy_timeout`, `journal_mode`),
	}
	poolChanged = &sign{
		does: "changes how a pool is sized or released",
		added: pattern(`pool[\w-]*(size|max|limit|timeout)`, `max[\w-]*(pool|conn)`, `connection_?limit`, `max_overflow`, `pool\(.*\d`,
			`semaphore\(([2-9]|\d\d)`, `^max(_?size)? ?[:=] ?\d`),
		removed: pattern(`\.release\(`, `putconn\(`, `pool\.put\(`, `(rows|conn\w*|session)\.close\(`, `\.rollback\(`),
	}
	lockAdded = &sign{
		does: "takes a lock, works under one, or blocks",
		added: pattern(lockTaken.String(), `atomics\.wait`, `[b-z]sync\(`, `semaphore\(1\)`, `gomaxprocs\(1\)`, `workers?[ =:]+1\b`, `threaded ?= ?false`,
			`singlethreadexecutor`),
		also: func(l line) bool { return l.underLock() || l.inCoroutine() && sleeping.MatchString(l.lower) },
	}
	waitAdded = &sign{
		does: "waits or calls another service",
		added: pattern(`sleep\w*\(`, `settimeout\(`, `time\.after\(`, `\bdelay\(`, `https?\.(get|post|head|request)\(`, `client\.(do|get|post|send)\(`, `\bfetch\(`,
			`axios`, `requests\.(get|post|put)\(`, `httpx\.`, `urlopen\(`, `resttemplate`, `\.dial\w*\(`, `\bconnect\(`, `fsync\(`, `\.sync\(\)`),
	}
	computing = &sign{
		does: "hashes, sorts, compresses or compiles", vague: true,
		added: pattern(`sha(1|256|512)`, `md5`, `[bs]crypt`, `pbkdf`, `argon`, `hash\w*\(`, `digest\(`, `\bsort\w*[.(]`, `compile\(`, `new regexp`, `compress`, `gzip`, `deepcopy`),
	}
	scanning = &sign{added: pattern(loopStart.String(), sqlText.String(), `\bsort\w*[.(]`, `\b(len|sum)\(`, `\.(length|size\(\)|includes\(|indexof\(|find\()`), removed: queryChanged.removed}
	logged   = &sign{does: "logs", added: pattern(`\bs?log(ger|ging)?\.\w+\(`, `console\.\w+\(`, `print\w*\(`, `std(out|err)\.write`, `\b(debug|trace)\b`)}
	retained = &sign{
		does: "keeps something", vague: true,
		added:   pattern(`append\(`, `\.(push|add|put|set|store|extend|setdefault|on|addlistener)\(`, `\] ?\+?= `, `lru_cache`, `^go \w`, `setinterval\(`),
		removed: pattern(`\b(delete|evict\w*|clear|pop\w*|remove|shift|cancel)\(`, `^del(ete)? `, `maxlen|maxsize`),
	}
	threadStarted = &sign{does: "starts a thread", added: pattern(`thread\(`, `timer\(`, `executor`, `new worker\(`, `lockosthread`, `^go \w`), removed: pattern(`\.(join|shutdown)\(`)}
	fileOpened    = &sign{
		does:    "opens something, or no longer closes it",
		added:   pattern(`open\w*\(`, `\.dial\w*\(`, `connect\w*\(`, `socket\(`, `http\.(get|post)\(`, `stream\(`, `os\.(create\w*|pipe|dup)\(`, `mkstemp`),
		removed: pattern(`close\w*\(`, `^with `),
	}
	raising = &sign{
		does: "raises an error or exits", vague: true,
		added: pattern(`panic\(`, `\bthrow\b`, `\braise\b`, `fatal`, `exit\(`, `abort\(`, `\b50\d\b`, `status(internal|service|bad)`, `errors\.new\(`, `errorf\(`),
	}
	limiting = &sign{does: "limits requests", added: pattern(`\b429\b`, `too_?many_?requests`, `rate.?limit`, `limiter`, `throttl`)}
	hanging  = &sign{does: "waits without end, or sets a deadline", vague: true, added: pattern(`time_?out`, `deadline`, `\b(504|408)\b`, `new promise\(`, `\.wait\(\)`, `select ?\{\}`)}
)

// shows is false for a line that has only moved, but for the signs that depend on where it stands: under a lock, or in a loop.
func (s *sign) shows(l line) bool {
	switch {
	case s == nil || l.moved && s != lockAdded && s != queryInLoop && s != committing:
		return false
	case l.removed:
		return !l.moved && s.removed != nil && s.removed.MatchString(l.lower)
	default:
		return s.added != nil && s.added.MatchString(l.lower) || s.also != nil && s.also(l)
	}
}

func (s *sign) among(lines []line) []line {
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return !s.shows(l) })
}

func (s *sign) finding(l line, endpoint string) report.Finding {
	how := "with"
	if l.removed {
		how = "by removing"
	}
	return report.Finding{
		Kind: "changed_line", Source: fromDiff, Endpoint: endpoint, Subject: place(l.cited()),
		Text: fmt.Sprintf("the change at %s %s, %s %s", quotePlace(l.cited()), s.does, how, format.Quote(l.text())),
	}
}
