package run

import (
	"slices"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func TestTheCallersNamesComeFromTheLoginAndItsPasswordDoesNot(t *testing.T) {
	t.Parallel()
	auth := config.Auth{
		Basic: &config.Basic{Username: "${WHO}", Password: "secret"},
		Login: &config.Login{Body: []byte(`{"credentials": {"email": "me@example.com", "user_password": "secret"}}`)},
	}
	got := logins(auth, func(string) (string, bool) { return "me", true })
	if !slices.Equal(got, []string{"me", "me@example.com"}) {
		t.Errorf("got %q", got)
	}
}
