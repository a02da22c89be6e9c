package suggest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestADatabaseThatIsWrittenIntoTheCodeIsReplaced(t *testing.T) {
	t.Parallel()
	const (
		source = "connect({\n  host: 'localhost', port: 3307,\n  username: \"root\", password: '', dbName: 'shelf',\n});\nmail({host: 'localhost', port: 25})"
		want   = "connect({\n  host: String(process.env.MYSQL_HOST), port: Number(process.env.MYSQL_PORT),\n" +
			"  username: String(process.env.MYSQL_USER), password: String(process.env.MYSQL_PASSWORD), dbName: String(process.env.MYSQL_DATABASE),\n});\nmail({host: 'localhost', port: 25})"
	)
	for _, file := range []string{"db.js", "db.js.example"} {
		guess := Suggest(t.Context(), nodeRepo("", map[string]string{"package.json": `{"dependencies": {"mysql2": "3"}}`, file: source})).Guesses[0]
		guess.Mend(Trouble{Step: Starting, Output: "Cannot find module './db'"})
		guess.Mend(Trouble{Step: Starting, Output: "connect ECONNREFUSED 127.0.0.1:25"})
		guess.Mend(Trouble{Step: Starting, Output: "connect ECONNREFUSED 127.0.0.1:3307"})
		edit := exec.CommandContext(t.Context(), "sh", "-c", andThen(guess.before...))
		edit.Dir = t.TempDir()
		if err := os.WriteFile(filepath.Join(edit.Dir, file), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		output, err := edit.CombinedOutput()
		if edited, _ := os.ReadFile(filepath.Join(edit.Dir, "db.js")); err != nil || string(edited) != want {
			t.Errorf("%s: %v %s\n%s", edit, err, output, edited)
		}
	}
}
