package limits

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
)

type files = map[string]string

func TestReadNamesTheLimits(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"db:\r\n  pool:\r\n    # size: 9\r\n    size: 2 # was 8\r\n    timeout: 30\r\nport: 80\r\n": "pool.size=2",
		"env:\n  - name: POOL_SIZE\n    value: \"2\"\n  - name: PORT\n    value: \"80\"\n":          "POOL_SIZE=2",
		"variable \"max_connections\" {\n  type    = number\n  default = 2\n}\n":                    "max_connections=2",
		"[pool]\nmax = 2\n[log]\nlevel = 3\n":                                                       "pool.max=2",
		`{"pool": {"min": 1, "max": 2}, "version": 3}`:                                              "pool.max=2",
		"spring.datasource.hikari.maximum-pool-size=2":                                              "spring.datasource.hikari.maximum-pool-size=2",
		"engine = create_engine(url, pool_size=2, max_overflow=0, pool_timeout=3)":                  "pool_size=2 max_overflow=0",
		"db.SetMaxOpenConns(2)\nsize = int(getenv('POOL', '3'))\nWORKERS: int = 4":                  "db.SetMaxOpenConns=2 POOL=3 WORKERS=4",
		"exec app --threads 2 ${RATE_LIMIT:-50} --pool 1.5 --workers 2x":                            "threads=2 RATE_LIMIT=50",
	} {
		var got []string
		for _, s := range read("", text) {
			if s.kind() > otherLimit {
				got = append(got, fmt.Sprintf("%s=%s", s.Name(), text[s.start:s.end]))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

// searchOf takes every line of a changed file to be new.
func searchOf(base, changed files, service config.Service, cause diagnosis.Kind) Search {
	before, after := fstest.MapFS{}, fstest.MapFS{}
	search := Search{Base: before, Head: after, Service: service, Cause: cause, Users: 8, MayEdit: func(string) bool { return true }}
	for name, text := range base {
		before[name], after[name] = &fstest.MapFile{Data: []byte(text)}, &fstest.MapFile{Data: []byte(text)}
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		after[name] = &fstest.MapFile{Data: []byte(changed[name])}
		search.Changes = append(search.Changes, git.Change{OldPath: name, NewPath: name, Added: []git.LineRange{{First: 1, Last: 99}}})
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		search.Files = append(search.Files, git.File{Path: name})
	}
	return search
}

func TestPropose(t *testing.T) {
	t.Parallel()
	const values, template = "charts/app/values.yaml", "charts/app/templates/app.yaml"
	chart := files{values: "pool:\n  size: 12\n", template: "- name: DB_POOL\n  value: {{ .Values.pool.size | quote }}\n- name: RETRIES\n  value: {{ .Values.retries }}\n"}
	smaller := files{values: "pool:\n  size: 2\n"}
	module := files{
		"infra/main.tf":          "variable \"pool\" {\n  default = 2\n}\nenv = {\n  DB_POOL = var.pool\n}\n",
		"infra/terraform.tfvars": "pool = 2\n",
	}
	for name, c := range map[string]struct {
		base, changed files
		service       config.Service
		cause         diagnosis.Kind
		want          string
	}{
		"lowered, whatever the cause": {files{"app.ini": "workers = 4\nport = 90"}, files{"app.ini": "workers = 1\nport = 80"}, config.Service{}, "", "workers=4"},
		"each, then both": {files{"a.py": "pool_size = 5\nmax_overflow = 9"}, files{"a.py": "pool_size = 1\nmax_overflow = 0"}, config.Service{}, "",
			"pool_size=5 | max_overflow=9 | pool_size=5 max_overflow=9"},
		"untouched, and blamed":     {files{"config.yml": "pool: 2"}, nil, config.Service{}, diagnosis.PoolExhausted, "pool=8 | pool=16 | pool=64"},
		"untouched, and not blamed": {files{"config.yml": "pool: 2"}, nil, config.Service{}, diagnosis.Serialized, ""},
		"a pool that must leak":     {files{"config.yml": "pool: 50"}, nil, config.Service{}, diagnosis.PoolExhausted, ""},
		"a new rate":                {nil, files{"config.yml": "rate_limit: 10"}, config.Service{}, diagnosis.Throttling, "rate_limit=40 | rate_limit=200 | rate_limit=1000 | rate_limit=10000"},
		"values that nothing reads": {chart, smaller, config.Service{Start: "./app"}, diagnosis.PoolExhausted, "unreached pool.size"},
		"values that are rendered":  {chart, smaller, config.Service{Start: "helm template charts/app | ./app"}, "", "pool.size=12"},
		"values that a script reads": {files{values: chart[values], "run.sh": "yq .pool.size " + values}, smaller, config.Service{Start: "sh ./run.sh"}, "",
			"pool.size=12"},
		"values that define a variable":  {chart, smaller, config.Service{Env: files{"DB_POOL": "2"}}, "", "pool.size=12 as DB_POOL"},
		"a variable with another value":  {chart, smaller, config.Service{Env: files{"DB_POOL": "3"}}, "", "unreached pool.size"},
		"a variable that is equal alone": {chart, smaller, config.Service{Env: files{"RETRIES": "2"}}, "", "unreached pool.size"},
		"tfvars, and not the default": {module, nil, config.Service{Env: files{"DB_POOL": "2"}}, diagnosis.PoolExhausted,
			"pool=8 as DB_POOL | pool=16 as DB_POOL | pool=64 as DB_POOL"},
	} {
		proposals := Propose(searchOf(c.base, c.changed, c.service, c.cause))
		var got []string
		for _, edits := range proposals.Trials {
			var parts []string
			for _, edit := range edits {
				parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s=%d as %s", edit.Name(), edit.To, edit.Variable), " as "))
			}
			got = append(got, strings.Join(parts, " "))
		}
		for _, s := range proposals.Unreached {
			got = append(got, "unreached "+s.Name())
		}
		if strings.Join(got, " | ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestApplyChangesOnlyTheDigits(t *testing.T) {
	t.Parallel()
	const before = "\ufeffpool:   '100'\t# shared\r\n\r\nthreads: 25"
	search := searchOf(files{"a.yml": before}, files{"a.yml": strings.NewReplacer("100", "2", "25", "1").Replace(before)}, config.Service{}, "")
	if after, err := Apply(search.Head, Propose(search).Trials[2]); err != nil || string(after["a.yml"]) != before {
		t.Errorf("got %q, %v", after, err)
	}
}
