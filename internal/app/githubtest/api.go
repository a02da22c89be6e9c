package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"
)

// Quota is the hourly limit that every answer reports, with one request spent.
const Quota = 5000

// object is a JSON object that the stand-in sends.
type object map[string]any

// answer is a handler's reply. Handlers run one at a time.
type answer struct {
	status int
	body   any
	// next is the URL of the next page.
	next string
}

func refuse(status int, message string) answer {
	return answer{status: status, body: object{"message": message}}
}

var notFound = refuse(http.StatusNotFound, "Not Found")

func (g *GitHub) api() http.Handler {
	r := chi.NewRouter()
	r.NotFound(g.handle(func(*http.Request) answer { return notFound }))
	r.Get("/app", g.asApp(func(*http.Request) answer {
		return answer{status: http.StatusOK, body: object{"id": AppID, "slug": appSlug}}
	}))
	r.Post("/app/installations/{installation}/access_tokens", g.asApp(g.createToken))
	r.Get("/app/hook/deliveries", g.asApp(g.listDeliveries))
	r.Post("/app/hook/deliveries/{id}/attempts", g.asApp(g.redeliver))
	r.Delete("/installation/token", g.asInstallation(g.revokeToken))
	r.Route("/repos/"+Repository, func(r chi.Router) {
		g.proposalRoutes(r)
		r.Get("/", g.withAccess(func(*http.Request) answer { return answer{status: http.StatusOK, body: g.repositoryJSON()} }))
		r.Get("/installation", g.asApp(g.getInstallation))
		r.Get("/pulls/{number}", g.withAccess(g.getPull))
		r.Get("/collaborators/{user}/permission", g.withAccess(getPermission))
		r.Get("/issues/{number}", g.withAccess(g.getIssue))
		r.Get("/issues/{number}/comments", g.withAccess(g.listComments))
		r.Post("/issues/{number}/comments", g.withAccess(g.createComment))
		r.Patch("/issues/comments/{id}", g.withAccess(g.editComment))
		r.Post("/issues/comments/{id}/reactions", g.withAccess(g.createReaction))
		r.Post("/check-runs", g.withAccess(g.createCheck))
		r.Patch("/check-runs/{id}", g.withAccess(g.updateCheck))
		r.Get("/commits/{sha}/check-runs", g.withAccess(g.listChecks))
		r.Get("/deployments", g.withAccess(g.listDeployments))
		r.Get("/deployments/{id}/statuses", g.withAccess(g.listStatuses))
	})
	r.Get("/installation/repositories", g.asInstallation(func(*http.Request) answer {
		return answer{status: http.StatusOK, body: object{"total_count": 1, "repositories": []object{g.repositoryJSON()}}}
	}))
	return r
}

func (g *GitHub) handle(handler func(*http.Request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		a := handler(r)
		if a.next != "" {
			w.Header().Set("Link", fmt.Sprintf(`<%s>; rel="next"`, a.next))
		}
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.Header().Set("X-RateLimit-Limit", strconv.Itoa(Quota))
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(Quota-1))
		w.WriteHeader(a.status)
		if a.body != nil {
			_ = json.NewEncoder(w).Encode(a.body)
		}
	}
}

// page returns the requested page of items: 30 of them unless asked, and 100 at most.
func page(r *http.Request, items []object) answer {
	query := r.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil || size < 1 {
		size = 30
	}
	size = min(size, 100)
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)

	start, end := min((number-1)*size, len(items)), min(number*size, len(items))
	a := answer{status: http.StatusOK, body: append([]object{}, items[start:end]...)}
	if end < len(items) {
		query.Set("page", strconv.Itoa(number+1))
		a.next = "http://" + r.Host + r.URL.Path + "?" + query.Encode()
	}
	return a
}

func numberIn(r *http.Request, name string) int64 {
	n, _ := strconv.ParseInt(chi.URLParam(r, name), 10, 64)
	return n
}

func getPermission(r *http.Request) answer {
	switch chi.URLParam(r, "user") {
	case Writer:
		return answer{status: http.StatusOK, body: object{"permission": "write", "role_name": "maintain"}}
	case Reader:
		return answer{status: http.StatusOK, body: object{"permission": "read", "role_name": "triage"}}
	default:
		return notFound
	}
}
