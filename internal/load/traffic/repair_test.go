package traffic_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

// judge answers a request's JSON body, knowing the bodies that it has accepted.
type judge func(body object, accepted []object) (int, any)

type recorder struct {
	sync.Mutex
	judge    judge
	accepted []object
}

func (s *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	body := decode(r)
	status, answer := s.judge(body, s.accepted)
	if status < 300 {
		s.accepted = append(s.accepted, body)
	}
	reply(w, status, answer)
}

func postSpec(media string) string {
	return "paths: {/things: {post: {requestBody: {content: {application/json: " + media + "}}}}}\n"
}

func unless(ok bool, status int, answer any) (int, any) {
	if ok {
		return 201, nil
	}
	return status, answer
}

func isNew(field string, body object, accepted []object) bool {
	return !slices.ContainsFunc(accepted, func(old object) bool { return old[field] == body[field] })
}

func TestRepairs(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		media string
		judge judge
	}{
		"the next example": {
			"{schema: {properties: {kind: {type: string}}}, examples: {a: {value: {kind: old}}, b: {value: {kind: new}}}}",
			func(b object, _ []object) (int, any) { return unless(b["kind"] == "new", 400, nil) },
		},
		"fewer fields": {
			"{schema: {required: [a], properties: {a: {type: string}, coupon: {type: string}}}}",
			func(b object, _ []object) (int, any) { return unless(b["coupon"] == nil, 400, nil) },
		},
		"more fields": {
			"{schema: {properties: {a: {type: string}, version: {type: integer}}}}",
			func(b object, _ []object) (int, any) { return unless(b["version"] != nil, 500, nil) },
		},
		"named fields, one at a time": {
			"{schema: {required: [size, startDate], properties: {size: {enum: [s, m, l]}, startDate: {type: string, format: date}, coupon: {type: string}, note: {type: string}}}}",
			func(b object, _ []object) (int, any) {
				switch {
				case b["size"] != "l":
					return 422, object{"message": "size is sold out"}
				case b["coupon"] != nil:
					return 422, object{"errors": object{"coupon": []string{"unknown"}}}
				case b["note"] == nil:
					return 422, nil
				}
				return unless(b["startDate"].(string) > "2030", 422, object{"message": "start date is in the past"})
			},
		},
		"a field that the spec lacks": {
			"{schema: {type: object}}",
			func(b object, _ []object) (int, any) {
				_, ok := b["quantity"].(float64)
				return unless(ok, 400, object{"error": "quantity is required"})
			},
		},
		"a repeat gets 409": {
			"{schema: {required: [plate, colour], properties: {plate: {type: string, example: AB-12345, pattern: '^[A-Z]{2}-\\d{5}$'}, colour: {type: string, example: red}}}}",
			func(b object, accepted []object) (int, any) {
				if len(b["plate"].(string)) != 8 || b["colour"] != "red" {
					return 422, nil
				}
				return unless(isNew("plate", b, accepted), 409, nil)
			},
		},
		"a repeat gets 500": {
			"{schema: {required: [seat], properties: {seat: {type: integer, example: 4}}}}",
			func(b object, accepted []object) (int, any) { return unless(isNew("seat", b, accepted), 500, nil) },
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base, head := &recorder{judge: test.judge}, &recorder{judge: test.judge}
			// Only head's examples differ, which must not make its requests differ.
			headSpec := strings.ReplaceAll(postSpec(test.media), "example: red", "example: blue")
			rig{spec: postSpec(test.media), headSpec: headSpec, base: base, head: head, count: 10}.validated(t).succeeds()
			if diff := cmp.Diff(base.accepted, head.accepted); diff != "" {
				t.Errorf("the sides got different requests:\n%s", diff)
			}
		})
	}
}

func always(status int) http.Handler {
	return &recorder{judge: func(object, []object) (int, any) { return status, object{"error": "as always"} }}
}

func everyNth(n int) http.Handler {
	count := 0
	return &recorder{judge: func(object, []object) (int, any) { count++; return unless(count%n == 0, 503, nil) }}
}

func TestWhatCanBeExercised(t *testing.T) {
	t.Parallel()
	hangs := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.Method == http.MethodPost {
			<-r.Context().Done()
		}
	})
	once := func() http.Handler {
		return &recorder{judge: func(_ object, accepted []object) (int, any) { return unless(accepted == nil, 409, "done before") }}
	}
	tests := map[string]struct {
		base, head http.Handler
		isNew      bool
		headOnly   bool
		problem    string
		byHead     bool
	}{
		"head fails":                            {base: always(200), head: always(500)},
		"head refuses":                          {base: always(200), head: always(422)},
		"head hangs":                            {base: always(200), head: hangs},
		"head is dead":                          {base: always(200)},
		"only head works":                       {base: always(500), head: always(200), headOnly: true},
		"flaky":                                 {base: everyNth(6), head: everyNth(6)},
		"base works once":                       {base: once(), head: always(200)},
		"new and working":                       {head: always(200), isNew: true},
		"new and failing":                       {head: always(500), isNew: true},
		"new and dead":                          {isNew: true},
		"new and refusing":                      {head: always(404), isNew: true, problem: `it answered 404: {"error":"as always"}`},
		"head never takes what base takes once": {base: once(), head: always(422), problem: `it answered 422: {"error":"as always"}`, byHead: true},
		"both refuse":                           {base: always(422), head: always(422), problem: `it answered 422: {"error":"as always"}`},
		"both fail":                             {base: always(500), head: always(500), problem: `it answered 500: {"error":"as always"}`},
		"both succeed once":                     {base: once(), head: once(), problem: `it succeeds at first, but when repeated it answered 409: "done before"`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig{spec: postSpec("{schema: {properties: {a: {type: string}}}}"), base: test.base, head: test.head, picks: picks(t, "POST /things")}
			r.picks[0].New = test.isNew
			got := ""
			ready := r.validated(t)
			if headOnly := ready.plan.Operations[0].HeadOnly; headOnly != test.headOnly {
				t.Errorf("HeadOnly is %t", headOnly)
			}
			if problem := ready.problem("POST /things"); problem != nil {
				got = problem.Message
				policyOf(t, problem.Remedy)
				if problem.CausedByHead != test.byHead || problem.OnBase != (!test.byHead && !test.isNew) {
					t.Errorf("the wrong side is blamed: %+v", problem)
				}
			}
			if got != test.problem {
				t.Errorf("problem %q, want %q", got, test.problem)
			}
		})
	}
}

func TestEachSideUsesItsOwnSpec(t *testing.T) {
	t.Parallel()
	wants := func(field string) *recorder {
		return &recorder{judge: func(b object, accepted []object) (int, any) {
			return unless(len(b) == 1 && b[field] != nil && isNew(field, b, accepted), 422, nil)
		}}
	}
	base, head := wants("old"), wants("title")
	rig{
		spec: postSpec("{schema: {required: [old], properties: {old: {type: string}}}}"), base: base,
		headSpec: postSpec("{schema: {required: [title], properties: {title: {type: string}, extra: {type: string}}}}"), head: head,
	}.validated(t).succeeds()
	if len(base.accepted) != len(head.accepted) {
		t.Errorf("base has %d rows and head %d", len(base.accepted), len(head.accepted))
	}
}

func TestARepairDoesNotHideAHeadThatBreaks(t *testing.T) {
	t.Parallel()
	head := &recorder{judge: func(b object, _ []object) (int, any) { return unless(b["gift"] == nil, 500, "cannot wrap gift") }}
	r := rig{spec: postSpec("{schema: {type: object}}"), base: always(201), headSpec: postSpec("{schema: {properties: {gift: {type: boolean}}}}"), head: head}
	for _, one := range r.validated(t).drive() {
		if (one.Status == 500) != (one.Side == "head") {
			t.Fatalf("%s answered %d", one.Side, one.Status)
		}
	}
}

func TestARemedyMendsItsProblem(t *testing.T) {
	t.Parallel()
	service := &recorder{judge: func(b object, _ []object) (int, any) {
		return unless(b["invite"] == "open sesame" && b["team"] != nil, 422, object{"detail": "invite is not valid"})
	}}
	r := rig{spec: postSpec("{schema: {required: [invite, team], properties: {invite: {type: string}, team: {type: string}}}}"), base: service, head: service}
	want := &traffic.Problem{
		Refused: "POST /things", OnBase: true,
		Status: 422, Message: `it answered 422: {"detail":"invite is not valid"}`,
		Remedy: "requests:\n  \"POST /things\":  # set values that the service accepts\n    body:\n      invite: \"invite\"",
	}
	if diff := cmp.Diff(want, r.validated(t).problem("POST /things")); diff != "" {
		t.Fatal(diff)
	}
	r.config = strings.Replace(want.Remedy, `"invite"`, `"open ${WORD}"`, 1)
	if problem := r.validated(t).problem("POST /things"); problem == nil || problem.Message != "${WORD} is not set" {
		t.Errorf("got %+v", problem)
	}
	r.variables = map[string]string{"WORD": "sesame"}
	r.validated(t).succeeds()
}

func TestAFilterThatHidesRowsIsDropped(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rows := []string{r.FormValue("expand")}
		if r.FormValue("surname") == "" {
			rows = append(rows, "more")
		}
		reply(w, 200, rows)
	})
	spec := "paths: {/things: {get: {parameters: [{name: surname, in: query, example: Davis}, {name: expand, in: query, example: pets}]}}}"
	for _, one := range (rig{spec: spec, base: service, head: service}).validated(t).succeeds() {
		if want := `["pets","more"]`; strings.TrimSpace(one.Body) != want {
			t.Fatalf("got %s, want %s", one.Body, want)
		}
	}
}

func TestUserFunctions(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL.Path, " ", r.Header.Get("Authorization"))
	})
	r := rig{
		base: service, head: service, picks: picks(t, "POST /checkout", "GET /missing", "GET /throws"),
		config: "auth: {bearer: t1}\nscript: f.js\nrequests: {POST /checkout: {function: checkout}, GET /missing: {function: nope}, GET /throws: {function: throws}}",
		functions: `import http from 'k6/http';
export const checkout = ({ baseUrl, serial, params }) => [http.get(baseUrl + '/cart', params), http.post(baseUrl + '/pay/' + serial, '', params)];
export function throws() { throw new Error('oops'); }`,
	}.validated(t)
	if last := r.drive()[2]; last.Body != "/pay/2 Bearer t1" || last.MS <= 0 {
		t.Errorf("got %+v", last)
	}
	for name, want := range map[string]string{"GET /missing": "exports no function called nope", "GET /throws": "throws threw Error: oops"} {
		if problem := r.problem(name); problem == nil || !strings.Contains(problem.Message, want) {
			t.Errorf("%s: %+v", name, problem)
		}
	}
}

func TestAWriteWithNoBodyGetsAnEmptyOneIfTheServiceWantsJSON(t *testing.T) {
	t.Parallel()
	service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Content-Type") != "application/json" || string(body) != "{}" {
			reply(w, http.StatusUnsupportedMediaType, nil)
		}
	})
	rig{spec: "paths: {/favourites: {post: {}}}", base: service, head: service}.validated(t).succeeds()
}

func TestAPostThatReturnsAnExistingRowIsMadeToCreateOne(t *testing.T) {
	t.Parallel()
	side := func() *recorder {
		return &recorder{judge: func(body object, accepted []object) (int, any) {
			at := slices.IndexFunc(append(accepted, body), func(old object) bool { return old["url"] == body["url"] })
			return 201, object{"id": at + 1}
		}}
	}
	base := side()
	rig{spec: postSpec("{schema: {required: [url], properties: {url: {type: string}}}}"), base: base, head: side(), count: 5}.validated(t).succeeds()
	if last := len(base.accepted) - 1; !isNew("url", base.accepted[last], base.accepted[:last]) {
		t.Errorf("the same row is asked for again: %v", base.accepted)
	}
}
