package splunk

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Names of fields and indexes have passed config's patterns. Every other value goes through quote.

var usualFields = config.Fields{Method: "method", Path: "path", Status: "status", Latency: "response_time", Error: "error_message"}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(value string) string { return `"` + escapes.Replace(value) + `"` }

func inIndex(q source.Query) string { return "search index=" + quote(q.Index) }

// ofService selects twice: the search term lets Splunk use its index, and `where` is exact, since
// nothing keeps * from being a wildcard in a search term.
func ofService(q source.Query) string {
	if q.Identity.Field == "" {
		return inIndex(q)
	}
	return fmt.Sprintf("%s %[2]s=%[3]s | where '%[2]s'==%[3]s", inIndex(q), q.Identity.Field, quote(q.Identity.Service))
}

// requests selects the sides' requests, and gives their fields names of our own.
func requests(q source.Query, telling source.Telling) string {
	fields := q.Fields.Or(usualFields)
	side := quote(source.Both)
	if telling.Field != "" {
		var cases []string
		for _, name := range []string{source.Base, source.Head} {
			for _, value := range telling.Values[name] {
				cases = append(cases, fmt.Sprintf("tostring('%s')==%s, %s", telling.Field, quote(value), quote(name)))
			}
		}
		side = "case(" + strings.Join(cases, ", ") + ")"
	}
	return fmt.Sprintf("%s | eval lg_side=%s, lg_status=tonumber('%s'), lg_ms=tonumber('%s')*%s | where isnotnull(lg_side) AND isnotnull(lg_status)",
		ofService(q), side, fields.Status, fields.Latency, strconv.FormatFloat(fields.Milliseconds(), 'f', -1, 64))
}

// byEndpoint sets lg_endpoint in the search, since percentiles of /orders/1 and /orders/2 cannot be joined afterwards.
func byEndpoint(q source.Query) string {
	fields, routes := q.Fields.Or(usualFields), q.Routes()
	var cases []string
	for _, route := range routes {
		test := fmt.Sprintf("match('%s', %s)", fields.Path, quote("^"+route.Pattern+"$"))
		method := fmt.Sprintf("upper('%s')", fields.Method)
		if !routes.SharePath(route) {
			method = fmt.Sprintf("coalesce(%s, %s)", method, quote(route.Method))
		}
		if route.Method != endpoint.Any {
			test += fmt.Sprintf(" AND %s==%s", method, quote(route.Method))
		}
		cases = append(cases, test+", "+quote(route.String()))
	}
	return " | eval lg_endpoint=case(" + strings.Join(append(cases, "false(), null()"), ", ") + ")"
}

const tally = "count as total_events, sum(eval(if(lg_status>=500, 1, 0))) as server_errors, " +
	"sum(eval(if(lg_status>=400 AND lg_status<500, 1, 0))) as client_errors, perc95(lg_ms) as p95_ms"

// timeline has a row for each second, or for as few seconds as the server's limit on rows allows.
func timeline(q source.Query, side string) string {
	from, to := q.Seconds()
	return fmt.Sprintf(" | where lg_side==%s | timechart span=%ds %s", quote(side), (to-from)/(mostRows-10)+1, tally)
}

// withEpoch copies the time, whose own text form varies.
const withEpoch = " | eval epoch=_time"
