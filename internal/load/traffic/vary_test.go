package traffic_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

// logged keeps each request's target and body, and leaves the answer to a handler.
type logged struct {
	sync.Mutex
	answer   http.HandlerFunc
	requests []string
}

func (l *logged) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	l.Lock()
	l.requests = append(l.requests, r.URL.RequestURI()+string(body))
	l.Unlock()
	l.answer(w, r)
}

// take returns the requests that start with prefix, and forgets all.
func (l *logged) take(prefix string) []string {
	l.Lock()
	defer l.Unlock()
	taken := slices.DeleteFunc(l.requests, func(request string) bool { return !strings.HasPrefix(request, prefix) })
	l.requests = nil
	return taken
}

func distinct(texts []string) int { return len(slices.Compact(slices.Sorted(slices.Values(texts)))) }

func TestWhatClientsAskVariesAlikeOnBothSides(t *testing.T) {
	t.Parallel()
	answer := func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.URL.Path == "/weather" && query.Get("city") != "Oslo":
			reply(w, 404, nil)
		case r.URL.Path == "/shelf" && query.Get("genre") != "crime":
			reply(w, 200, []object{})
		default:
			reply(w, 200, []object{{"id": 1, "title": "Moby Dick"}})
		}
	}
	base, head := &logged{answer: answer}, &logged{answer: answer}
	ready := rig{base: base, head: head, count: 12, spec: `paths:
  /books: {get: {}}
  /books/search: {get: {parameters: [{name: q, in: query, required: true, schema: {type: string}}]}}
  /suggest/{term}: {get: {}}
  /find: {post: {requestBody: {content: {application/json: {schema: {required: [query], properties: {query: {type: string}}}}}}}}
  /near: {get: {parameters: [{name: lat, in: query, required: true, example: 59.9, schema: {type: number}}]}}
  /weather: {get: {parameters: [{name: city, in: query, required: true, example: Oslo}]}}
  /shelf: {get: {parameters: [{name: genre, in: query, required: true, example: crime}]}}
  /primes: {get: {parameters: [{name: n, in: query, required: true, schema: {type: integer, minimum: 1, maximum: 1000000}}]}}
`}.validated(t)
	base.take("")
	head.take("")
	ready.succeeds()
	sent := base.take("")
	if diff := cmp.Diff(sent, head.take("")); diff != "" || ready.validations != 1 {
		t.Errorf("after %d validations, the sides were asked differently:\n%s", ready.validations, diff)
	}
	for prefix, varies := range map[string]bool{"/books/search": true, "/suggest": true, "/find": true, "/near": true, "/weather": false, "/shelf": false, "/primes": false} {
		if got := (&logged{requests: slices.Clone(sent)}).take(prefix); (distinct(got) > 8) != varies || !varies && distinct(got) != 1 {
			t.Errorf("%s was asked %v", prefix, got)
		}
	}
	if !slices.Contains(sent, "/books/search?q=Moby") {
		t.Errorf("no search was for a word that the data holds: %v", sent)
	}
}

func TestAValueThatOneSideCannotVaryVariesOnNeither(t *testing.T) {
	t.Parallel()
	answer := func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, nil) }
	base, head := &logged{answer: answer}, &logged{answer: answer}
	spec := "paths: {/search: {get: {parameters: [{name: q, in: query, required: true, schema: {%s}}]}}}"
	rig{base: base, head: head, spec: strings.Replace(spec, "%s", "type: string", 1), headSpec: strings.Replace(spec, "%s", "enum: [sample]", 1)}.validated(t).succeeds()
	if got := append(base.take(""), head.take("")...); distinct(got) != 1 {
		t.Errorf("asked %v", got)
	}
}

const addresses = `{example: {
  homepage: 'https://intranet.acme.com/page', avatar: 'http://admin:pw@10.1.2.3:8080/a.png', bucket: 's3://acme-prod/key',
  note: 'see https://wiki.acme.com or ask boss@acme.com', email: ceo@acme.com, smtp_host: mail.acme.com, website: www.acme.com/about},
  schema: {required: [email, image_url, contact], properties: {email: {type: string}, image_url: {type: string}, contact: {type: string, pattern: '^\w+@\w+\.net$'}}}}`

func TestGeneratedAddressesLeadOnlyToTheListenerOrToReservedDomains(t *testing.T) {
	t.Parallel()
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := traffic.Serve(socket)
	defer listener.Close()
	service := &logged{answer: func(w http.ResponseWriter, r *http.Request) {
		address, _ := decode(r)["homepage"].(string)
		if !strings.HasPrefix(address, listener.URL+"/") {
			reply(w, 400, address)
		} else if page, err := http.Get(address); err != nil || page.Body.Close() != nil || page.StatusCode != http.StatusOK {
			reply(w, 502, nil)
		}
	}}
	rig{spec: postSpec(addresses), base: service, head: service, listener: listener}.validated(t).succeeds()
	foreign := regexp.MustCompile(`acme|10\.1|admin|@(\w+\.)*(com|net|org)\b`)
	for _, request := range service.take("") {
		if found := foreign.FindString(regexp.MustCompile(`@example\.\w+`).ReplaceAllString(request, "")); found != "" {
			t.Fatalf("%q in %s", found, request)
		}
	}
}

func TestAServiceThatRefusesLoopbackGetsAURLThatLeadsNowhere(t *testing.T) {
	t.Parallel()
	service := &recorder{judge: func(body object, _ []object) (int, any) {
		address, err := url.Parse(body["image_url"].(string))
		return unless(err == nil && address.Scheme == "https", 422, "image_url must use https")
	}}
	rig{spec: postSpec(addresses), base: service, head: service, listener: &traffic.Listener{URL: "http://127.0.0.1:1"}}.validated(t).succeeds()
	if body, _ := json.Marshal(service.accepted[0]); !strings.Contains(string(body), `"image_url":"https://loadgate.invalid/`) {
		t.Errorf("sent %s", body)
	}
}
