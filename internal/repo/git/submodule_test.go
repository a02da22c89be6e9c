package git

import (
	"strings"
	"testing"
)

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

func TestAddresses(t *testing.T) {
	for _, c := range [][3]string{
		{"https://example.com/a/app", "git@Example.com:a/lib.git", "https://example.com/a/lib.git git@Example.com:a/lib.git"},
		{"https://example.com:8443/a/app", "ssh://git@example.com:22/a/lib", "https://example.com:8443/a/lib ssh://git@example.com:22/a/lib"},
		{"https://example.com/a/app", "git@example.org:a/lib", "git@example.org:a/lib https://example.org/a/lib"},
		{"git@example.com:a/app", "../lib", "git@example.com:a/lib https://example.com/a/lib"},
		{"https://example.com/a/app", "https://me@example.org:8443/lib", "https://me@example.org:8443/lib"},
	} {
		if got := strings.Join(addresses(c[0], c[1]), " "); got != c[2] {
			t.Errorf("%s from %s is tried at %s, want %s", c[1], c[0], got, c[2])
		}
	}
}
