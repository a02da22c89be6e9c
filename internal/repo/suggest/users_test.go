package suggest

import (
	"strings"
	"testing"
)

func TestUsersThatARepositoryComesWithAreFound(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, text string
		want       Login
	}{
		{"README.md", "Log in with the username `ann` and password `open-up`.", Login{"ann", "open-up"}},
		{"README.md", `curl -d '{"username": "ann", "password": "open-up"}'`, Login{"ann", "open-up"}},
		{"docs/install.md", "- **Email:** ann@example.com\r\n- **Password:** open-up\r\n", Login{"ann@example.com", "open-up"}},
		{"settings.js", "const DEFAULT_EMAIL = 'ann@example.com'\n\nconst DEFAULT_PASSWORD = 'open-up'", Login{"ann@example.com", "open-up"}},
		{"scripts/seed.js", "add({email: 'admin@example.com'}, {email: 'bob@example.com'}, await hash('open$up'))", Login{"admin@example.com", "open$up"}},
	} {
		got := Suggest(t.Context(), nodeRepo("", map[string]string{c.file: c.text, ".env.seed": "USER='a-real' PASSWORD='secret'"})).Guesses[0].KnownUsers()
		if len(got) == 0 || got[0] != c.want || got[len(got)-1].Password != c.want.Password {
			t.Errorf("%s gave %v", c.text, got)
		}
	}
}

func TestCommandsThatMakeUsersAreTriedInTurn(t *testing.T) {
	t.Parallel()
	for want, files := range map[string]map[string]string{
		"manage.py migrate && .venv/bin/python manage.py seed_users": {
			"manage.py": "django", "site/wsgi.py": "application = get_wsgi_application()", "shop/management/commands/seed_users.py": "",
		},
		"go build -o ./seed.bin ./cmd/seed\n  start: ./app\n  seed: ./seed.bin": {
			"go.mod": "", "main.go": `func main() { http.ListenAndServe(os.Getenv("PORT")) }`, "cmd/seed/main.go": "func main() {}",
		},
	} {
		suggestion := Suggest(t.Context(), repoOf(files))
		tries := 0
		for tries < 5 && suggestion.Guesses[0].MakeUser() != "" {
			tries++
		}
		if got := suggestion.YAML(); tries > 2 || !strings.Contains(got, want) {
			t.Errorf("after %d tries:\n%s", tries, got)
		}
	}
}
