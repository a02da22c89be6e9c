package service

import (
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func TestRowsThatBaseAddedWhileHeadWasBuildingAreNotHeadsFault(t *testing.T) {
	t.Parallel()
	spec := newSpec(t, config.Service{Seed: sqlite("shop.db", "CREATE TABLE heartbeats (id int)")}, nil)
	base := started(t, spec)
	in(t, base, sqlite("shop.db", "INSERT INTO heartbeats VALUES (0)"+strings.Repeat(", (1)", 200)))
	_, err := EqualiseData(t.Context(), base, started(t, spec))
	must(t, err)
}

func TestHeadBorrowsASeedThatItHasCut(t *testing.T) {
	t.Parallel()
	seededBy := func(script string) *Side {
		return started(t, newSpec(t, config.Service{Seed: "sh seed.sh"}, files{"seed.sh": script}))
	}
	head := seededBy("seq 5 > books")
	if borrowed, err := EqualiseData(t.Context(), seededBy("seq 500 > books"), head); err != nil || !borrowed {
		t.Fatalf("got %v, %v", borrowed, err)
	}
	wantIn(t, head, "tail -1 books; ls", "500\nbooks\nseed.sh")
}
