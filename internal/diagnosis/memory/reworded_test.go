package memory

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/llm"
)

var embeddingsURL = flag.String("embeddings", "", "the base URL of a server with all-MiniLM-L6-v2, to score the reworded queries with")

type rewordedSet struct {
	Lessons []rewordedLesson
	Queries []struct{ Want, Error, Statement, Question string }
}

type rewordedLesson struct{ ID, Text, Error, Statement string }

func readRewordedSet(t testing.TB, file string) (set rewordedSet) {
	data, err := os.ReadFile("testdata/" + file)
	check(t, err)
	check(t, yaml.Unmarshal(data, &set))
	return set
}

// teach gives the regression its own endpoint and file, so that only the wording can match.
func (l rewordedLesson) teach(g *graph, pull int) {
	r := run(pull, "a", saying(l.Error, l.Statement), at("/"+l.ID), in(l.ID+".go"))
	g.addRun(r, r.causes())
	g.saveLesson(Lesson{ID: l.ID, Status: Confirmed, Text: l.Text, Origin: r.Origin, At: r.At, CauseIDs: g.latestCauses(r.Origin)})
}

// saying words a cause as a run does.
func saying(message, statement string) func(*Run) {
	switch {
	case message != "":
		return logs(message)
	case statement != "":
		return says("Head reads 900 blocks a request where base reads 3, from `db.go:12`. The statement is `" + statement + "`.")
	}
	return silent
}

func embedderAt(t testing.TB, url string) *llm.Embedder {
	t.Helper()
	if url == "" {
		return nil
	}
	variables := map[string]string{"LOADGATE_MODEL_URL": url, "LOADGATE_EMBEDDING_MODEL": "all-MiniLM-L6-v2"}
	models, err := llm.FromEnv(func(name string) (string, bool) { return variables[name], true })
	check(t, err)
	return models.Embedder
}

// score counts the queries whose lesson is among the first three, and those with no lesson that got one.
func (s subject) score(file string) (found, offered int) {
	set := readRewordedSet(s, file)
	check(s, s.update(s.Context(), func(g *graph) {
		for i, l := range set.Lessons {
			l.teach(g, i+1)
		}
	}))
	embedder := embedderAt(s, *embeddingsURL)
	for _, q := range set.Queries {
		lessons, err := s.Search(s.Context(), q.Question, embedder)
		check(s, err)
		query := queryOf(run(999, "new", saying(q.Error, q.Statement)))
		query.Embedder = embedder
		matches, err := s.Recall(s.Context(), query)
		check(s, err)
		for _, m := range matches {
			lessons = append(lessons, m.Lessons...)
		}
		ids := each(lessons[:min(len(lessons), 3)], func(l Lesson) string { return l.ID })
		switch {
		case slices.Contains(ids, q.Want):
			found++
		case q.Want == "" && len(ids) > 0:
			offered++
			fallthrough
		case q.Want != "":
			s.Logf("%q wants %q and got %q", cmp.Or(q.Error, q.Statement, q.Question), q.Want, ids)
		}
	}
	return found, offered
}

func TestRewordedQueriesFindTheirLessons(t *testing.T) {
	t.Parallel()
	for kind, start := range stores {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			open := start(t)
			for _, c := range []struct {
				file                    string
				leastFound, mostOffered int
			}{{"tuning.yml", 13, 0}, {"reworded.yml", 27, 0}} {
				t.Run(c.file, func(t *testing.T) {
					found, offered := subject{open(t), t, open}.score(c.file)
					t.Logf("%d found their lesson, and %d that have none got one", found, offered)
					if found < c.leastFound || offered > c.mostOffered {
						t.Errorf("want at least %d and at most %d", c.leastFound, c.mostOffered)
					}
				})
			}
		})
	}
}
