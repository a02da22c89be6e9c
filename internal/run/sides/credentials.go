package sides

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

// credentials fills in one service's auth section from the run's secrets.
type credentials struct {
	workspace *Workspace
	unit      *policy.Unit
}

func (w *Workspace) secret(name string) (string, bool) {
	if w.Secret == nil {
		return "", false
	}
	return w.Secret(name)
}

// hiddenSecret is secret for a value that goes where a message may quote it.
func (w *Workspace) hiddenSecret(name string) (string, bool) {
	value, ok := w.secret(name)
	w.Redactor.Add(value)
	return value, ok
}

// check finds a ${NAME} under auth that nothing will fill in, and a token URL that is not
// allowed. The run's own variables have no values yet, so any will do for them.
func (c credentials) check() error {
	auth, err := c.unit.Auth.Expand(func(name string) (string, bool) {
		if value, ok := c.workspace.secret(name); ok {
			return value, true
		}
		_, inEnv := c.unit.Head.Env[name]
		return "1", c.workspace.Change.Settings.Target == nil && (inEnv || service.Sets(c.unit.Head, name))
	})
	if err != nil {
		return fmt.Errorf("`auth`: %w", err)
	}
	// A program under `needs`, such as a stand-in for the identity provider, is on loopback.
	if auth.OAuth2 != nil && strings.Contains(auth.OAuth2.TokenURL, "://") && !c.onOwnPort(c.unit.Auth.OAuth2.TokenURL) {
		if c.workspace.Sandbox != nil && c.workspace.Change.Settings.Target == nil {
			return errors.New("`auth.oauth2.token_url` names another host, which the server's sandbox keeps out of reach: " +
				"start a stand-in for it under `needs`, and write http://127.0.0.1:${NAME_PORT}/…")
		}
		if err := c.workspace.checkHost(auth.OAuth2.TokenURL); err != nil {
			return fmt.Errorf("`auth.oauth2.token_url`: %w", err)
		}
	}
	return nil
}

// onOwnPort reports whether an unexpanded URL names a program that the run itself starts.
func (c credentials) onOwnPort(address string) bool {
	variables := []string{"PORT"}
	for _, need := range c.unit.Head.Needs {
		variables = append(variables, need.PortVariable())
	}
	for _, variable := range variables {
		for _, host := range []string{"127.0.0.1", "localhost"} {
			if c.workspace.Change.Settings.Target == nil && strings.HasPrefix(address, "http://"+host+":${"+variable+"}/") {
				return true
			}
		}
	}
	return false
}

// lookup answers ${NAME} for a side, which is nil when it is deployed.
func (c credentials) lookup(side *service.Side) func(name string) (string, bool) {
	if side == nil {
		return c.workspace.hiddenSecret
	}
	return side.Lookup
}

// forSide gives a side's address and credentials, and makes the latter known as secrets.
func (c credentials) forSide(url string, side *service.Side) (traffic.Side, error) {
	lookup := c.lookup(side)
	auth, err := c.unit.Auth.Expand(lookup)
	if err != nil {
		return traffic.Side{}, fmt.Errorf("`auth`: %w", err)
	}
	c.workspace.Redactor.Add(auth.Secrets()...)
	return traffic.Side{URL: url, Auth: auth, Lookup: lookup}, nil
}

// fixedHeaders are the credentials that need no login, for a service that guards its spec.
func fixedHeaders(auth config.Auth) http.Header {
	header := http.Header{}
	if auth.Bearer != "" {
		header.Set("Authorization", "Bearer "+auth.Bearer)
	}
	if auth.Basic != nil {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(auth.Basic.Username+":"+auth.Basic.Password)))
	}
	if auth.APIKey != "" {
		header.Set("X-Api-Key", auth.APIKey)
	}
	var cookies []string
	for name, value := range auth.Cookies {
		cookies = append(cookies, name+"="+value)
	}
	if len(cookies) > 0 {
		header.Set("Cookie", strings.Join(cookies, "; "))
	}
	for name, value := range auth.Headers {
		header.Set(name, value)
	}
	return header
}

// LearnSecrets tells the redactor of the secrets that the config names. A side does so as it starts,
// but a model is first asked before that, and a resumed run may start no side.
func (w *Workspace) LearnSecrets() {
	for _, u := range w.Change.Settings.Units {
		lookup := func(name string) (string, bool) {
			if w.Change.Settings.Target == nil && service.Sets(u.Head, name) {
				return "", false
			}
			return w.hiddenSecret(name)
		}
		// An unset variable is reported by the action that needs it.
		for _, recipe := range []config.Service{u.Base, u.Head} {
			for _, value := range recipe.Env {
				_, _ = config.Expand(value, lookup)
			}
		}
		if auth, err := u.Auth.Expand(lookup); err == nil {
			w.Redactor.Add(auth.Secrets()...)
		}
	}
}
