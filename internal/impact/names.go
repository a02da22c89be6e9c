package impact

import (
	"strings"
	"unicode"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// foldName makes getOrder, GetOrder, get_order and get-order the same.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// indexNames maps the names that generators give to handlers to their operations.
func indexNames(spec *openapi.Spec) map[string][]endpoint.Endpoint {
	byID, derived := map[string][]endpoint.Endpoint{}, map[string][]endpoint.Endpoint{}
	for _, op := range spec.All() {
		if id := foldName(op.ID); id != "" {
			byID[id] = append(byID[id], op.Endpoint)
		}
		for _, name := range derivedNames(op) {
			derived[foldName(name)] = append(derived[foldName(name)], op.Endpoint)
		}
	}
	for name, endpoints := range derived {
		if name != "" && len(endpoints) == 1 && byID[name] == nil {
			byID[name] = endpoints
		}
	}
	return byID
}

func derivedNames(op openapi.Operation) []string {
	if op.ID == "" {
		return []string{op.Method + op.Template, op.Template + op.Method}
	}
	// An id may be qualified by a module or a controller: orders.views.get_order, Orders_get.
	if i := strings.LastIndexAny(op.ID, "./:#"); i >= 0 {
		// Connect's ids are package.Service.Method, and its handlers are known as Service_Method.
		return []string{op.ID[i+1:], op.ID[strings.LastIndexByte(op.ID[:i], '.')+1:]}
	}
	return nil
}
