package suggest

import (
	"strings"
	"testing"
)

func TestAGuessIsMendedFromItsError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source  string
		files   map[string]string
		trouble Trouble
		want    string
	}{
		"a variable beside the port": {source: "process.env.A_PORT;\n\nprocess.env.WHERE || 4100", trouble: Trouble{Step: Starting, Ports: []int{4100}}, want: `WHERE: "${PORT}"`},
		"a flag for the port":        {trouble: Trouble{Step: Starting, Ports: []int{4100}}, want: "node server.js --port $PORT"},
		"a missing key":              {source: "process.env.MAPS_API_KEY", trouble: Trouble{Step: Starting, Output: "Error: MAPS_API_KEY is required"}, want: `MAPS_API_KEY: "${THROWAWAY_SECRET}"`},
		"a list of what is missing": {
			source: "process.env.A_KEY, process.env.B_KEY", trouble: Trouble{Step: Starting, Output: "These are required:\n  --a-key <A_KEY>\n- B_KEY\nBye"},
			want: "A_KEY: \"${THROWAWAY_SECRET}\"\n    B_KEY: ",
		},
		"its own address":              {source: "process.env.HOST", trouble: Trouble{Step: Starting, Output: "HOST is required"}, want: "HOST: 127.0.0.1"},
		"a missing host":               {source: "process.env.MAPS_URL", trouble: Trouble{Step: Starting, Output: "maps_url\n  Field required"}, want: "MAPS_URL: http://nowhere.invalid"},
		"a missing database":           {source: "process.env.DB_URL", trouble: Trouble{Step: Starting, Output: "DB_URL is not set"}, want: "postgres: true\n  env:\n    DB_URL: \"${DATABASE_URL}\""},
		"a refused database":           {source: "process.env.DB_HOST", trouble: Trouble{Step: Serving, Output: "connect ECONNREFUSED 127.0.0.1:3306"}, want: "mysql: true\n  env:\n    DB_HOST: \"${MYSQL_HOST}\""},
		"a missing .env":               {trouble: Trouble{Step: Seeding, Output: "node: .env: not found"}, want: "build: touch .env && npm install"},
		"a missing folder":             {trouble: Trouble{Step: Starting, Output: "ENOENT: no such file or directory, open 'var/db/shelf.db'"}, want: "npm install && mkdir -p var/db\n"},
		"a missing front end":          {trouble: Trouble{Step: Building, Output: "web/files.go:9:12: pattern dist/*: no matching files found"}, want: "mkdir -p web/dist && touch web/dist/index.html"},
		"no Redis on the machine":      {source: "process.env.REDIS_URL", trouble: Trouble{Step: Needing, Output: "sh: 1: redis-server: not found"}, want: "node server.js\n\x00"},
		"a switch that an error names": {source: "process.env.MAY_SEED", trouble: Trouble{Step: Seeding, Output: "Set `MAY_SEED=1` to allow this"}, want: "MAY_SEED: 1"},
		"a port in the code":           {source: "const port = 4100;", trouble: Trouble{Step: Starting, Ports: []int{4100}}, want: "build: perl "},
		"tables that only SQL files make": {
			files:   map[string]string{"package.json": `{"dependencies": {"pg": "8"}}`, "db/migrations/1_books/up.sql": ""},
			trouble: Trouble{Step: Serving, Output: `relation "books" does not exist`}, want: "seed: for f in $(ls db/migrations/*/*.sql ",
		},
		"a missing folder of pages": {trouble: Trouble{Step: Starting, Output: "Directory '/a/checkout/web/dist' does not exist"}, want: "touch web/dist/index.html"},
		"SQLite's folder":           {source: "open('./var/books.db')", trouble: Trouble{Step: Starting, Output: "unable to open database file"}, want: "mkdir -p var\n"},
		"no way to pass the database's port": {
			source: "connect({host: process.env.DB_HOST, user: 1})", files: map[string]string{"package.json": `{"dependencies": {"mysql2": "3"}}`},
			trouble: Trouble{Step: Starting, Output: "ECONNREFUSED 127.0.0.1:3306"}, want: "/, port: Number(process.env.MYSQL_PORT)/' server.js",
		},
		"values of the declared types": {
			source: "Wait time.Duration `env:\"A_WAIT,required\"`\nLoud bool `env:\"B_LOUD\"`\n'TZ'", trouble: Trouble{Step: Starting, Output: `"A_WAIT" is not set; "B_LOUD" is not set; "TZ" is not set`},
			want: "A_WAIT: 30s\n    B_LOUD: false\n    TZ: UTC",
		},
		"settings that only an example holds": {
			files:   map[string]string{"src/config.ts.example": "", "db.sample.json": "", "other.example.yml": ""},
			trouble: Trouble{Step: Building, Output: "Cannot find module './config'\nopen db.json: no such file"},
			want:    "build: cp ./db.sample.json ./db.json && cp ./src/config.ts.example ./src/config.ts && npm install",
		},
		"a newer Rust": {
			files:   map[string]string{"package.json": "", "Cargo.toml": "[package]\nname = \"shelf\"\n[dependencies]\naxum = \"0.8\"", "src/main.rs": ""},
			trouble: Trouble{Step: Building, Output: "error: rustc 1.95.0 is not supported by the following package:"}, want: "cargo build --ignore-rust-version --release",
		},
		"a missing table": {
			files:   map[string]string{"Procfile": "release: node migrate.js"},
			trouble: Trouble{Step: Serving, Output: `relation "books" does not exist`}, want: "seed: node migrate.js",
		},
		"an old package manager": {
			files:   map[string]string{"yarn.lock": "", "package.json": `{"packageManager": "yarn@4.1.0"}`},
			trouble: Trouble{Step: Building, Output: `error This project's package.json defines "packageManager": "yarn@4.1.0". However`},
			want:    "build: npm install -g @yarnpkg/cli-dist@4.1.0 && yarn",
		},
		"a missing package manager": {
			files:   map[string]string{"pnpm-lock.yaml": "", "package.json": `{"packageManager": "pnpm@9.1.0+sha512.a"}`},
			trouble: Trouble{Step: Building, Output: "sh: 1: pnpm: not found"}, want: "build: npm install -g pnpm@9.1.0 && pnpm install",
		},
	} {
		suggestion := Suggest(t.Context(), nodeRepo(c.source, c.files))
		guess := suggestion.Guesses[0]
		if how := guess.Mend(c.trouble); how == "" || !strings.Contains(suggestion.YAML()+"\x00", c.want) {
			t.Errorf("%s: %q gave:\n%s", name, how, suggestion.YAML())
		}
		if _, err := guess.Config(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		const enough = 4
		for tries := 0; guess.Mend(c.trouble) != ""; tries++ {
			if tries == enough {
				t.Fatalf("%s: the same error is mended again and again", name)
			}
		}
	}
}

func TestAnExampleCannotChooseAServerThatTheServiceHasNoClientFor(t *testing.T) {
	t.Parallel()
	got := Suggest(t.Context(), nodeRepo("process.env.DB_DIALECT", map[string]string{
		"package.json": `{"dependencies": {"pg": "8"}}`, ".env.example": "DB_DIALECT=mysql",
	})).YAML()
	if strings.Contains(got, "mysql") || !strings.Contains(got, "DB_DIALECT: postgres") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAWrapperGivesWayToTheMachinesMaven(t *testing.T) {
	t.Parallel()
	guess := Suggest(t.Context(), repoOf(map[string]string{"pom.xml": "", "mvnw": "", "src/main/java/A.java": "@SpringBootApplication"})).Guesses[0]
	if how := guess.Next(Building); !strings.Contains(how, "`mvn ") {
		t.Errorf("the next try is %q", how)
	}
}

func TestPythonsPackagesStayInAnEnvironmentOfTheRightVersion(t *testing.T) {
	t.Parallel()
	guess := Suggest(t.Context(), repoOf(map[string]string{"pyproject.toml": "", "a.py": "app = Flask(__name__)", "Dockerfile": "RUN pip install ."})).Guesses[0]
	if how := guess.Next(Building); !strings.Contains(how, ". .venv/bin/activate && pip install . && pip install -q gunicorn") {
		t.Errorf("the next try is %q", how)
	}
	guess.Mend(Trouble{Step: Building, Output: "Package 'a' requires a different Python: 3.11.7 not in '>=3.12'"})
	if !strings.HasPrefix(guess.build, "uv venv ") {
		t.Errorf("the build is %q", guess.build)
	}
	guess.Mend(Trouble{Step: Seeding, Output: "No module named 'psycopg2'\nNo module named 'anyones'"})
	if !strings.HasSuffix(guess.build, "pip install -q psycopg2-binary") {
		t.Errorf("the build is %q", guess.build)
	}
}

func TestVariablesGetThePrefixThatALibraryReadsThemWith(t *testing.T) {
	t.Parallel()
	got := Suggest(t.Context(), repoOf(map[string]string{
		"requirements.txt": "asyncpg", "a.py": "app = FastAPI()\nclass Settings:\n    env_prefix = 'shop_'\n    database_url: str",
	})).YAML()
	if !strings.Contains(got, `SHOP_DATABASE_URL: "${DATABASE_URL}"`) {
		t.Errorf("got:\n%s", got)
	}
}

func TestAnExperimentThatTheImageBuildsWithIsKept(t *testing.T) {
	t.Parallel()
	got := Suggest(t.Context(), repoOf(map[string]string{
		"go.mod": "", "main.go": `func main() { http.ListenAndServe(os.Getenv("PORT")) }`, "Dockerfile": "ENV GOEXPERIMENT=jsonv2 GOPROXY=direct",
	})).YAML()
	if !strings.Contains(got, "GOEXPERIMENT: jsonv2") || strings.Contains(got, "GOPROXY") {
		t.Errorf("got:\n%s", got)
	}
}

func TestDjangoKeepsItsMigrationsWhenStaticFilesFail(t *testing.T) {
	guess := Suggest(t.Context(), repoOf(map[string]string{
		"requirements.txt":  "django",
		"manage.py":         "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shelf.settings')",
		"shelf/wsgi.py":     "application = get_wsgi_application()",
		"shelf/settings.py": "DEBUG = True\nSTATICFILES_STORAGE = 'ManifestStaticFilesStorage'",
	})).Guesses[0]
	if how := guess.Next(Seeding); !strings.HasSuffix(how, "manage.py migrate`") {
		t.Errorf("got %q", how)
	}
}

func TestOldPinnedPackagesGetThePythonOfTheirTime(t *testing.T) {
	for file, text := range map[string]string{"Dockerfile": "FROM python:3.9.1-slim", "runtime.txt": "python-3.9.1", ".python-version": "3.9", "Pipfile": `python_version = "3.9"`} {
		files := map[string]string{"requirements.txt": "flask", "a.py": "app = Flask(__name__)", "runtime.txt": "3.6"}
		files[file] = text
		guess := Suggest(t.Context(), repoOf(files)).Guesses[0]
		guess.Mend(Trouble{Step: Building, Output: "ERROR: Failed building wheel for greenlet"})
		if !strings.Contains(guess.build, "uv venv --seed --python 3.9 .venv && .venv/bin/python -m pip install") {
			t.Errorf("%s: the build is %q", file, guess.build)
		}
	}
}
