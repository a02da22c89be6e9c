package diagnosis

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
	"github.com/loadgate/loadgate/internal/diagnosis/probe"
	"github.com/loadgate/loadgate/internal/load/stats"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// sayings are what runtimes, drivers and pools say when something has run out. They match lower case.
var sayings = map[clue]*regexp.Regexp{
	saysPool: regexp.MustCompile(`pool\b[^.;]{0,40}\b(exhaust|time[d ]*out|limit|full|empty|not available|no (free|available|idle))|pool_?(exhaust|time[d_]*out)|` +
		`(exhaust|time[d ]*out)[^.;]{0,60}\bpool\b|queuepool limit|` +
		`too many (clients|connections)|connection slots|no (free|available|idle) (\w+ )?connection|connection is not available|` +
		`(time[d ]*out|unable|failed|could ?n.t).*(acquir|obtain|get|wait)\w* (for |an? )*(\w+ )?connection|timeout exceeded when trying to connect`),
	saysLock:    regexp.MustCompile(`(database|table) is locked|sqlite_(busy|locked)|deadlock (detected|found)|lock (wait )?timeout|could not obtain lock|could not serialize access`),
	saysFiles:   regexp.MustCompile(`too many open files|\be[mn]file\b`),
	saysThreads: regexp.MustCompile(`can't start new thread|unable to create (new )?native thread|thread exhaustion|failed to create new os thread`),
	saysMemory:  regexp.MustCompile(`out ?of ?memory|\bmemoryerror|cannot allocate memory|heap limit|memory limit`),
}

// namesake is a name with "pool" in it that is no word on a pool's state: a thread's, or that of the
// HTTP client which starts all of urllib3's errors.
var namesake = regexp.MustCompile(`https?connectionpool\([^)]*\)|\w*pool[-.#]?\d*-(thread|worker)-\d+|forkjoinpool\S*|threadpoolexecutor\S*|\b(spool|liverpool|carpool)\w*`)

var saysTimeout = regexp.MustCompile(`time[d ]*out|deadline`)

func (in *inquiry) fails() bool {
	switch in.row.Class {
	case report.Crash, report.Throttling, report.Timeouts, report.Errors:
		return true
	default:
		return false
	}
}

func (in *inquiry) examineFailures() {
	in.examineLog()
	if in.fails() && in.row.Class != report.Crash {
		in.examineReplies()
	}
	if death := in.Result.Death; death.OnHead() {
		in.clues[died] = in.note("crash", fromProcess, probe.Pair{Head: 1}, "deaths", "head "+death.How)
	}
	for _, c := range []clue{newError, tellingReply, newChatter, died} {
		said := namesake.ReplaceAllString(strings.ToLower(in.clues[c].Text), "")
		in.words += said + "\n"
		for saying, pattern := range sayings {
			if !in.has(saying) && pattern.MatchString(said) {
				in.clues[saying] = in.clues[c]
			}
		}
	}
}

// examineLog notes head's new lines. Where requests did not fail, only an error that goes with them is a clue.
func (in *inquiry) examineLog() {
	for i, l := range in.seen.Lines {
		if !l.Alarming && (i > 0 || !in.fails()) || !in.fails() && l.Here < 3 {
			continue
		}
		inStep := in.inStep(l)
		if !l.Alarming && !inStep {
			continue
		}
		in.noteOn(format.Excerpt(l.Message), "log_template", fromLogs, probe.Pair{Base: float64(l.Base), Head: float64(l.Head)}, "lines",
			logCounts(l)+": "+format.Quote(l.Message))
		f := &in.findings[len(in.findings)-1]
		if !l.First.IsZero() {
			f.At = new(stats.Thousandths(max(l.First.Sub(in.Result.Start).Seconds(), 0)))
		}
		if i == 0 && l.Alarming && inStep {
			in.clues[newError] = *f
		} else if i == 0 {
			in.clues[newChatter] = *f
		}
	}
	if f, ok := mostAdded(in.readings("log_template")); ok && !in.has(newError) && f.Head > 3*f.Base && f.Subject != "" {
		in.clues[newError] = f
	}
}

// inStep reports whether a line comes about as often as the endpoint's requests fail. One that does not
// is a stray, another endpoint's, or printed for successes too. An error gets more room, since
// retries multiply it and loggers thin it out.
func (in *inquiry) inStep(l logs.NewLine) bool {
	lines, failures := float64(l.Here), in.seen.Failures.Head
	switch {
	case failures == 0 || !in.fails() || in.row.Class == report.Crash:
		return true
	case l.Alarming:
		everyRequest := lines >= 0.9*in.seen.Requests.Head && lines > 3*failures
		return !everyRequest && (lines > 2 || failures <= 20*max(lines, 1))
	default:
		return lines <= 1.5*failures && 3*float64(l.Head) >= in.seen.Failures.Added()
	}
}

func logCounts(l logs.NewLine) string {
	base, about := "none", ""
	if l.Base > 0 {
		base = format.Thousands(l.Base)
	}
	if l.Estimated && l.Head > 1 {
		about = "about "
	}
	return fmt.Sprintf("%s%s on head and %s on base", about, format.Count(l.Head, "log line"), base)
}

func (in *inquiry) examineReplies() {
	rates := probe.Pair{Base: in.row.Base.ErrorRate, Head: in.row.Head.ErrorRate}
	shares := fmt.Sprintf("%s of requests", format.Percent(rates.Head))
	if !in.row.New {
		shares += fmt.Sprintf(" where base fails %s", format.Percent(rates.Base))
	}
	reply := in.row.Reply
	if reply == nil {
		in.clues[bareReply] = in.note("error_reply", fromLoad, rates, "of requests", "head fails "+shares)
		return
	}
	text := fmt.Sprintf("head fails %s, mostly with %d", shares, reply.Status)
	if reply.Status == 0 {
		text = "head fails " + shares + ", mostly with no answer"
	}
	body := gist(reply.Body)
	if body != "" {
		text += " and " + format.Quote(body)
	}
	f := in.noteOn(body, "error_reply", fromLoad, rates, "of requests", text)
	if reply.Status != 0 && tells(reply.Body, reply.Status) {
		in.clues[tellingReply] = f
	} else {
		in.clues[bareReply] = f
	}
	// A connection that was dropped at once is a failure, not a wait.
	dropped := reply.Status == 0 && body != "" && !saysTimeout.MatchString(strings.ToLower(body))
	switch {
	case in.row.Class == report.Throttling:
		in.clues[throttled] = f
	case dropped:
		in.clues[hangsUp] = in.note("dropped_connections", fromLoad, rates, "of requests",
			"head closes the connection without a reply, as a handler that panics does, and so fails "+shares)
	case in.row.Class == report.Timeouts:
		in.clues[unanswered] = f
	}
}

var (
	// wrapping is markup, the names of fields, and the fields that every reply of a framework has.
	wrapping = regexp.MustCompile(`(?s)<(style|script).*?</(style|script)>|<[^>]*>|"(path|instance|type|time\w*|\w*id)" ?: ?"[^"]*"|"\w+" ?:|[\w-]*\d[\w-]*`)
	// stock is the words of frameworks' own error pages.
	stock = strings.Fields(`a an and application be complete either encountered error errors exception failed false happened in internal is
		later null occurred oops or overloaded please processing request server something sorry status the there to try again unable
		unexpected unhandled unknown was we went while wrong your`)
)

var markup = regexp.MustCompile(`(?is)<(head|title|style|script)\b.*?</(head|title|style|script)>|<[^>]*>`)

// gist is the start of a reply. Of a page, it is the text.
func gist(body string) string {
	if start := strings.ToLower(strings.TrimSpace(body)); strings.HasPrefix(start, "<!doctype html") || strings.HasPrefix(start, "<html") {
		body = html.UnescapeString(markup.ReplaceAllString(body, " "))
	}
	return format.Excerpt(body)
}

// tells reports whether a reply says more than its status does.
func tells(body string, status int) bool {
	said := strings.FieldsFunc(wrapping.ReplaceAllString(strings.ToLower(body), " "), func(r rune) bool { return !unicode.IsLetter(r) })
	usual := slices.Concat(stock, strings.Fields(strings.ToLower(http.StatusText(status))))
	return slices.ContainsFunc(said, func(word string) bool { return !slices.Contains(usual, word) })
}

// quote gives the dominant new error in the service's own words, from its logs or else its replies.
func (in *inquiry) quote() string {
	logged := func(c clue) string {
		f := in.clues[c]
		if f.Source == fromLogs {
			return logCounts(in.seen.Lines[0]) + ": " + f.Subject
		}
		return logCounts(logs.NewLine{Base: int(f.Base), Head: int(f.Head)}) + ": " + format.Excerpt(f.Subject)
	}
	if in.has(newError) {
		return logged(newError)
	}
	var quotes []string
	// A line that is no sure cause may still explain the failures or the death that it came with.
	if in.has(newChatter) {
		quotes = append(quotes, logged(newChatter))
	}
	if reply := in.row.Reply; in.has(died) {
		quotes = append(quotes, in.clues[died].Text)
	} else if in.fails() && reply != nil && reply.Status != 0 {
		quotes = append(quotes, strings.TrimSuffix(fmt.Sprintf("head answered %d: %s", reply.Status, gist(reply.Body)), ": "))
	}
	return strings.Join(quotes, "; ")
}
