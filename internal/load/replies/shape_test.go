package replies

import (
	"strings"
	"testing"
)

func TestDifference(t *testing.T) {
	shape := func(items float64, fields string, statuses ...int) Shape {
		return Shape{Statuses: statuses, Fields: strings.Split(fields, ","), Items: items}
	}
	const list = "$ array,$[] object,$[].id number,$[].note null"
	good, broken := shape(20, list, 200), Shape{Statuses: []int{500}}
	for name, c := range map[string]struct {
		base, head, patched Shape
		want                string
	}{
		"the same":                 {good, good, good, ""},
		"fails less":               {good, shape(20, list, 200, 500), good, ""},
		"base stands in":           {good, broken, good, ""},
		"a new endpoint, mended":   {Shape{}, broken, good, ""},
		"head's own new field":     {good, shape(20, list+",$[].tax number", 200), good, "no longer returns `$[].tax` as number"},
		"a null is filled":         {good, good, shape(20, "$ array,$[] object,$[].id number,$[].note string", 200), ""},
		"an empty list fills":      {good, shape(0, "$ array", 200), good, ""},
		"another status":           {good, good, shape(20, list, 202), "answers 202, which it did not before"},
		"an error hidden as empty": {good, broken, shape(0, "$ nothing", 200), "no longer returns `$` as array"},
		"a new failure":            {good, good, shape(20, list, 200, 429), "answers 429, which it did not before"},
		"only fails":               {good, shape(20, list, 200, 500), broken, "no longer succeeds"},
		"emptied":                  {good, good, shape(0, "$ array", 200), "no longer returns `$[]` as object"},
		"shortened":                {good, good, shape(5, list, 200), "returns 5 items where it returned 20"},
		"a limit restored":         {good, shape(900, list, 200), good, ""},
		"retyped":                  {good, good, shape(20, strings.Replace(list, "number", "string", 1), 200), "no longer returns `$[].id` as number"},
		"widened":                  {good, good, shape(20, list+",$[].cached boolean", 200), "returns the new field `$[].cached`"},
	} {
		if got := Difference(c.base, c.head, c.patched); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
