package traffic_test

import (
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/k6"
)

// echoes is what the echo server saw of each operation's first request.
func echoes(t *testing.T, r rig, echo func(*http.Request) string) map[string]string {
	t.Helper()
	r.base = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { _, _ = io.WriteString(w, echo(request)) })
	r.head = r.base
	seen := map[string]string{}
	for _, one := range r.planned(t).succeeds() {
		if _, ok := seen[one.Name]; !ok {
			seen[one.Name] = one.Body
		}
	}
	return seen
}

func bodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	return string(body)
}

func TestParameterStyles(t *testing.T) {
	t.Parallel()
	const list, record = "schema: {type: array, example: [a, 'b c']}", "schema: {type: object, example: {x: 1, z: b}}"
	cases := [][2]string{
		{"in: path, " + list, "/a,b%20c"},
		{"in: path, explode: true, " + record, "/x=1,z=b"},
		{"in: path, style: label, explode: true, " + list, "/.a.b%20c"},
		{"in: path, style: label, " + record, "/.x,1,z,b"},
		{"in: path, style: matrix, " + list, "/;p=a,b%20c"},
		{"in: path, style: matrix, explode: true, " + list, "/;p=a;p=b%20c"},
		{"in: path, style: matrix, explode: true, " + record, "/;x=1;z=b"},
		{"in: path, example: 'a/b?c'", "/a%2Fb%3Fc"},
		{"in: query, " + list, "?p=a&p=b%20c"},
		{"in: query, explode: false, " + list, "?p=a,b%20c"},
		{"in: query, " + record, "?x=1&z=b"},
		{"in: query, style: spaceDelimited, " + list, "?p=a%20b%20c"},
		{"in: query, style: pipeDelimited, " + list, "?p=a%7Cb%20c"},
		{"in: query, style: deepObject, schema: {type: object, example: {x: {w: 1}, z: b}}", "?p%5Bx%5D%5Bw%5D=1&p%5Bz%5D=b"},
		{"in: query, allowReserved: true, example: 'a/b:c'", "?p=a/b:c"},
		{"in: query, content: {application/json: {" + record + "}}", "?p=%7B%22x%22%3A1%2C%22z%22%3A%22b%22%7D"},
		{"in: header, " + list, "a,b c"},
		{"in: header, explode: true, " + record, "x=1,z=b"},
		{"in: cookie, example: 'a;b'", "p=a%3Bb"},
	}
	spec, want := "paths:\n", map[string]string{}
	for i, c := range cases {
		path := fmt.Sprint("/case", i)
		template := path
		if strings.HasPrefix(c[0], "in: path") {
			template += "/{p}"
		}
		spec += fmt.Sprintf("  %s: {get: {parameters: [{name: p, required: true, %s}]}}\n", template, c[0])
		want["GET "+template] = path + c[1]
	}
	got := echoes(t, rig{spec: spec}, func(r *http.Request) string { return r.RequestURI + r.Header.Get("P") + r.Header.Get("Cookie") })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBodies(t *testing.T) {
	t.Parallel()
	spec := `paths:
  /form: {post: {requestBody: {content: {application/x-www-form-urlencoded: {example: {a: 'x&y', tags: [1, 2]}}}}}}
  /text: {post: {requestBody: {content: {text/plain: {example: hello}}}}}
  /xml: {post: {requestBody: {content: {application/xml: {schema: {xml: {name: pet}, properties: {kind: {example: 'a<b'}}}}}}}}
  /json: {post: {requestBody: {content: {application/xml: {}, application/merge-patch+json: {example: {a: 1}}}}}}
  /image: {put: {requestBody: {content: {image/*: {}}}}}
  /upload:
    post:
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {photo: {type: string, format: binary}, caption: {example: café}, meta: {example: {a: 1}}}}
`
	got := echoes(t, rig{spec: spec}, func(r *http.Request) string {
		switch r.URL.Path {
		case "/image":
			_, err := png.Decode(r.Body)
			return fmt.Sprint(r.Header.Get("Content-Type"), " ", err)
		case "/upload":
			file, about, err := r.FormFile("photo")
			if err != nil {
				return err.Error()
			}
			_, err = png.Decode(file)
			return fmt.Sprintln(about.Filename, err, r.FormValue("caption"), r.FormValue("meta"))
		}
		return r.Header.Get("Content-Type") + " " + bodyOf(r)
	})
	want := map[string]string{
		"POST /form":   "application/x-www-form-urlencoded a=x%26y&tags=1&tags=2",
		"POST /text":   "text/plain hello",
		"POST /xml":    "application/xml <pet><kind>a&#60;b</kind></pet>",
		"POST /json":   `application/merge-patch+json {"a":1}`,
		"PUT /image":   "image/png <nil>",
		"POST /upload": "sample.png <nil> café {\"a\":1}\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSpecTextIsData(t *testing.T) {
	t.Parallel()
	const text = "'\"`); throw 1; // ${HOME} {{unique}} \\ \u2028 </script>\n*/"
	example := object{text: text, "__proto__": object{"a": "b"}, "constructor": "c"}
	spec, _ := json.Marshal(object{"openapi": "3.1.0", "info": object{"title": text, "version": "1"}, "paths": object{"/a'`$b": object{"post": object{
		"parameters":  []object{{"name": text, "in": "query", "required": true, "example": text}},
		"requestBody": object{"content": object{"application/json": object{"example": example}}},
	}}}})
	got := echoes(t, rig{spec: string(spec), variables: map[string]string{"HOME": "secret"}}, func(r *http.Request) string {
		return r.URL.Path + cmp.Diff(text, r.URL.Query().Get(text)) + cmp.Diff(example, decode(r))
	})
	if diff := cmp.Diff(map[string]string{"POST /a'`$b": "/a'`$b"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOverrides(t *testing.T) {
	t.Parallel()
	r := rig{
		spec: `paths: {'/things/{id}': {put: {requestBody: {content: {application/json: {example: {keep: 1, drop: 2, deep: {a: 1, b: 2}}}}}}}}`,
		config: `requests:
  "PUT /things/{id}": {params: {id: 7, dry: true}, headers: {X-Team: "${TEAM}"}, body: {drop: null, deep: {b: 3}, more: [1]}}`,
		variables: map[string]string{"TEAM": "blue"},
	}
	got := echoes(t, r, func(r *http.Request) string { return r.RequestURI + " " + r.Header.Get("X-Team") + " " + bodyOf(r) })
	if want := `/things/7?dry=true blue {"deep":{"a":1,"b":3},"keep":1,"more":[1]}`; got["PUT /things/{id}"] != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestVariablesReadAsInTheRestOfTheConfig(t *testing.T) {
	t.Parallel()
	r := rig{
		spec:      "paths: {/things: {post: {}}}",
		config:    `requests: {POST /things: {body: {text: "${ TEAM } $${TEAM} $${OTHER} $${"}}}`,
		variables: map[string]string{"TEAM": "blue", "OTHER": "unused"},
	}
	if got, want := echoes(t, r, bodyOf)["POST /things"], `{"text":"blue ${TEAM} ${OTHER} ${"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if env := r.planned(t).env[0]; strings.Contains(env, "unused") {
		t.Errorf("k6 is given a secret that no request names: %s", env)
	}
}

func TestIDsFromLinksHeadersAndNestedRows(t *testing.T) {
	t.Parallel()
	spec := `paths:
  /start:
    post:
      responses: {201: {description: ok, links: {next: {operationId: show, parameters: {handle: '$response.body#/job/ticket'}}}}}
  /status/{handle}: {get: {operationId: show}}
  /files: {post: {}}
  /files/{id}: {delete: {}}
  /owners: {get: {}}
  /owners/{ownerId}/pets/{petId}: {get: {}}
  /keys/{key}: {put: {}, delete: {}}
  /pettypes: {get: {}}
  /visits:
    post:
      requestBody:
        content:
          application/json:
            schema: {required: [ownerId, type], properties: {ownerId: {type: integer}, type: {$ref: '#/components/schemas/PetType'}}}
components: {schemas: {PetType: {properties: {id: {type: integer}, name: {type: string}}}}}
`
	var lastPut atomic.Value
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && r.URL.Path != "/keys/key" {
			lastPut.Store(r.URL.Path)
		}
		w.Header().Set("Location", "/files/f%201")
		answer, ok := map[string]string{
			"/start":    `{"id": 1, "job": {"ticket": "t-9"}}`,
			"/files":    " ",
			"/owners":   `{"_embedded": {"owners": [{"id": 9007199254740993, "pets": [{"id": 4}]}]}}`,
			"/pettypes": `[{"id": 3, "name": "cat"}]`,
		}[r.URL.Path]
		if !ok {
			answer = r.RequestURI + bodyOf(r)
		}
		_, _ = io.WriteString(w, answer)
	})
	got := map[string]string{}
	for _, one := range (rig{spec: spec, base: service, head: service}).planned(t).succeeds() {
		got[one.Name] = one.Body
	}
	keyMade, _ := lastPut.Load().(string)
	for name, want := range map[string]string{
		"GET /status/{handle}":               "/status/t-9",
		"DELETE /files/{id}":                 "/files/f%201",
		"GET /owners/{ownerId}/pets/{petId}": "/owners/9007199254740993/pets/4",
		"DELETE /keys/{key}":                 keyMade,
		"POST /visits":                       `/visits{"ownerId":9007199254740993,"type":{"id":3,"name":"cat"}}`,
	} {
		if got[name] != want {
			t.Errorf("%s: got %s, want %s", name, got[name], want)
		}
	}
}

func TestAReplyWithoutAnID(t *testing.T) {
	t.Parallel()
	spec := `paths:
  /notes: {get: {}, post: {requestBody: {content: {application/json: {schema: {properties: {title: {type: string}}}}}}}}
  /notes/{id}: {delete: {}}
  /tags: {post: {}}
  /tags/{id}: {put: {parameters: [{name: id, in: path, example: 7}]}}
`
	side := func() http.Handler {
		rows, mux := []object{{"id": 0, "title": "title"}}, http.NewServeMux()
		mux.HandleFunc("GET /notes", func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, rows) })
		mux.HandleFunc("POST /notes", func(_ http.ResponseWriter, r *http.Request) {
			rows = append(rows, object{"id": len(rows), "title": decode(r)["title"]})
		})
		mux.HandleFunc("DELETE /notes/{id}", func(_ http.ResponseWriter, r *http.Request) {
			if r.PathValue("id") == "0" {
				t.Error("the seeded note was deleted")
			}
		})
		mux.Handle("POST /tags", always(201))
		mux.Handle("PUT /tags/7", always(200))
		var one sync.Mutex
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			one.Lock()
			defer one.Unlock()
			mux.ServeHTTP(w, r)
		})
	}
	rig{spec: spec, base: side(), head: side()}.validated(t).succeeds()
}

func TestTheScriptRunsOnItsOwn(t *testing.T) {
	t.Parallel()
	r, base, _ := shopRig(t)
	r.config, r.picks = "", picks(t, "GET /api/users/{id}", "DELETE /api/orders/{id}")
	ready := r.planned(t)
	if err := ready.plan.Write(ready.dir); err != nil {
		t.Fatal(err)
	}
	if err := findK6(t).Inspect(t.Context(), ready.dir+"/traffic.js"); err != nil {
		t.Fatal(err)
	}
	var side struct{ URL string }
	if err := json.Unmarshal([]byte(strings.TrimPrefix(ready.env[0], "LOADGATE_BASE=")), &side); err != nil {
		t.Fatal(err)
	}
	job := k6.Job{Dir: ready.dir, Script: "traffic.js", Env: []string{"BASE_URL=" + side.URL, "BEARER_TOKEN=token-of-demo"}}
	if err := findK6(t).Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	if got, want := base.calls[len(base.calls)-1], fmt.Sprint("DELETE /api/orders/", base.seeded+1); got != want {
		t.Errorf("the last of %v is not %s", base.calls, want)
	}
}
