package replies_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"
)

// jobs accepts work that takes so long. Its status address holds the time at which it is done.
func jobs(takes time.Duration, inHeader bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		address := fmt.Sprint("/jobs?until=", time.Now().Add(takes).UnixMilli())
		body := fmt.Sprintf(`{"job":{"status_url":%q}}`, address)
		if inHeader {
			w.Header().Set("Location", address)
			body = ""
		}
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprint(w, body)
	}
}

func jobStatus(w http.ResponseWriter, r *http.Request) {
	if until, _ := strconv.ParseInt(r.FormValue("until"), 10, 64); time.Now().UnixMilli() < until {
		fmt.Fprint(w, `{"state":"running"}`)
	} else {
		fmt.Fprint(w, `{"state":"done"}`)
	}
}

func TestWorkAfterA202(t *testing.T) {
	const said = "pass is faster; it answers 202, so only the acceptance was timed"
	accepts := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }
	trial{rest: jobStatus, routes: map[string]route{
		"POST /unseen":  {base: accepts, want: said},
		"POST /same":    {base: jobs(100*time.Millisecond, true), want: said},
		"POST /located": {base: jobs(0, true), head: jobs(time.Hour, true), want: "regression takes more than", says: "by their status addresses"},
		"POST /linked":  {base: jobs(0, false), head: jobs(time.Hour, false), want: "regression"},
	}}.run(t)
}
