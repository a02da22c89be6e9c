package githubtest

import (
	"crypto/rand"
	"net/http"
)

// MakePublic changes the repository, which starts out private.
func (g *GitHub) MakePublic() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.public = true
}

// Install returns the event of an action on the App's installation: created or deleted for the whole,
// and added or removed for the repository alone.
func (g *GitHub) Install(action string) Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.uninstalled = action == "deleted" || action == "removed"
	name, list := "installation", "repositories"
	if action == "added" || action == "removed" {
		name, list = "installation_repositories", "repositories_"+action
	}
	return Event{id: rand.Text(), name: name, payload: object{
		"action": action, "installation": object{"id": InstallationID}, list: []object{{"id": RepositoryID, "full_name": Repository}},
	}}
}

func (g *GitHub) getInstallation(*http.Request) answer {
	if g.uninstalled {
		return notFound
	}
	return answer{status: http.StatusOK, body: object{"id": InstallationID}}
}
