package suggest

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"
	"testing/fstest"
)

func repoOf(files map[string]string) fstest.MapFS {
	repo := fstest.MapFS{}
	for name, text := range files {
		repo[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return repo
}

// nodeRepo is a small server with more files.
func nodeRepo(source string, more map[string]string) fstest.MapFS {
	repo := repoOf(more)
	repo["server.js"] = &fstest.MapFile{Data: []byte("createServer().listen(process.env.PORT);\n" + source)}
	if repo["package.json"] == nil {
		repo["package.json"] = &fstest.MapFile{Data: []byte("{}")}
	}
	return repo
}

// guarded fails the test when a .env file is opened.
type guarded struct {
	fs.ReadLinkFS
	t *testing.T
}

func (g guarded) Open(name string) (fs.File, error) {
	target, _ := g.ReadLink(name)
	if path.Base(name) == ".env" || target == ".env" {
		g.t.Errorf("%s was opened", name)
	}
	return g.ReadLinkFS.Open(name)
}

func TestDotenvIsRemovedAndNeverOpened(t *testing.T) {
	t.Setenv("SIZE", "from-the-caller")
	repo := nodeRepo("process.env.SIZE", map[string]string{
		".env":        "SIZE=from-dotenv",
		"compose.yml": "include: [.env]\nservices:\n  app: {build: ., env_file: .env, extends: {file: .env, service: a}, environment: [SIZE]}",
	})
	repo[".env.example"] = &fstest.MapFile{Data: []byte(".env"), Mode: fs.ModeSymlink}
	repo["Procfile"] = repo[".env.example"]
	suggestion := Suggest(t.Context(), guarded{repo, t})
	suggestion.Guesses[0].RemoveDotenv(repoOf(map[string]string{".env.production": "added by head"}))
	if got := suggestion.YAML(); strings.Contains(got, "from-") || !strings.Contains(got, "build: rm -f .env .env.production && npm install\n") {
		t.Errorf("got:\n%s", got)
	}
}

// aliasBomb is a short file that stands for a billion nodes.
func aliasBomb() string {
	text := "x-0: &a0 [1]\n"
	for i := range 9 {
		text += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	return text + "services: {app: {build: .}}\n"
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	t.Parallel()
	for file, c := range map[string]struct{ text, want string }{
		"compose.yml":   {"services:\n  app: {build: .\n", "compose.yml was not read: its syntax is wrong"},
		"compose.yaml":  {"services:\n  app: {build: ., ports: [[1]], volumes: 3, depends_on: [{a: b}], environment: [[SIZE]]}\n  b: 1\n", "compose.yaml was not read"},
		"compose.a.yml": {aliasBomb(), "compose.a.yml was not read"},
		".env.example":  {strings.Repeat("SIZE=1\n", maxFileBytes/7+1), ".env.example was not read: it is over the limit of 256 KB."},
		".env.sample":   {"SIZE=1\nKEY='real-key\n", ".env.sample was not read: its syntax is wrong"},
	} {
		got := Suggest(t.Context(), nodeRepo("process.env.SIZE", map[string]string{file: c.text})).YAML()
		if !strings.Contains(got, c.want) || strings.Contains(got, "real-key") || strings.Contains(got, "SIZE") {
			t.Errorf("%s gave:\n%s", file, got)
		}
	}
}

func TestADeclaredCommandThatLeadsElsewhereIsDropped(t *testing.T) {
	t.Parallel()
	for _, files := range []map[string]string{
		{"Procfile": "web: ./serve --db postgres://db.example.com/shop"},
		{"Procfile": "web: ./serve --db-host db.example.com"},
		{"Dockerfile": "FROM a\nCMD ./serve --api-key=real"},
		{"Dockerfile": "FROM a\nCMD ./entry.sh", "entry.sh": "rm -rf /srv/cache\nexec ./serve"},
	} {
		if got := Suggest(t.Context(), repoOf(files)); got.Guesses[0].CanStart() {
			t.Errorf("%v gave:\n%s", files, got.YAML())
		}
	}
}

func TestDotenvsKinAreEmptied(t *testing.T) {
	repo := nodeRepo("", map[string]string{"config/prod.env": "", "src/.env": "", ".env.staging": "", "config/.env.example": "", "test/.env": ""})
	const kin = "./.env.staging ./config/prod.env ./src/.env"
	if got := Suggest(t.Context(), repo).YAML(); !strings.Contains(got, "build: rm -f "+kin+" && touch "+kin+" && npm install\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestSecretsAreReplacedOrDroppedWhereverTheNameSaysSo(t *testing.T) {
	source := "process.env.SECRET_JWT; process.env.API_KEY_PROD; process.env.JWT_ACCESS_SECRET; process.env.TOKEN_TTL; process.env.STRIPE_SECRET_KEY"
	got := Suggest(t.Context(), nodeRepo(source, map[string]string{".env.example": "SECRET_JWT=real1\nAPI_KEY_PROD=real2\nTOKEN_TTL=15m"})).YAML()
	if strings.Contains(got, "real") || strings.Contains(got, "STRIPE") || !strings.Contains(got, "TOKEN_TTL: 15m") || !strings.Contains(got, `JWT_ACCESS_SECRET: "${THROWAWAY_SECRET}"`) {
		t.Errorf("got:\n%s", got)
	}
}

func TestSupervisedStartScriptRunsWithoutItsSupervisor(t *testing.T) {
	manifest := `{"dependencies": {"express": "4"}, "scripts": {"start": "nodemon ./bin/www"}}`
	if got := Suggest(t.Context(), repoOf(map[string]string{"package.json": manifest, "bin/www": ""})).YAML(); !strings.Contains(got, " node ./bin/www\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestSpringProfilesDatabaseIsReplaced(t *testing.T) {
	got := Suggest(t.Context(), repoOf(map[string]string{
		"pom.xml":                "<artifactId>spring-boot-starter-web</artifactId><artifactId>spring-boot-maven-plugin</artifactId>",
		"src/main/java/App.java": "@SpringBootApplication class App {}",
		"src/main/resources/application.properties":      "spring.profiles.active=${PROFILE:live}",
		"src/main/resources/application-live.properties": "spring.datasource.url=jdbc:mariadb://db.shop.example/shop",
	})).YAML()
	if !strings.Contains(got, "jdbc:mariadb://${MYSQL_HOST}") {
		t.Errorf("got:\n%s", got)
	}
}

func TestNestIsBuiltWithoutABuildScript(t *testing.T) {
	manifest := `{"dependencies": {"@nestjs/core": "11"}, "devDependencies": {"@nestjs/cli": "11"}, "scripts": {"start": "node dist/main"}}`
	if got := Suggest(t.Context(), repoOf(map[string]string{"package.json": manifest})).YAML(); !strings.Contains(got, "npm install && npx nest build\n") {
		t.Errorf("got:\n%s", got)
	}
}
