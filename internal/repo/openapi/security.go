package openapi

import (
	"context"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

func (l *loader) requirements(n *node) openapi3.SecurityRequirements {
	requirements := openapi3.SecurityRequirements{}
	for _, item := range l.follow(n).items() {
		requirement := openapi3.SecurityRequirement{}
		if item.scalar() {
			requirement[item.word()] = []string{}
		}
		for _, m := range item.entries() {
			requirement[m.key] = append([]string{}, m.value.strings()...)
		}
		requirements = append(requirements, requirement)
	}
	return requirements
}

func (l *loader) securityScheme(n *node) *openapi3.SecurityScheme {
	scheme := &openapi3.SecurityScheme{
		Extensions:  n.extensions(),
		Type:        n.get("type").word(),
		Description: n.get("description").string(),
	}
	switch kind := strings.ToLower(scheme.Type); kind {
	case "basic", "bearer":
		scheme.Type, scheme.Scheme = "http", kind
	case "http":
		scheme.Type, scheme.Scheme = kind, strings.ToLower(n.get("scheme").word())
		scheme.BearerFormat = n.get("bearerFormat").word()
	case "apikey":
		scheme.Type, scheme.In, scheme.Name = "apiKey", strings.ToLower(n.get("in").word()), n.get("name").word()
	case "oauth2":
		scheme.Type, scheme.Flows = kind, oauthFlows(n)
	case "openidconnect":
		scheme.Type, scheme.OpenIdConnectUrl = "openIdConnect", n.get("openIdConnectUrl").word()
	case "mutualtls":
		return scheme
	}
	if err := scheme.Validate(context.Background()); err != nil {
		l.warn(n, "the security scheme is not valid: %v", err)
	}
	return scheme
}

func oauthFlows(scheme *node) *openapi3.OAuthFlows {
	declared := scheme.get("flows").entries()
	if name := scheme.get("flow").word(); name != "" {
		declared = []member{{name, scheme}}
	}
	flows := &openapi3.OAuthFlows{}
	for _, m := range declared {
		flow := &openapi3.OAuthFlow{
			AuthorizationURL: m.value.get("authorizationUrl").word(),
			TokenURL:         m.value.get("tokenUrl").word(),
			RefreshURL:       m.value.get("refreshUrl").word(),
			Scopes:           map[string]string{},
		}
		for _, scope := range m.value.get("scopes").entries() {
			flow.Scopes[scope.key] = scope.value.string()
		}
		// Each case's second name is Swagger 2's.
		switch m.key {
		case "implicit":
			flows.Implicit = flow
		case "password":
			flows.Password = flow
		case "clientCredentials", "application":
			flows.ClientCredentials = flow
		case "authorizationCode", "accessCode":
			flows.AuthorizationCode = flow
		}
	}
	return flows
}
