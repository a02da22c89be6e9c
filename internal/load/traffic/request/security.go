package request

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// Scheme is a place for a credential.
type Scheme struct {
	// Kind is "basic" or "bearer", or for an API key "header", "query" or "cookie".
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// Prefix goes before a token, as "Bearer " does.
	Prefix string `json:"prefix,omitempty"`
}

var describedPrefix = regexp.MustCompile("\\b(Bearer)\\b|[\"'`:] ?(Token|JWT)\\b")

// Security lists the schemes that an endpoint takes. One that names none gets all of the spec's,
// since specs often leave them out.
func (c *Catalog) Security(e endpoint.Endpoint) []Scheme {
	if named := c.namedSecurity(e); len(named) > 0 || c.isLogin(e) {
		return named
	}
	return c.Schemes()
}

// Schemes lists all of the spec's schemes.
func (c *Catalog) Schemes() []Scheme {
	return c.schemes(slices.Sorted(maps.Keys(c.securitySchemes())))
}

func (c *Catalog) namedSecurity(e endpoint.Endpoint) []Scheme {
	op, ok := c.Operation(e)
	if !ok {
		return nil
	}
	var names []string
	for _, requirement := range op.Security {
		names = append(names, slices.Sorted(maps.Keys(requirement))...)
	}
	return c.schemes(names)
}

func (c *Catalog) securitySchemes() openapi3.SecuritySchemes {
	if c.spec == nil || c.spec.Doc == nil || c.spec.Doc.Components == nil {
		return nil
	}
	return c.spec.Doc.Components.SecuritySchemes
}

func (c *Catalog) schemes(names []string) []Scheme {
	var all []Scheme
	for _, name := range names {
		if ref := c.securitySchemes()[name]; ref != nil && ref.Value != nil && ref.Value.Type != "mutualTLS" {
			all = append(all, scheme(ref.Value))
		}
	}
	return unique(all)
}

func scheme(s *openapi3.SecurityScheme) Scheme {
	switch kind := strings.ToLower(s.Scheme); {
	case s.Type == "apiKey":
		found := Scheme{Kind: s.In, Name: s.Name}
		if match := describedPrefix.FindStringSubmatch(s.Description); match != nil && strings.EqualFold(s.Name, "Authorization") {
			found.Prefix = match[1] + match[2] + " "
		}
		return found
	case kind == "basic":
		return Scheme{Kind: kind}
	case kind != "" && kind != "bearer":
		return Scheme{Kind: "bearer", Prefix: s.Scheme + " "}
	}
	return Scheme{Kind: "bearer", Prefix: "Bearer "}
}

// TokenPath is the path of the spec's OAuth2 token URL. Its host is dropped: a pull request can
// edit the spec, and must not choose where the client's secret goes.
func (c *Catalog) TokenPath() string {
	schemes := c.securitySchemes()
	for _, name := range slices.Sorted(maps.Keys(schemes)) {
		ref := schemes[name]
		if ref == nil || ref.Value == nil || ref.Value.Flows == nil || ref.Value.Flows.ClientCredentials == nil {
			continue
		}
		address, err := url.Parse(ref.Value.Flows.ClientCredentials.TokenURL)
		if err != nil || address.Path == "" {
			continue
		}
		path := "/" + strings.TrimLeft(address.EscapedPath(), "./")
		for _, op := range c.spec.All() {
			if op.Method == "POST" && op.Template == path && address.Host == "" {
				return op.Path
			}
		}
		return path
	}
	return ""
}

// Login finds the operation that looks like a login, to suggest it in a remedy.
func (c *Catalog) Login() (*Recipe, bool) {
	login := anyWord(`log ?in|sign ?in|tokens?|sessions?|authenticate|auth`)
	password := regexp.MustCompile(`^password$`)
	for _, op := range c.spec.All() {
		words := strings.ToLower(strings.NewReplacer("/", " ", "-", " ", "_", " ").Replace(op.Path))
		if op.Method != "POST" || !login.MatchString(words) || lockoutByPath(op.Endpoint) != "" || strings.Contains(op.Path, "{") ||
			slices.ContainsFunc(createVerbs, func(verb string) bool { return strings.Contains(words, verb) }) {
			continue
		}
		if r := c.draft(op.Endpoint); r.requires(password) || slices.Contains(c.namedSecurity(op.Endpoint), Scheme{Kind: "basic"}) {
			return r, true
		}
	}
	return nil, false
}
