package rounds_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/rounds/roundstest"
	"github.com/loadgate/loadgate/internal/load/traffic"
)

var bothSides = []rounds.Side{rounds.Base, rounds.Head}

const notes = `
/notes:
  get: {responses: {200: {description: ok}}}
  post:
    requestBody: {content: {application/json: {schema: {type: object, required: [email], properties: {email: {type: string, format: email}}}}}}
    responses: {201: {description: ok}}
/notes/{id}:
  get: {parameters: [{name: id, in: path, required: true, schema: {type: integer}}], responses: {200: {description: ok}}}
  delete: {parameters: [{name: id, in: path, required: true, schema: {type: integer}}], responses: {204: {description: ok}}}
`

// echo answers a write with its body, and a read with its path as a row.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.Method == http.MethodPost:
		fmt.Fprintf(w, `{"id":9,"sent":%s}`, body)
	case r.URL.Path == "/notes":
		fmt.Fprint(w, `[{"id":1},{"id":2},{"id":3}]`)
	default:
		fmt.Fprintf(w, `{"path":%q}`, r.URL.Path)
	}
}

func play(t *testing.T, player *rounds.Player, op rounds.Operation, order rounds.Order) rounds.Pair {
	t.Helper()
	if order.Sides == nil {
		order.Sides = bothSides
	}
	pair, err := player.Play(t.Context(), op, order)
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

func bodies(round rounds.Round) []string {
	var all []string
	for _, reply := range round.Kept {
		all = append(all, reply.Body)
	}
	return all
}

type diary struct{ entries []string }

func (d *diary) BeforeRound(turn rounds.Turn) {
	d.entries = append(d.entries, fmt.Sprint("before ", turn.Side, " ", turn.Endpoint))
}

func (d *diary) AfterRound(round rounds.Round) {
	d.entries = append(d.entries, fmt.Sprint("after ", round.Side, " ", round.Requests()))
}

func TestPlay(t *testing.T) {
	t.Parallel()
	var addresses sync.Map
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		addresses.Store(r.RemoteAddr, true)
		echo(w, r)
	})
	rig := roundstest.Serve(t, roundstest.Service{Paths: notes, Base: handler, Head: handler})
	observer := &diary{}
	rig.Options.Observers = []rounds.Observer{observer}
	player := rig.Start()
	create, read, list := rig.Operation("POST /notes"), rig.Operation("GET /notes/{id}"), rig.Operation("GET /notes")

	t.Run("the sides get the same requests, and no round repeats a write", func(t *testing.T) {
		order := rounds.Order{Requests: 7, Bodies: rounds.AllBodies}
		first, second := play(t, player, create, order), play(t, player, create, order)
		if !slices.Equal(first.Base.Kept, first.Head.Kept) || first.Head.Kept[0].ContentType != "application/json" {
			t.Errorf("base got %v, head got %v", first.Base.Kept, first.Head.Kept)
		}
		if all := slices.Concat(bodies(first.Base), bodies(second.Base)); len(slices.Compact(slices.Sorted(slices.Values(all)))) != 14 {
			t.Errorf("want 14 different writes, got %q", all)
		}
	})
	t.Run("a repeatable order repeats", func(t *testing.T) {
		order := rounds.Order{Requests: 2, Users: 1, Bodies: rounds.AllBodies, Repeatable: true}
		if first, second := bodies(play(t, player, read, order).Head), bodies(play(t, player, read, order).Head); len(first) != 2 || !slices.Equal(first, second) {
			t.Errorf("got %q and then %q", first, second)
		}
	})
	t.Run("observers enclose each round", func(t *testing.T) {
		observer.entries = nil
		pair := play(t, player, list, rounds.Order{Sides: []rounds.Side{rounds.Head, rounds.Base}, Requests: 9})
		if want := []string{"before head GET /notes", "after head 9", "before base GET /notes", "after base 9"}; !slices.Equal(observer.entries, want) {
			t.Errorf("got %q, want %q", observer.entries, want)
		}
		if len(pair.Head.Kept) > 0 {
			t.Errorf("kept %d bodies unasked", len(pair.Head.Kept))
		}
	})
	t.Run("a few bodies", func(t *testing.T) {
		pair := play(t, player, read, rounds.Order{Requests: 40, Bodies: rounds.FewBodies})
		if len(pair.Head.Kept) != 3 || !slices.Equal(pair.Base.Kept, pair.Head.Kept) {
			t.Errorf("base kept %v, head kept %v", pair.Base.Kept, pair.Head.Kept)
		}
	})
	t.Run("a mixed round keeps its operations apart", func(t *testing.T) {
		pairs, err := player.PlayMixed(t.Context(), []rounds.Operation{list, read}, rounds.Order{Sides: bothSides, Requests: 12, Bodies: rounds.AllBodies})
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{`[{"id"`, `{"path"`} {
			got := bodies(pairs[i].Head)
			if len(got) != 6 || slices.ContainsFunc(got, func(body string) bool { return !strings.HasPrefix(body, want) }) {
				t.Errorf("operation %d got %q", i, got)
			}
		}
	})
	t.Run("a mixed round can give each operation its own count", func(t *testing.T) {
		pairs, err := player.PlayMixed(t.Context(), []rounds.Operation{list, read}, rounds.Order{Sides: bothSides, PerUser: []int{1, 5}})
		if err != nil || pairs[0].Head.Requests() != 2 || pairs[1].Head.Requests() != 10 {
			t.Errorf("got %+v, %v", pairs, err)
		}
	})
	t.Run("an address is asked for only on the side", func(t *testing.T) {
		var asked atomic.Bool
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
		defer other.Close()
		for address, want := range map[string]string{"/jobs/7?a=1": `{"path":"/jobs/7"}`, other.URL + "/jobs/7": "", other.URL[len("http:"):]: ""} {
			if reply, err := player.Get(t.Context(), create, rounds.Head, address); err != nil || reply.Body != want || asked.Load() {
				t.Errorf("%s: got %+v, %v", address, reply, err)
			}
		}
	})
	t.Run("fresh connections", func(t *testing.T) {
		addresses.Clear()
		play(t, player, list, rounds.Order{Sides: bothSides[:1], Requests: 10, Users: 1, FreshConnections: true})
		connections := 0
		addresses.Range(func(_, _ any) bool { connections++; return true })
		if connections != 10 {
			t.Errorf("10 requests came on %d connections", connections)
		}
	})
}

// hangs answers nothing while stalled is set.
func hangs(stalled *atomic.Bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !stalled.Load() {
			echo(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
}

func TestAStallIsAFactOfItsRound(t *testing.T) {
	t.Parallel()
	var stalled atomic.Bool
	rig := roundstest.Serve(t, roundstest.Service{Paths: notes, Base: http.HandlerFunc(echo), Head: hangs(&stalled)})
	rig.SetTimeout(time.Second)
	player := rig.Start()
	// A delete stalls in its set-up, which makes the row. The list has no set-up.
	for _, name := range []string{"DELETE /notes/{id}", "GET /notes"} {
		order := rounds.Order{Requests: 8, Users: 2}
		stalled.Store(true)
		if pair := play(t, player, rig.Operation(name), order); !pair.Head.Stalled || pair.Base.Stalled || len(pair.Base.Latencies) != 8 {
			t.Errorf("%s: want head alone to stall, got %+v", name, pair)
		}
		stalled.Store(false)
		if pair := play(t, player, rig.Operation(name), order); pair.Head.Stalled || len(pair.Head.Latencies) != 8 {
			t.Errorf("%s: want head to recover, got %+v", name, pair.Head)
		}
	}
}

func TestPlayEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	rig := roundstest.Serve(t, roundstest.Service{Paths: notes, Base: handler, Head: handler})
	rig.SetTimeout(time.Hour)
	if _, err := rig.Start().Play(ctx, rig.Operation("GET /notes"), rounds.Order{Sides: bothSides, Requests: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestIDsAreListedOnceForAllUsersAndTakeTurns(t *testing.T) {
	t.Parallel()
	var lists atomic.Int64
	rig := roundstest.Serve(t, same(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.URL.Path == "/notes" {
			lists.Add(1)
		}
		echo(w, r)
	}, notes, ""))
	player := rig.Start()
	for _, together := range []bool{true, false, false} {
		pair := play(t, player, rig.Operation("GET /notes/{id}"), rounds.Order{Together: together, Requests: 120, Bodies: rounds.AllBodies})
		ids := slices.Compact(slices.Sorted(slices.Values(bodies(pair.Head))))
		if !slices.Equal(bodies(pair.Base), bodies(pair.Head)) || len(pair.Head.Kept) != 120 || len(ids) != 3 {
			t.Errorf("together = %v: base got %v, and head %v", together, bodies(pair.Base), bodies(pair.Head))
		}
	}
	if lists.Load() != 2 {
		t.Errorf("the two sides were asked for %d lists", lists.Load())
	}
}

func TestRoundsThatGoTogetherOverlap(t *testing.T) {
	t.Parallel()
	var arrived sync.WaitGroup
	arrived.Add(2)
	rig := roundstest.Serve(t, same(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}, "/ping: {get: {responses: {200: {description: ok}}}}", ""))
	pair := play(t, rig.Start(), rig.Operation("GET /ping"), rounds.Order{Together: true, Requests: 1})
	if len(pair.Base.Latencies) != 1 || len(pair.Head.Latencies) != 1 {
		t.Errorf("base: %+v; head: %+v", pair.Base, pair.Head)
	}
}

func TestSupplyKeepsItsK6UntilClosed(t *testing.T) {
	t.Parallel()
	rig := roundstest.Serve(t, same(echo, notes, ""))
	supply, seed, observer := rig.Supply(), rig.Options.Seed, &diary{}
	for _, observers := range [][]rounds.Observer{{observer}, nil} {
		player, err := supply.Player(t.Context(), observers...)
		if err != nil {
			t.Fatal(err)
		}
		play(t, player, rig.Operation("GET /notes"), rounds.Order{Requests: 1})
	}
	if starts := rig.Options.Seed - seed; starts != 1 || len(observer.entries) != 4 {
		t.Errorf("%d starts, and the first borrower's observer saw %v", starts, observer.entries)
	}
	supply.Close()
	if _, err := supply.Player(t.Context()); err != nil || rig.Options.Seed != seed+2 {
		t.Errorf("%d starts after a close: %v", rig.Options.Seed-seed, err)
	}
}

func TestAUserWhoseSetUpFailsOnOneSideLoadsNeither(t *testing.T) {
	t.Parallel()
	side := func(quota int32) http.Handler {
		var made atomic.Int32
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.Method != http.MethodPost {
				return
			}
			id := made.Add(1)
			if id > quota {
				w.WriteHeader(http.StatusConflict)
			}
			fmt.Fprintf(w, `{"id": %d}`, id)
		})
	}
	for quota, want := range map[int32][2]int{3: {3, 3}, 0: {4, 0}} {
		rig := roundstest.Serve(t, roundstest.Service{Base: side(100), Head: side(quota), Paths: "/things: {post: {}}\n/things/{id}: {delete: {}}"})
		rig.Options.Users = 4
		order := rounds.Order{Sides: bothSides, Purpose: rounds.Timed, Requests: 4}
		pair, err := rig.Start().Play(t.Context(), rig.Operation("DELETE /things/{id}"), order)
		if got := [2]int{pair.Base.Requests(), pair.Head.Requests()}; err != nil || got != want {
			t.Errorf("head takes %d rows: base and head got %v requests, want %v: %v", quota, got, want, err)
		}
	}
}

func TestALazyPlayerFetchesOnlyTheListsThatItNeeds(t *testing.T) {
	t.Parallel()
	for lazy, want := range map[bool]int32{true: 0, false: 2} {
		var listed atomic.Int32
		service := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/things" {
				listed.Add(1)
			}
			fmt.Fprint(w, `[{"id": 1}]`)
		})
		rig := roundstest.Serve(t, roundstest.Service{Base: service, Head: service, Paths: "/health: {get: {}}\n/things: {get: {}}\n/things/{id}: {get: {}}"})
		if lazy {
			rig.Options.Env = append(rig.Options.Env, traffic.ListLazily)
		}
		_, err := rig.Start().Play(t.Context(), rig.Operation("GET /health"), rounds.Order{Sides: bothSides, Requests: 1})
		if err != nil || listed.Load() != want {
			t.Errorf("lazy %t: listed %d times, want %d: %v", lazy, listed.Load(), want, err)
		}
	}
}
