package run

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
)

func (r *runner) secret(name string) (string, bool) {
	if r.Secret == nil {
		return "", false
	}
	return r.Secret(name)
}

// hiddenSecret is secret for a value that goes where a message may quote it.
func (r *runner) hiddenSecret(name string) (string, bool) {
	value, ok := r.secret(name)
	r.redactor.Add(value)
	return value, ok
}

// checkSecrets finds a ${NAME} under auth that nothing will fill in, and a token URL that is not
// allowed. The run's own variables have no values yet, so any will do for them.
func (st *stage) checkSecrets() error {
	auth, err := st.Auth.Expand(func(name string) (string, bool) {
		if value, ok := st.run.secret(name); ok {
			return value, true
		}
		_, inEnv := st.Head.Env[name]
		return "1", st.settings.Target == nil && (inEnv || name == "DATABASE_URL" || strings.HasPrefix(name, "PG") || strings.HasSuffix(name, "PORT"))
	})
	if err != nil {
		return fmt.Errorf("`auth`: %w", err)
	}
	// A program under `needs`, such as a stand-in for the identity provider, is on loopback.
	if auth.OAuth2 != nil && strings.Contains(auth.OAuth2.TokenURL, "://") && !st.onOwnPort(st.Auth.OAuth2.TokenURL) {
		if st.run.Sandbox != nil && st.settings.Target == nil {
			return errors.New("`auth.oauth2.token_url` names another host, which the server's sandbox keeps out of reach: " +
				"start a stand-in for it under `needs`, and write http://127.0.0.1:${NAME_PORT}/…")
		}
		if err := st.run.checkHost(auth.OAuth2.TokenURL); err != nil {
			return fmt.Errorf("`auth.oauth2.token_url`: %w", err)
		}
	}
	return nil
}

// onOwnPort reports whether an unexpanded URL names a program that the run itself starts.
func (st *stage) onOwnPort(address string) bool {
	variables := []string{"PORT"}
	for _, need := range st.Head.Needs {
		variables = append(variables, need.PortVariable())
	}
	for _, variable := range variables {
		for _, host := range []string{"127.0.0.1", "localhost"} {
			if st.settings.Target == nil && strings.HasPrefix(address, "http://"+host+":${"+variable+"}/") {
				return true
			}
		}
	}
	return false
}

// trafficSides gives each side's address and credentials, and makes the latter known as secrets.
func (st *stage) trafficSides() (base, head traffic.Side, err error) {
	baseURL, headURL := st.urls()
	if base, err = st.trafficSide(baseURL, st.baseSide); err != nil {
		return base, head, err
	}
	head, err = st.trafficSide(headURL, st.headSide)
	return base, head, err
}

func (st *stage) trafficSide(url string, side *service.Side) (traffic.Side, error) {
	lookup := st.run.hiddenSecret
	if side != nil {
		lookup = side.Lookup
	}
	auth, err := st.Auth.Expand(lookup)
	if err != nil {
		return traffic.Side{}, fmt.Errorf("`auth`: %w", err)
	}
	st.run.redactor.Add(auth.Secrets()...)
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
