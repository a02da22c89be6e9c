package web

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/loadgate/loadgate/internal/app/publish"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
)

// Site serves the pages of a server's runs. Its links between pages are relative, so that they hold
// behind a proxy that adds a prefix.
type Site struct {
	Store *store.Store
	// Key signs the links, and is the same on every receiver.
	Key []byte
	// Retention is how long a link outlives its run's end. Zero is for ever.
	Retention time.Duration
	// OperatorToken opens the list of runs. Without one there is no such page.
	OperatorToken string
	// LinkShowsAll reports whether a run's link opens its logs and its sources' answers too.
	LinkShowsAll func(context.Context, store.Pull) bool
	// StuckRuns counts this process's runs that did not stop.
	StuckRuns func() int
	Log       *slog.Logger
}

// Mount adds the routes, which are all under /runs.
func (s Site) Mount(router chi.Router) {
	router = router.With(privately)
	router.Get("/runs/{id}", s.run)
	router.Get("/runs/{id}/history", s.history)
	router.Get("/runs/*", s.mistyped)
	if s.OperatorToken != "" {
		router.Get("/runs", s.operator)
		router.Get("/runs/", s.operator)
	}
}

// privately keeps a page and its address out of caches, search engines, frames and referrers.
func privately(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy+"; frame-ancestors 'none'")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Robots-Tag", "noindex, nofollow")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// RunLink is the signed address of a run's page, relative to /runs/. It must never be logged.
func (s Site) RunLink(id string) string { return id + "?sig=" + s.sign("run", id) }

// historyLink names a run and no repository, so it expires with the run and cannot reach another's memory.
func (s Site) historyLink(id string, e memory.Endpoint) string {
	query := url.Values{"endpoint": {e.Name}, "sig": {s.sign("history", id, e.Service, e.Name)}}
	if e.Service != "" {
		query.Set("service", e.Service)
	}
	return id + "/history?" + query.Encode()
}

// linkFromHistory opens another run for no longer than the link to this one lasts, and only as far as
// its comment goes. Otherwise one old link would lead from run to run for ever.
func (s Site) linkFromHistory(id, other string) string {
	return other + "?" + url.Values{"from": {id}, "sig": {s.sign("run", other, "from", id)}}.Encode()
}

func (s Site) sign(parts ...string) string {
	mac := hmac.New(sha256.New, s.Key)
	fmt.Fprintf(mac, "%q", parts)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// admit returns the run of a request that is signed for these parts. Otherwise it answers, and the
// same for a wrong signature as for a run that is gone.
func (s Site) admit(w http.ResponseWriter, r *http.Request, id string, parts ...string) (run store.Run, ok bool) {
	var err error
	if hmac.Equal([]byte(r.URL.Query().Get("sig")), []byte(s.sign(parts...))) {
		run, ok, err = s.Store.Runs.Retained(r.Context(), id, s.Retention)
	}
	if err != nil {
		s.unavailable(w, r, err)
	} else if !ok {
		s.refuse(w)
	}
	return run, ok
}

func (s Site) refuse(w http.ResponseWriter) {
	s.notice(w, http.StatusNotFound, "This link does not open a run",
		"It is incomplete, or the run has expired. Follow the link on the pull request, or comment `/loadtest` there to run again.")
}

// mistyped sends an address with one slash too many on to its page. http.Redirect would lose a proxy's prefix.
func (s Site) mistyped(w http.ResponseWriter, r *http.Request) {
	page, slashed := strings.CutSuffix(chi.URLParam(r, "*"), "/")
	if !slashed {
		s.refuse(w)
		return
	}
	w.Header().Set("Location", "../"+url.PathEscape(path.Base(page))+"?"+r.URL.RawQuery)
	w.WriteHeader(http.StatusFound)
}

func (s Site) run(w http.ResponseWriter, r *http.Request) {
	id, from := chi.URLParam(r, "id"), r.URL.Query().Get("from")
	signed := []string{"run", id}
	if from != "" {
		signed = append(signed, "from", from)
		if _, ok := s.admit(w, r, from, signed...); !ok {
			return
		}
	}
	run, ok := s.admit(w, r, id, signed...)
	if !ok {
		return
	}
	source := sourceOf(run)
	// Most requests are a waiting page's, and this spares them the journal.
	if source.live != "" {
		w.Header().Set("ETag", source.live)
		if r.Header.Get("If-None-Match") == source.live {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	pull, err := s.Store.Pulls.Get(r.Context(), run.PullID)
	switch {
	case err != nil:
	case s.isOperator(r) || from == "" && s.LinkShowsAll(r.Context(), pull):
		source.records, err = s.Store.Runs.Journal(r.Context(), run.ID)
	case r.URL.Query().Has("all") && s.OperatorToken != "":
		s.askForToken(w)
		return
	default:
		source.keepToComment()
		if source.FromHistory = from != ""; s.OperatorToken != "" && from == "" {
			source.SignIn = s.RunLink(run.ID) + "&all"
		}
	}
	if err != nil {
		s.unavailable(w, r, err)
		return
	}
	source.Repository, source.Change = pull.Repository.FullName, changeName(pull.Number, run.Sweep)
	source.cloneURL = pull.Repository.CloneURL
	source.ChangeURL = pullURL(pull.Repository.CloneURL, pull.PullRequest())
	if from == "" {
		source.historyLink = func(e memory.Endpoint) string { return s.historyLink(run.ID, e) }
	}
	respond(s, w, http.StatusOK, "run.html", newRunPage(source))
}

func sourceOf(run store.Run) runSource {
	source := runSource{ID: run.ID, Head: run.Head, Started: run.CreatedAt, journalLength: run.JournalLength}
	if run.Status == store.Reported {
		source.result = run.Report
		return source
	}
	source.state = statusBadge(run.Status)
	source.doing, _ = publish.Describe(run)
	switch run.Status {
	case store.Unapproved:
		source.Approval, source.WhyUnapproved = "/loadtest "+run.Head, publish.WhyUnapproved(run)
	case store.Cancelled:
	default:
		source.live = fmt.Sprintf(`"%s.%s.%x.%d.%d.%d"`, run.Status, run.Step, run.Waiting+run.EarlyVerdict, run.Epoch, run.Place, run.JournalLength)
	}
	return source
}

func statusBadge(status store.Status) badge {
	switch status {
	case store.Running:
		return runningBadge
	case store.Cancelled:
		return cancelledBadge
	case store.Unapproved:
		return unapprovedBadge
	default:
		return queuedBadge
	}
}

func changeName(number int, sweep bool) string {
	if sweep {
		return "sweep"
	}
	if number == 0 {
		return "merge queue"
	}
	return fmt.Sprintf("#%d", number)
}

// pullURL is empty when the clone URL does not say where the repository's pages are.
func pullURL(cloneURL string, number int) string {
	u, err := url.Parse(cloneURL)
	if err != nil || number == 0 || u.Scheme != "https" && u.Scheme != "http" {
		return ""
	}
	return fmt.Sprintf("%s://%s%s/pull/%d", u.Scheme, u.Host, strings.TrimSuffix(u.EscapedPath(), ".git"), number)
}

func (s Site) history(w http.ResponseWriter, r *http.Request) {
	id, query := chi.URLParam(r, "id"), r.URL.Query()
	endpoint := memory.Endpoint{Service: query.Get("service"), Name: query.Get("endpoint")}
	run, ok := s.admit(w, r, id, "history", id, endpoint.Service, endpoint.Name)
	if !ok {
		return
	}
	pull, err := s.Store.Pulls.Get(r.Context(), run.PullID)
	var history memory.History
	if err == nil {
		history, err = s.Store.Memory(pull.Repository.ID).History(r.Context(), endpoint)
	}
	var runs map[int]string
	if err == nil {
		numbers := make([]int, len(history.Points))
		for i, point := range history.Points {
			numbers[i] = point.PullRequest
		}
		runs, err = s.Store.Runs.LastResults(r.Context(), pull.Repository.ID, s.Retention, numbers)
	}
	if err != nil {
		s.unavailable(w, r, err)
		return
	}
	linkTo := func(number int) changeLinks {
		links := changeLinks{Pull: pullURL(pull.Repository.CloneURL, number)}
		if other, retained := runs[number]; retained {
			links.Run = "../" + s.linkFromHistory(id, other)
		}
		return links
	}
	respond(s, w, http.StatusOK, "history.html", newHistoryPage(pull.Repository.FullName, history, linkTo))
}

type noticePage struct {
	frame
	Text string
}

func (s Site) notice(w http.ResponseWriter, status int, title, text string) {
	respond(s, w, status, "notice.html", noticePage{frame{Title: title}, text})
}

func (s Site) unavailable(w http.ResponseWriter, r *http.Request, err error) {
	if !errors.Is(r.Context().Err(), context.Canceled) {
		s.Log.Warn("could not read what a page shows", "error", err)
	}
	s.notice(w, http.StatusServiceUnavailable, "The database does not answer", "Try again in a moment.")
}

func respond[Page any](s Site, w http.ResponseWriter, status int, name string, page Page) {
	var html bytes.Buffer
	if err := render(&html, name, page); err != nil {
		s.Log.Error("could not render a page", "page", name, "error", err)
		http.Error(w, "loadgate hit a bug of its own, which the server's log describes", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
}
