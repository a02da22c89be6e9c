package githubtest

import (
	"net/http"
	"slices"
)

type deployment struct {
	id          int64
	sha         string
	environment string
	// statuses is newest first.
	statuses []object
}

// Deploy adds a status to the commit's deployment to the environment, creating the deployment if
// need be.
func (g *GitHub) Deploy(sha, environment, state, url string) Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.IndexFunc(g.deployments, func(d *deployment) bool { return d.sha == sha && d.environment == environment })
	if i < 0 {
		i, g.deployments = len(g.deployments), append(g.deployments, &deployment{id: g.nextID(), sha: sha, environment: environment})
	}
	d, status := g.deployments[i], object{"id": g.nextID(), "state": state, "environment_url": url}
	d.statuses = slices.Insert(d.statuses, 0, status)
	return g.event("deployment_status", "created", Writer, object{"deployment": d.json(), "deployment_status": status})
}

func (d *deployment) json() object {
	return object{"id": d.id, "sha": d.sha, "environment": d.environment}
}

func (g *GitHub) listDeployments(r *http.Request) answer {
	var items []object
	for _, d := range slices.Backward(g.deployments) {
		if sha := r.URL.Query().Get("sha"); sha == "" || sha == d.sha {
			items = append(items, d.json())
		}
	}
	return page(r, items)
}

func (g *GitHub) listStatuses(r *http.Request) answer {
	for _, d := range g.deployments {
		if d.id == numberIn(r, "id") {
			return page(r, d.statuses)
		}
	}
	return notFound
}
