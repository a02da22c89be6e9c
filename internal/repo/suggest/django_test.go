package suggest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestDjangoSettingsThatNoVariableChangesAreWrapped(t *testing.T) {
	t.Parallel()
	const settings = "DEBUG = True\nDATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'HOST': 'db.example.com'}}\n"
	suggestion := Suggest(t.Context(), repoOf(map[string]string{
		"manage.py": `django; os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")`, "settings.py": settings,
		"wsgi.py": "application = get_wsgi_application()", "requirements.txt": "psycopg2",
	}))
	step := suggestion.Guesses[0].wrapDjangoSettings()
	if got := suggestion.YAML(); !strings.Contains(got, "DJANGO_SETTINGS_MODULE: loadgate_settings") || !strings.Contains(got, ">loadgate_settings.py") {
		t.Fatalf("got:\n%s", got)
	}
	show := exec.CommandContext(t.Context(), "sh", "-c", step+` && python3 -c 'from loadgate_settings import *; print(DEBUG, DATABASES["default"]["HOST"])'`)
	show.Dir, show.Env = t.TempDir(), append(os.Environ(), "PGHOST=own", "PGPORT=1", "PGUSER=a", "PGPASSWORD=b", "PGDATABASE=c")
	if err := os.WriteFile(filepath.Join(show.Dir, "settings.py"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := show.CombinedOutput(); err != nil || string(output) != "False own\n" {
		t.Errorf("got %s, %v", output, err)
	}
}
