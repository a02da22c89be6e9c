package data_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loadgate/loadgate/internal/load/data"
)

func TestWhatWasMadeUpIsGivenUpFirst(t *testing.T) {
	t.Parallel()
	var restraints data.Restraints
	restraints.Distrust(data.Result{{Table: "cloned", Added: 9, Cloned: true}, {Table: "made", Added: 9}, {Table: "untouched"}})
	if diff := cmp.Diff(data.Restraints{Limits: map[string]int{"made": 0}, Plain: []string{"cloned"}}, restraints); diff != "" {
		t.Error(diff)
	}
	restraints.Distrust(data.Result{{Table: "cloned", Added: 9, Cloned: true, Plain: true}, {Table: "made"}})
	if diff := cmp.Diff(map[string]int{"made": 0, "cloned": 0}, restraints.Limits); diff != "" {
		t.Error(diff)
	}
	if changed := restraints.Distrust(data.Result{{Table: "cloned", Cloned: true, Plain: true}}); changed != nil {
		t.Errorf("with nothing left to give up, %v changed", changed)
	}
}

func TestTablesShrinkInProportionButNotToNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		added  int
		excess float64
		want   int
	}{{50_000, 10, 5000}, {50_000, 1.1, 12_500}, {50_000, 1000, 1200}, {1200, 10, 120}, {1200, 1000, 40}, {40, 1000, 0}} {
		var restraints data.Restraints
		changed := restraints.Shrink(data.Result{{Table: "big", Added: c.added}, {Table: "small", Added: 30}}, c.excess)
		if restraints.Limits["big"] != c.want || len(changed) != min(c.want, 1) {
			t.Errorf("%+v: got %v", c, restraints.Limits)
		}
	}
}

func TestAStallCutsTheCallersRowsAtOnce(t *testing.T) {
	t.Parallel()
	db := open(t, data.SQLite, "CREATE TABLE users (id SERIAL_KEY);\nCREATE TABLE tickets (id SERIAL_KEY, user_id int NOT NULL);\nINSERT INTO users VALUES (1)")
	var restraints data.Restraints
	restraints.Shrink(data.Result{{Table: "tickets", Added: 50000, Own: 400}}, 1000)
	filler, err := data.Prepare(t.Context(), func(context.Context) ([][]data.Database, error) { return [][]data.Database{{db.Database}}, nil }, options)
	if err == nil {
		_, err = filler.Large(t.Context(), data.Size{Rows: 20000, Restraints: restraints})
	}
	if err != nil {
		t.Fatal(err)
	}
	db.expect("count(*) FROM tickets WHERE user_id = 1", 5, 40)
	db.expect("count(*) FROM tickets", 1000, 1200)
}
