package recorded

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

var samples = []string{"shop.http", "shop.har", "shop.postman_collection.json"}

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readText(name, text string) ([]Request, error) {
	return Read(fstest.MapFS{name: {Data: []byte(text)}}, []string{name})
}

func spell(requests []Request) string {
	var lines []string
	for _, r := range requests {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %v %s %s", r.Method, r.Path, r.Query, r.MediaType, r.Body)))
	}
	return strings.Join(lines, "\n")
}

func TestEachFormatReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	const want = `GET /api/orders [{status open}]
POST /api/orders [] application/json {"item":"café","count":2,"user_id":null,"card":{"secret":null}}
PUT /api/orders/{id}/note [] application/x-www-form-urlencoded {"password":null,"text":"hello there"}`
	for _, name := range samples {
		text := sample(t, name)
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for how, saved := range map[string]string{
			"as it is": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "a byte-order mark": "\ufeff" + text, "UTF-16": wide,
			"blank lines": "\n\n" + strings.ReplaceAll(text, "\n", " \n\n"),
			"letter case": strings.NewReplacer("POST", "post", "Content-Type", "content-type", "HTTP/", "http/", `"request"`, `"Request"`).Replace(text),
		} {
			if requests, err := readText(strings.ToUpper(name), saved); err != nil || spell(requests) != want {
				t.Errorf("%s, %s: %v\n%s", name, how, err, spell(requests))
			}
		}
	}
}

func TestNoCredentialOrHostGetsOut(t *testing.T) {
	t.Parallel()
	const jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.abcdefghijklmnop"
	requests, err := readText("a.http", `
POST https://me:leak-basic@leak.corp.io/hooks/leak-header/run?x=leak-cookie&apiKey=leak&leak-header&fine=yes
X-Shop-Key: leak-header
Cookie: a=1; sid=leak-cookie

{"a": "`+jwt+`", "b": "see leak.corp.io.", "auth": {"user": "leak", "pins": [7777]}, "c": "leak-basic", "d": "leak@corp.io",
 "e": "leak4f9a8b7c6d5e4f3a2b1c", "leak-cookie": 1, "phone": "7777", "author": "fine"}`)
	got := spell(requests)
	if err != nil || strings.Contains(got, "leak") || strings.Contains(got, "eyJ") || strings.Contains(got, "7777") || strings.Count(got, "fine") != 2 {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestAFileThatCannotBeReadIsNamedWithThePlace(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"a.har", "{\"log\": {\n\"entries\": [\n{} hunter2", "a.har:3: not valid JSON"},
		{"a.har", "{\"log\": {\n\"entries\": [", "a.har:2: not valid JSON: the file ends early"},
		{"a.har", `{"log": {"entries": [{"request": {"url": "/"}}]}}`, "a.har: log.entries[0].request needs a method"},
		{"a.har", `{"log": {"entries": "hunter2"}}`, "a.har: log.entries cannot be a JSON string"},
		{"a.har", `{"log": {"entries": []}}`, "a.har: it holds no request"},
		{"a.json", `{"item": [{}, {"item": [{"request": {"method": "G T", "url": "/"}}]}]}`, "a.json: item[1].item[0].request.method"},
		{"a.json", `{"requests": []}`, "a.json: this is neither a HAR file"},
		{"a.http", "GET /a\n\n###\nhunter2 please", "a.http:4: expected a request"},
		{"a.http", "POST /a\n{\"password\": \"hunter2\"}", "a.http:2: expected a header"},
		{"a.http", "\n```http\nGET /a\n```", "a.http:2: the line is a Markdown code fence"},
		{"a.http", "GET /\xff", "a.http: this is neither UTF-8"},
	} {
		if _, err := readText(c[0], c[1]); err == nil || !strings.HasPrefix(err.Error(), c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", c[1], err, c[2])
		}
	}
	if _, err := Read(fstest.MapFS{}, []string{"*.http"}); err == nil || !strings.Contains(err.Error(), "*.http: there is no such file") {
		t.Errorf("got %v", err)
	}
}

// unreadable gives files' sizes, and never their content.
type unreadable struct{ fstest.MapFS }

func (unreadable) ReadFile(string) ([]byte, error) { return nil, fs.ErrPermission }

func TestFilesPastTheLimitAreRefusedUnread(t *testing.T) {
	t.Parallel()
	half := &fstest.MapFile{Data: make([]byte, maxBytes/2+1)}
	_, err := Read(unreadable{fstest.MapFS{"a.har": half, "b.har": half}}, []string{"*.har"})
	if err == nil || !strings.Contains(err.Error(), "b.har: the files under `traffic` are larger than the limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestRequestsFindTheirEndpoints(t *testing.T) {
	t.Parallel()
	requests, err := readText("a.http", `
GET https://a.io/api/users/me
GET https://a.io/api/users/ann
GET https://a.io/api/users/7
GET {{base}}/users/8/posts
GET https://stats.io/collect
GET https://a.io/app.js`)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(Endpoints(requests)); got != "[GET /api/users/ann GET /api/users/me GET /api/users/{id} GET /users/{id}/posts]" {
		t.Errorf("got %s", got)
	}
	var known []endpoint.Endpoint
	for _, path := range []string{"/api/users/{name}", "/api/users/me", "/api/users/{name}/posts", "/posts"} {
		known = append(known, endpoint.Endpoint{Method: "GET", Path: path})
	}
	grouped := ByEndpoint(requests, known)
	for i, want := range []int{2, 1, 1, 0} {
		if got := grouped[known[i].Key()]; len(got) != want {
			t.Errorf("%s got\n%s", known[i], spell(got))
		}
	}
}

func fuzzFormat(f *testing.F, name string) {
	text := sample(f, name)
	for cut := 1; cut <= 8; cut++ {
		f.Add(text[:len(text)*cut/8])
		f.Add(text[len(text)*(cut-1)/8:])
	}
	f.Fuzz(func(t *testing.T, text string) {
		requests, err := readText(name, text)
		if err != nil && !strings.HasPrefix(err.Error(), name+":") {
			t.Errorf("the file is not named: %v", err)
		}
		for _, r := range requests {
			if !isMethod(r.Method) || !strings.HasPrefix(r.Path, "/") || r.Body != nil && !json.Valid(r.Body) {
				t.Errorf("got %s", spell([]Request{r}))
			}
		}
	})
}

func FuzzHTTPFile(f *testing.F) { fuzzFormat(f, samples[0]) }
func FuzzHAR(f *testing.F)      { fuzzFormat(f, samples[1]) }
func FuzzPostman(f *testing.F)  { fuzzFormat(f, samples[2]) }
