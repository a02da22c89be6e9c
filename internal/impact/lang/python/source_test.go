package python

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// feature is one module of a generated service. %[1]d is its number, and %[2]d that of another.
const feature = `from typing import Annotated
from fastapi import APIRouter, Depends
from pydantic import BaseModel
from .feature%[2]d import Service%[2]d as Other

router = APIRouter(prefix="/things%[1]d")

class Thing%[1]d(BaseModel):
    name: "str | None" = None

class Service%[1]d:
    """Keeps things."""

    def __init__(self, other: Annotated[Other, Depends()]):
        self.other = other

    def find(self, key, *rest, **options):
        try:
            with open(f"data/{key}.json") as source:
                rows = [row.strip() for row in source if row]
        except OSError as error:
            raise KeyError("no %%s" %% key) from error
        match rows:
            case [first, *_] if (size := len(first)):
                return {"first": first, key: lambda n=1: n + size}
        return self.other.find(key)

@router.get("/{key}", response_model=Thing%[1]d)
async def show(key: str, service: Service%[1]d = Depends()):
    first, second = await service.find(key)
    return first or second

router.add_api_route("/", show, methods=["POST"])
`

func analyse(sources []string) *graph.Graph {
	var files []*file
	for i, source := range sources {
		f, _ := parse(context.Background(), fmt.Sprintf("app/feature%d.py", i), []byte(source))
		files = append(files, f)
	}
	b := graph.NewBuilder(context.Background(), fstest.MapFS{}, nil)
	link(b, files)
	return b.Finish(graph.Scope{Declares: func(string) bool { return true }, Foreign: func(string) bool { return false }})
}

// A broken file yields a tree with parts missing, and must cost nothing but its own routes.
func TestBrokenSourceSparesOtherFiles(t *testing.T) {
	whole := fmt.Sprintf(feature, 1, 0)
	for at := 0; at < len(whole); at += 3 {
		for _, broken := range []string{whole[:at], whole[:at] + whole[min(at+4, len(whole)):]} {
			if routes := analyse([]string{fmt.Sprintf(feature, 0, 1), broken}).Routes; len(routes) < 2 {
				t.Fatalf("%d routes beside:\n%s", len(routes), broken)
			}
		}
	}
}

// BenchmarkLines parses and links on one core.
func BenchmarkLines(b *testing.B) {
	for _, lines := range []int{20_000, 200_000} {
		var sources []string
		for i := range lines / strings.Count(feature, "\n") {
			sources = append(sources, fmt.Sprintf(feature, i, i/2))
		}
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				analyse(sources)
			}
		})
	}
}
