package app

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

const (
	publicURL     = "https://loadgate.test"
	operatorToken = "the-operators-own-token"
)

// pagePath is where the first check links to.
func (w *world) pagePath() string {
	w.t.Helper()
	w.await("a check", func() bool { return len(w.Checks()) > 0 })
	return strings.TrimPrefix(w.Checks()[0].DetailsURL, publicURL)
}

// expectPage sends the headers, given as names and values in turn.
func (w *world) expectPage(path string, status int, headers ...string) (string, http.Header) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.url+path, nil)
	w.check(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	w.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	w.check(err)
	if response.StatusCode != status {
		w.t.Fatalf("GET %s: %s, want %d", path, response.Status, status)
	}
	return string(body), response.Header
}

func TestRunsPageNeedsItsSignedLinkAndExpires(t *testing.T) {
	w := scripted(t, "LOADGATE_PUBLIC_URL="+publicURL)
	run := w.open()
	path := w.pagePath()
	page, header := w.expectPage(path, http.StatusOK)
	expectParts(t, page, "Running", "data-live")
	w.expectPage(path, http.StatusNotModified, "If-None-Match", header.Get("ETag"))
	run.finish(report.Regression)
	w.expectChecks("failure")
	w.expectReport(publicURL + path)

	w.stop()
	w.start()
	page, header = w.expectPage(path, http.StatusOK, "If-None-Match", header.Get("ETag"))
	expectParts(t, page, "<title>Regression", "#1")
	expectParts(t, header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	expectParts(t, header.Get("Referrer-Policy")+header.Get("X-Robots-Tag")+header.Get("Cache-Control"), "no-referrer", "noindex", "no-store")

	w.another()
	other := w.nextWalk().RunID
	unsigned, signature, _ := strings.Cut(path, "?sig=")
	for _, refused := range []string{unsigned, unsigned + "?sig=", path[:len(path)-1], path + "0", "/runs/" + other + "?sig=" + signature, "/runs", "/runs/"} {
		w.expectPage(refused, http.StatusNotFound, "Authorization", "Bearer ")
	}
	page, _ = w.expectPage(unsigned+"/?sig="+signature, http.StatusOK)
	expectParts(t, page, "<title>Regression")
	page, _ = w.expectPage(unsigned+"/more?sig="+signature, http.StatusNotFound)
	expectParts(t, page, "Follow the link on the pull request")
	if strings.Contains(w.log.String(), signature) {
		t.Error("the link is in the log")
	}
	w.exec(`UPDATE runs SET finished_at = finished_at - interval '31 days'`)
	page, _ = w.expectPage(path, http.StatusNotFound)
	expectParts(t, page, "expired")
}

func TestOperatorsPage(t *testing.T) {
	w := scripted(t, "LOADGATE_OPERATOR_TOKEN="+operatorToken, "LOADGATE_WORKERS=1")
	w.open().finish(report.Pass)
	w.expectChecks("success")
	w.another()
	w.nextWalk()
	w.another()
	w.expectChecks("success", "in_progress", "queued")

	for _, wrong := range []string{"", "Bearer " + operatorToken[1:], "Basic Og==", operatorToken} {
		_, header := w.expectPage("/runs?token="+operatorToken, http.StatusUnauthorized, "Authorization", wrong)
		expectParts(t, header.Get("WWW-Authenticate"), "Basic")
	}
	page, _ := w.expectPage("/runs", http.StatusOK, "Authorization", "Bearer "+operatorToken)
	if !regexp.MustCompile(`(?s)Running.*#2</a>.*position 1.*#3</a>.*Recent.*Pass.*#1</a>`).MatchString(page) {
		t.Errorf("the runs are not listed in order:\n%s", page)
	}
	w.expectPage("/"+firstLink(t, page, "sig="), http.StatusOK)

	browser := http.Request{Header: http.Header{}}
	browser.SetBasicAuth("anyone", operatorToken)
	page, _ = w.expectPage("/runs/", http.StatusOK, "Authorization", browser.Header.Get("Authorization"))
	w.expectPage("/runs/"+firstLink(t, page, "sig="), http.StatusOK)

	if _, err := ReadSettings(append(w.environ, "LOADGATE_OPERATOR_TOKEN=short"), w.dataDir); err == nil || !strings.Contains(err.Error(), "LOADGATE_OPERATOR_TOKEN") {
		t.Errorf("a short token gave %v", err)
	}
}

func firstLink(t *testing.T, page, holding string) string {
	t.Helper()
	link := regexp.MustCompile(`href="([^"]*` + holding + `[^"]*)"`).FindStringSubmatch(page)
	if link == nil {
		t.Fatalf("no link holds %q", holding)
	}
	return html.UnescapeString(link[1])
}

func TestHistoryPageStaysInItsRepository(t *testing.T) {
	tm := newTeam(t, map[string]string{}, "LOADGATE_PUBLIC_URL="+publicURL)
	number, _ := tm.propose(githubtest.Pull{Branch: "topic"}, "orders.go", ordersSlowerBy(0.03))
	page, _ := tm.expectPage(tm.pagePath(), http.StatusOK)
	path := "/runs/" + firstLink(t, page, "/history")
	tm.close(number, true)
	page, _ = tm.expectPage(path, http.StatusOK)
	expectParts(t, html.UnescapeString(page), "GET /orders", "+3% over 1 merged change", "#1")

	_, runSignature, _ := strings.Cut(tm.pagePath(), "sig=")
	unsigned, _, _ := strings.Cut(path, "sig=")
	for _, refused := range []string{unsigned, unsigned + "sig=" + runSignature, strings.Replace(path, "orders", "users", 1), path + "&service=other"} {
		tm.expectPage(refused, http.StatusNotFound)
	}
	tm.exec(`UPDATE pulls SET repository_id = repository_id + 1`)
	page, _ = tm.expectPage(path, http.StatusOK)
	expectParts(t, page, "No pull request that measured this endpoint has been merged")
}

func TestHistoryLinksToEachRunButNotForEver(t *testing.T) {
	tm := newTeam(t, map[string]string{}, "LOADGATE_PUBLIC_URL="+publicURL)
	for _, branch := range []string{"first", "second"} {
		number, _ := tm.propose(githubtest.Pull{Branch: branch}, "orders.go", ordersSlowerBy(0.01))
		tm.close(number, true)
	}
	page, _ := tm.expectPage(tm.pagePath(), http.StatusOK)
	page, _ = tm.expectPage("/runs/"+firstLink(t, page, "/history"), http.StatusOK)
	if runs, pulls := strings.Count(page, "Open the run"), strings.Count(page, "/pull/"); runs != 2 || pulls != 2 {
		t.Fatalf("%d links to runs and %d to pull requests, want 2 of each", runs, pulls)
	}
	second := "/runs/" + strings.TrimPrefix(firstLink(t, page, "from="), "../")
	page, _ = tm.expectPage(second, http.StatusOK)
	expectParts(t, page, "#2", "GET /orders", "only what the comment holds")
	expectNoParts(t, page, "sig=", `id="steps"`)
	tm.expectPage(regexp.MustCompile(`from=[^&]*&`).ReplaceAllString(second, ""), http.StatusNotFound)

	tm.exec(`UPDATE runs SET finished_at = finished_at - interval '31 days' WHERE position = (SELECT min(position) FROM runs)`)
	tm.expectPage(second, http.StatusNotFound)
}

func TestPublicRepositorysPageHoldsOnlyWhatTheCommentHolds(t *testing.T) {
	w := scripted(t, "LOADGATE_PUBLIC_URL="+publicURL, "LOADGATE_OPERATOR_TOKEN="+operatorToken)
	run, result := w.open(), webtest.Report(t)
	webtest.Walk(t, run.journal, webtest.Facts(t), pipeline.Report)
	for i := range 30 {
		result.Findings = append(result.Findings, report.Finding{ID: fmt.Sprint("F", 100+i), Text: fmt.Sprintf("answer %d of a source", i)})
	}
	// A service can write a finding's id into the comment, which must not reveal the finding.
	result.Log, result.Endpoints[1].Replies = "| F129 |", &report.Replies{Base: "a customer's record"}
	run.outcome <- outcome{result: result}
	w.expectChecks("failure")
	path, private := w.pagePath(), []string{"s record", "from-the-log", "answer 29 of a source", "const PLAN"}
	expectNoParts(t, w.expectReport().Body, private...)
	page, _ := w.expectPage(path, http.StatusOK)
	expectParts(t, page, private...)

	w.MakePublic()
	page, _ = w.expectPage(path, http.StatusOK)
	expectParts(t, page, "GET /items", "Head runs 51 queries", "only what the comment holds")
	expectNoParts(t, page, append(private, "damaged")...)
	signIn := "/runs/" + firstLink(t, page, "&amp;all")
	w.expectPage(signIn, http.StatusUnauthorized)
	page, _ = w.expectPage(signIn, http.StatusOK, "Authorization", "Bearer "+operatorToken)
	expectParts(t, page, private...)

	// With no token set, an empty one is not the operator's.
	w.environ = append(w.environ, "LOADGATE_OPERATOR_TOKEN=")
	w.start()
	page, _ = w.expectPage(signIn, http.StatusOK, "Authorization", "Bearer ")
	expectNoParts(t, page, private...)

	w.environ = append(w.environ, granting(t, "{public_logs: true}"))
	w.start()
	page, _ = w.expectPage(path, http.StatusOK)
	expectParts(t, page, private...)
}
