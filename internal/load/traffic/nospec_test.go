package traffic_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

// rule is a field that a service wants, and what it says of a value that will not do.
type rule struct {
	path, demand string
	fits         func(any) bool
}

func isType[T any](value any) bool { _, ok := value.(T); return ok }

func holds(text string) func(any) bool {
	return func(value any) bool { return strings.Contains(fmt.Sprint(value), text) }
}

var bookRules = []rule{
	{"title", "be a string", isType[string]},
	{"pages", "be an integer", isType[float64]},
	{"contact", "be a valid email", holds("@example.com")},
	{"cover_url", "be a URL", holds("://")},
	{"tags", "be an array", isType[[]any]},
	{"kind", "be one of: novel, poem", holds("novel")},
	{"author.name", "be a string", isType[string]},
}

// complaint is a broken rule. Its demand is empty when the field is missing.
type complaint struct{ path, demand string }

func complaints(body object) []complaint {
	var all []complaint
	for _, r := range bookRules {
		var value any = body
		for step := range strings.SplitSeq(r.path, ".") {
			parent, _ := value.(object)
			value = parent[step]
		}
		if value == nil {
			all = append(all, complaint{path: r.path})
		} else if !r.fits(value) {
			all = append(all, complaint{r.path, "must " + r.demand})
		}
	}
	return all
}

func (c complaint) or(missing string) string {
	if c.demand == "" {
		return missing
	}
	return c.demand
}

func listOf[T any](all []complaint, spell func(complaint) T) (list []T) {
	for _, c := range all {
		list = append(list, spell(c))
	}
	return list
}

func TestWithNoSpecFieldsComeFromTheServicesErrors(t *testing.T) {
	t.Parallel()
	for name, spell := range map[string]func([]complaint) any{
		"pydantic": func(all []complaint) any {
			return object{"detail": listOf(all, func(c complaint) object {
				return object{"loc": strings.Split("body."+c.path, "."), "msg": c.or("Field required"), "input": object{}}
			})}
		},
		"zod": func(all []complaint) any {
			return object{"issues": listOf(all, func(c complaint) object {
				return object{"path": strings.Split(c.path, "."), "message": c.or("Required")}
			})}
		},
		"Spring": func(all []complaint) any {
			return object{"path": "/books", "errors": listOf(all, func(c complaint) object { return object{"field": c.path, "defaultMessage": c.or("must not be null")} })}
		},
		"class-validator": func(all []complaint) any {
			return object{"statusCode": 400, "message": listOf(all, func(c complaint) string { return c.path + " " + c.or("should not be empty") })}
		},
		"Django REST framework": func(all []complaint) any {
			byField := object{}
			for _, c := range all {
				byField[c.path] = []string{c.or("This field is required.")}
			}
			return byField
		},
		"one sentence at a time": func(all []complaint) any { return object{"error": all[0].path + " " + all[0].or("is required")} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service := &recorder{judge: func(body object, _ []object) (int, any) {
				if broken := complaints(body); broken != nil {
					return 400, spell(broken)
				}
				return 201, nil
			}}
			if problem := (rig{picks: picks(t, "POST /books"), base: service, head: service}).validated(t).problem("POST /books"); problem != nil {
				t.Error(problem.Message)
			}
		})
	}
}

func TestAGuessedIDComesFromACreator(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch id := decode(r)["category_id"]; {
		case r.URL.Path == "/categories" || id == 71.0:
			reply(w, 201, object{"id": 71})
		case id == nil:
			reply(w, 400, object{"error": "category_id is required"})
		default:
			reply(w, 400, object{"error": "no such category"})
		}
	})
	rig{picks: picks(t, "POST /books"), base: service, head: service, adjust: func(in *traffic.Input) {
		in.Creators = true
		for _, route := range picks(t, "POST /categories", "GET /categories/{id}") {
			in.Routes = append(in.Routes, route.Endpoint)
		}
	}}.validated(t).succeeds()
}
