package run

import (
	"context"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// learnSecrets tells the redactor of the secrets that the config names. A side does so as it starts,
// but a model is first asked before that, and a resumed run may start none.
func (r *runner) learnSecrets(ctx context.Context) {
	if r.loadSettings(ctx) != nil {
		return
	}
	lookup := func(name string) (string, bool) {
		if name == "DATABASE_URL" || strings.HasSuffix(name, "PORT") || strings.HasPrefix(name, "PG") {
			return "", false // The run's own variable stands in for the user's.
		}
		return r.hiddenSecret(name)
	}
	for _, u := range r.settings.Units {
		// An unset variable is reported by the action that needs it.
		for _, service := range []config.Service{u.Base, u.Head} {
			for _, value := range service.Env {
				_, _ = config.Expand(value, lookup)
			}
		}
		if auth, err := u.Auth.Expand(lookup); err == nil {
			r.redactor.Add(auth.Secrets()...)
		}
	}
}
