package run

import "testing"

func TestAnEmptyListIsToldFromAThingWithNoParts(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]bool{
		`[]`: true, `{"items": [], "total": 0}`: true, `{"data": {"rows": []}, "errors": [], "meta": {"page": 1}}`: true,
		`[1]`: false, `{}`: false, `<ul></ul>`: false, `{"id": 7, "tags": []}`: false, `{"items": [{}], "facets": []}`: false,
		`{"data": {"id": 7}, "errors": []}`: false, `{"data": {"id": 7}, "included": []}`: false, `{"count": 3, "by_day": []}`: false,
	} {
		if isEmptyList(body) != want {
			t.Errorf("%s: want %v", body, want)
		}
	}
}
