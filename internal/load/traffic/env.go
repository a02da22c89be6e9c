package traffic

import (
	"encoding/json"
	"strings"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/config"
)

// Side is a running service and the credentials for it.
type Side struct {
	URL string
	// Auth has its ${NAME} references expanded.
	Auth config.Auth
	// Lookup fills in ${NAME} under `requests:`. It may be nil.
	Lookup func(name string) (string, bool)
	// Listener is one that the service and k6 can reach. Without one, generated URLs lead nowhere.
	Listener *Listener
}

// sideSettings is a Side as the runtime reads it.
type sideSettings struct {
	URL       string            `json:"url"`
	Listener  string            `json:"listener,omitempty"`
	TicketURL string            `json:"ticketUrl,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	Cookies   map[string]string `json:"cookies,omitempty"`
	Basic     string            `json:"basic,omitempty"`
	Bearer    string            `json:"bearer,omitempty"`
	APIKey    string            `json:"apiKey,omitempty"`
	OAuth2    *oauth2Settings   `json:"oauth2,omitempty"`
	Login     *loginSettings    `json:"login,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`
	// Secrets are struck from whatever the runtime quotes.
	Secrets []string `json:"secrets,omitempty"`
}

type oauth2Settings struct {
	TokenURL     string `json:"tokenUrl"`
	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret"`
	Scope        string `json:"scope"`
}

type loginSettings struct {
	Path  string          `json:"path"`
	Body  json.RawMessage `json:"body,omitempty"`
	Basic string          `json:"basic,omitempty"`
	Token string          `json:"token,omitempty"`
}

// Env is the environment that tells the script where the sides are and how to log in. It holds
// secrets. It is the plan's method because only the plan knows which ${NAME}s its requests use.
func (p *Plan) Env(base, head Side) []string {
	return []string{
		"LOADGATE_BASE=" + string(mustJSON(p.settings("base", base))),
		"LOADGATE_HEAD=" + string(mustJSON(p.settings("head", head))),
	}
}

func (p *Plan) settings(name string, side Side) sideSettings {
	auth := side.Auth
	s := sideSettings{
		URL: side.URL, Headers: auth.Headers, Cookies: auth.Cookies, Basic: userAndPassword(auth.Basic),
		Bearer: auth.Bearer, APIKey: auth.APIKey, Variables: map[string]string{}, Secrets: auth.Secrets(),
	}
	if l := side.Listener; l != nil {
		s.Listener, s.TicketURL = l.URL, l.URL+l.ticketPath+name
	}
	if o := auth.OAuth2; o != nil {
		s.OAuth2 = &oauth2Settings{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scope: strings.Join(o.Scopes, " ")}
	}
	if l := auth.Login; l != nil {
		s.Login = &loginSettings{Path: l.Request.Path, Body: l.Body, Basic: userAndPassword(l.Basic), Token: l.Token}
	}
	for _, name := range p.variables() {
		if side.Lookup == nil {
			break
		}
		if value, ok := side.Lookup(name); ok {
			s.Variables[name] = value
			s.Secrets = append(s.Secrets, value)
		}
	}
	return s
}

// variables are the ${NAME}s in the user's own values. One in a spec's example is only text.
func (p *Plan) variables() []string {
	var names []string
	note := func(name string) (string, bool) {
		names = append(names, name)
		return "", true
	}
	for _, r := range p.Recipes {
		r.Walk(func(node *values.Node) {
			if node.Kind == values.Fixed {
				_, _ = config.ExpandJSON(node.Values[0], note) // It fails only on a name that note lacks.
			}
		})
	}
	return names
}

func userAndPassword(basic *config.Basic) string {
	if basic == nil {
		return ""
	}
	return basic.Username + ":" + basic.Password
}

// ListLazily is a variable that has k6 fetch a list of ids only once an operation needs it. It is for a pass
// that adds few rows, where one slow list must not hold up, or be blamed on, the other operations.
const ListLazily = "LOADGATE_LIST_LAZILY=1"
