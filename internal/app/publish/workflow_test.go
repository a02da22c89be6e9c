package publish

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	gh "github.com/google/go-github/v62/github"

	"github.com/loadgate/loadgate/report"
)

// thread answers a job's token as GitHub's REST API does, with a comment to a page.
type thread struct {
	comments []gh.IssueComment
	readOnly bool
}

func (th *thread) workflow(t *testing.T) Workflow {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /repos/acme/shop/pulls/7", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"head":{"sha":"newest"}}`) })
	mux.HandleFunc("GET /repos/acme/shop/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		if page < len(th.comments) {
			w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, page+1))
		}
		_ = json.NewEncoder(w).Encode(th.comments[page-1 : min(page, len(th.comments))])
	})
	mux.HandleFunc("POST /repos/acme/shop/issues/7/comments", func(_ http.ResponseWriter, r *http.Request) {
		comment := gh.IssueComment{ID: new(int64(len(th.comments) + 1)), User: &gh.User{Type: new("Bot")}}
		_ = json.NewDecoder(r.Body).Decode(&comment)
		th.comments = append(th.comments, comment)
	})
	mux.HandleFunc("PATCH /repos/acme/shop/issues/comments/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		_ = json.NewDecoder(r.Body).Decode(&th.comments[id-1])
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer ghs_job" || r.URL.Path == "/user" || th.readOnly && r.Method != http.MethodGet {
			http.Error(w, `{"message":"Resource not accessible by integration"}`, http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return Workflow{APIURL: server.URL, Token: "ghs_job", Repository: "acme/shop", Pull: 7, Head: "newest"}
}

func TestAWorkflowKeepsOneComment(t *testing.T) {
	t.Parallel()
	pasted := workflowMarker + " pasted"
	th := &thread{comments: []gh.IssueComment{{ID: new(int64(1)), Body: new(pasted), User: &gh.User{Type: new("User")}}}}
	job := th.workflow(t)
	overtaken := job
	overtaken.Head = "older"
	quiet := report.Policy{CommentOnChanges: true}
	for _, step := range []struct {
		job          Workflow
		policy       report.Policy
		reason, want string
		comments     int
	}{
		{job, quiet, "held back", "pasted", 1},
		{job, report.Policy{}, "first", "first", 2},
		{job, quiet, "second", "second", 2},
		{overtaken, report.Policy{}, "stale", "second", 2},
	} {
		err := step.job.Comment(t.Context(), report.Report{Verdict: report.Skipped, Reason: "the " + step.reason, Policy: step.policy})
		last := th.comments[len(th.comments)-1].GetBody()
		if err != nil || len(th.comments) != step.comments || !strings.Contains(last, step.want) || th.comments[0].GetBody() != pasted {
			t.Fatalf("after the %s report there are %d comments, ending in %q (%v)", step.reason, len(th.comments), last, err)
		}
	}
}

func TestAWorkflowThatMayNotCommentSaysSo(t *testing.T) {
	t.Parallel()
	err := (&thread{readOnly: true}).workflow(t).Comment(t.Context(), report.Report{Verdict: report.Skipped})
	if !strings.Contains(fmt.Sprint(err), "not accessible") {
		t.Errorf("got %v", err)
	}
}
