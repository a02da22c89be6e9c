// Package docs finds the pages of k6's documentation for what a script uses.
package docs

import (
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/report"
)

// topic is a page, and the code that shows a script to use its subject.
type topic struct {
	title, slug string
	use         *regexp.Regexp
}

var topics = []topic{
	{"http.request", "javascript-api/k6-http/request", regexp.MustCompile(`\bhttp\.request\(`)},
	{"http.get", "javascript-api/k6-http/get", regexp.MustCompile(`\bhttp\.get\(`)},
	{"http.post", "javascript-api/k6-http/post", regexp.MustCompile(`\bhttp\.post\(`)},
	{"http.batch", "javascript-api/k6-http/batch", regexp.MustCompile(`\bhttp\.batch\(`)},
	{"http.file", "javascript-api/k6-http/file", regexp.MustCompile(`\bhttp\.file\(`)},
	{"Response", "javascript-api/k6-http/response", regexp.MustCompile(`\.timings\b`)},
	{"CookieJar", "javascript-api/k6-http/cookiejar", regexp.MustCompile(`\bhttp\.[cC]ookieJar\b`)},
	{"check", "javascript-api/k6/check", regexp.MustCompile(`[^.\w]check\(`)},
	{"sleep", "javascript-api/k6/sleep", regexp.MustCompile(`[^.\w]sleep\(`)},
	{"Per VU iterations", "using-k6/scenarios/executors/per-vu-iterations", regexp.MustCompile(`per-vu-iterations`)},
	{"Test lifecycle", "using-k6/test-lifecycle", regexp.MustCompile(`export (const|function) setup\b`)},
	module("crypto"), module("data"), module("encoding"), module("execution"), module("html"), module("metrics"), module("ws"),
}

func module(name string) topic {
	return topic{"k6/" + name, "javascript-api/k6-" + name, regexp.MustCompile(`from ['"]k6/` + name + `['"]`)}
}

func used(script string) []topic {
	var found []topic
	for _, t := range topics {
		if t.use.MatchString(script) {
			found = append(found, t)
		}
	}
	return found
}

// Cite lists the pages for what the script uses, in the docs of a k6 version such as 1.2.3. It makes no request.
func Cite(version, script string) []report.Citation {
	var citations []report.Citation
	for _, t := range used(script) {
		citations = append(citations, t.cite(docsVersion(version)))
	}
	return citations
}

func (t topic) cite(version string) report.Citation {
	return report.Citation{Title: t.title, URL: "https://grafana.com/docs/k6/" + version + "/" + t.slug + "/"}
}

// docsVersion turns 1.2.3 into v1.2.x, since one set of docs serves all of a minor version.
func docsVersion(version string) string {
	return "v" + version[:strings.LastIndex(version, ".")+1] + "x"
}
