package setup

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Options is what the operator chose.
type Options struct {
	// PublicURL is where GitHub will reach the server.
	PublicURL string
	// GitHubURL is the web address, not the API's.
	GitHubURL string
	// Organization owns the App. When it is empty, the person who is signed in does.
	Organization string
	Name         string
	// Fix asks for write access to contents, which `/loadtest fix` needs.
	Fix    bool
	Dir    string
	Listen string
}

const maxNameLength = 34

var accountName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

// plan is validated Options.
type plan struct {
	Options
	web, api *url.URL
}

func newPlan(o Options) (plan, error) {
	public, ok := parseAddress(o.PublicURL)
	if !ok {
		return plan{}, errors.New("--url must be the address at which GitHub will reach the server, such as https://loadgate.example.com")
	}
	o.PublicURL = strings.TrimSuffix(public.String(), "/webhook")
	web, ok := parseAddress(o.GitHubURL)
	if !ok || (web.Path != "" && web.Path != "/api/v3") {
		return plan{}, errors.New("--github must be GitHub's web address with no path, such as https://github.example.com")
	}
	web.Path, web.Host = "", strings.ToLower(web.Host)
	if o.Organization != "" && !accountName.MatchString(o.Organization) {
		return plan{}, errors.New("--org must be the organization's name as it appears in its URL, such as acme")
	}
	if utf8.RuneCountInString(o.Name) > maxNameLength {
		return plan{}, errors.New("--name is longer than the 34 characters that GitHub allows")
	}
	// Names are unique across a GitHub, so the plain one is likely taken.
	suggested := strings.TrimRight("loadgate-"+o.Organization, "-")
	o.Name = cmp.Or(o.Name, suggested[:min(len(suggested), maxNameLength)])

	api := web.JoinPath("/api/v3/")
	host := strings.TrimPrefix(strings.TrimPrefix(web.Host, "www."), "api.")
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		web.Host, api.Host, api.Path = host, "api."+host, "/"
	}
	return plan{Options: o, web: web, api: api}, nil
}

// parseAddress takes a bare host for an HTTPS one.
func parseAddress(text string) (*url.URL, bool) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, false
	}
	u.Path = strings.TrimRight(u.Path, "/")
	return u, u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == "" && (u.Scheme == "https" || u.Scheme == "http")
}

// appSettingsURL is the owner's list of Apps, or a page below it.
func (p plan) appSettingsURL(below string) string {
	if p.Organization == "" {
		return p.web.JoinPath("settings/apps", below).String()
	}
	return p.web.JoinPath("organizations", p.Organization, "settings/apps", below).String()
}

type manifest struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	URL         string            `json:"url"`
	Hook        hook              `json:"hook_attributes"`
	RedirectURL string            `json:"redirect_url"`
	Public      bool              `json:"public"`
	Permissions map[string]string `json:"default_permissions"`
	Events      []string          `json:"default_events"`
}

type hook struct {
	URL    string `json:"url"`
	Active bool   `json:"active"`
}

func (p plan) manifest(redirectURL string) manifest {
	permissions := map[string]string{
		"checks":        "write",
		"contents":      "read",
		"deployments":   "read",
		"issues":        "read",
		"merge_queues":  "read",
		"metadata":      "read",
		"pull_requests": "write",
	}
	if p.Fix {
		// These open a pull request, and follow its checks.
		permissions["contents"], permissions["statuses"] = "write", "read"
	}
	return manifest{
		Name:        p.Name,
		Description: "Load-tests each pull request against its base.",
		URL:         p.PublicURL,
		Hook:        hook{URL: p.PublicURL + "/webhook", Active: true},
		RedirectURL: redirectURL,
		Permissions: permissions,
		Events:      []string{"check_run", "check_suite", "deployment_status", "issue_comment", "merge_group", "pull_request"},
	}
}
