package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/loadgate/loadgate/internal/app/store"
)

const (
	mostActive = 200
	mostRecent = 100
)

type operatorPage struct {
	frame
	Active, Recent []listedRun
	// Cut is true when the queue may be longer than Active.
	Cut   bool
	Stuck int
}

type listedRun struct {
	store.ListedRun
	Badge        badge
	Change, Link string
}

func (s Site) operator(w http.ResponseWriter, r *http.Request) {
	if !s.isOperator(r) {
		s.askForToken(w)
		return
	}
	active, err := s.Store.Runs.Active(r.Context(), mostActive)
	var recent []store.ListedRun
	if err == nil {
		recent, err = s.Store.Runs.Recent(r.Context(), mostRecent, s.Retention)
	}
	if err != nil {
		s.unavailable(w, r, err)
		return
	}
	folder := "runs/"
	if strings.HasSuffix(r.URL.Path, "/") {
		folder = ""
	}
	respond(s, w, http.StatusOK, "operator.html", operatorPage{
		frame: frame{Title: "Runs", Live: `"always"`}, Active: s.listed(active, folder), Recent: s.listed(recent, folder), Cut: len(active) == mostActive,
		Stuck: s.StuckRuns(),
	})
}

func (s Site) askForToken(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Basic realm="loadgate", charset="UTF-8"`)
	s.notice(w, http.StatusUnauthorized, "This page is the operator's", "Sign in with any name, and `LOADGATE_OPERATOR_TOKEN` as the password.")
}

// isOperator takes the token as a browser's password or as a bearer token, and never from the
// address, which proxies log. Comparing hashes hides its length too.
func (s Site) isOperator(r *http.Request) bool {
	_, given, ok := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !ok && strings.EqualFold(scheme, "Bearer") {
		given = token
	}
	got, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(s.OperatorToken))
	return s.OperatorToken != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (s Site) listed(runs []store.ListedRun, folder string) []listedRun {
	rows := make([]listedRun, len(runs))
	for i, run := range runs {
		rows[i] = listedRun{run, statusBadge(run.Status), changeName(run.Number, run.Sweep), folder + s.RunLink(run.ID)}
		if run.Status == store.Reported {
			rows[i].Badge = verdictBadge(run.Verdict)
		}
	}
	return rows
}
