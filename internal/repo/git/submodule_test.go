package git

import "testing"

func TestResolveURL(t *testing.T) {
	for _, c := range [][3]string{
		{"https://example.com/team/app.git", "../lib.git", "https://example.com/team/lib.git"},
		{"https://example.com/team/app/", "./../../other/lib", "https://example.com/other/lib"},
		{"https://example.com/app", "../../example.org/lib", "https://example.com/../example.org/lib"},
		{"git@example.com:team/app.git", "../../other/lib.git", "git@example.com:other/lib.git"},
		{"/srv/app", "./lib", "/srv/app/lib"},
		{"/srv/app", "https://example.com/lib", "https://example.com/lib"},
	} {
		if got := resolveURL(c[0], c[1]); got != c[2] {
			t.Errorf("%s from %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}
