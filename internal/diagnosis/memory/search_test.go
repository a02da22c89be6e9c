package memory

import (
	"net/http"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/llm"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
	"github.com/loadgate/loadgate/report"
)

func (s subject) searched(topic string, embedder *llm.Embedder) (texts []string) {
	s.Helper()
	lessons, err := s.Search(s.Context(), topic, embedder)
	check(s, err)
	return mapped(lessons, func(l Lesson) string { return l.Text })
}

func putsExactMatchesFirst(s subject) {
	busy := func(pull int) Run { return run(pull, "b", logs("SQLITE_BUSY"), at("/carts"), in("carts.go")) }
	pulls := func(r Run) []int { return mapped(s.recall(r), func(p report.Precedent) int { return p.PullRequest }) }
	s.record(run(1, "a"))
	s.teach(Origin{1, "a"}, Draft, "A draft on the mutex")
	expect(s, "a draft", pulls(busy(9)), nil)
	lesson := s.teach(Origin{1, "a"}, Confirmed, "Commit before calling out")
	expect(s, "reworded", pulls(busy(9)), []int{1})
	expect(s, "its own pull request", pulls(busy(1)), nil)
	expect(s, "another repository", subject{s.open(s), s.T, s.open}.searched("database is locked", nil), nil)
	s.record(busy(2))
	expect(s, "after an exact match", pulls(busy(9)), []int{2, 1})
	s.record(busy(3), busy(4))
	expect(s, "after many", pulls(busy(9)), []int{4, 3, 1})
	check(s, s.Forget(s.Context(), lesson.ID))
	expect(s, "forgotten", pulls(busy(9)), []int{4, 3, 2})

	s.teach(Origin{5, "e"}, Confirmed, "The cache leaks")
	s.teach(Origin{6, "f"}, Confirmed, "A leak in the cache")
	expect(s, "word for word", s.searched("the cache leaks", nil), []string{"The cache leaks", "A leak in the cache"})
	expect(s, "odd text", s.searched("or -\"cache\" & !(leak) <-> ':*\x00\xff", nil), []string{"A leak in the cache", "The cache leaks"})
}

func ranksByEmbeddings(s subject) {
	const lesson, question = "Zebras graze here", "any striped horses?"
	token := "ghp_" + strings.Repeat("a1B2", 9)
	server := llmtest.NewEmbeddings(s, "zebra|striped horse", "walrus")
	embedder := embedderAt(s, server.URL)
	expect(s, "no lessons, and so no call", len(s.searched(question, embedder))+len(server.Texts()), 0)
	taught := s.teach(Origin{1, "a"}, Confirmed, lesson)
	s.teach(Origin{2, "b"}, Confirmed, "The walrus holds the mutex")
	s.teach(Origin{3, "c"}, Draft, "A zebra, perhaps")
	expect(s, "by words", s.searched(question, nil), nil)
	for range 2 {
		expect(s, "by embeddings", s.searched(question+" "+token, embedder), []string{lesson})
	}
	expect(s, "unrelated", s.searched("who approved the logo?", embedder), nil)
	expect(s, "another repository", subject{s.open(s), s.T, s.open}.searched(question, embedder), nil)
	if sent := strings.Join(server.Texts(), "\n"); strings.Count(sent, lesson) != 1 || strings.Contains(sent, token) || strings.Contains(sent, "perhaps") {
		s.Errorf("sent: %s", sent)
	}
	check(s, s.Forget(s.Context(), taught.ID))
	check(s, s.read(s.Context(), func(g *graph) { expect(s, "vectors after forgetting", len(loadAll[vector](g, vectorKind)), 1) }))
}

func TestAServerWithoutEmbeddingsLeavesItToTheWords(t *testing.T) {
	t.Parallel()
	s := subject{Store: inFile(t)(t), T: t}
	s.teach(Origin{1, "a"}, Confirmed, "The mutex is held")
	for name, reply := range map[string]llmtest.Reply{
		"refusing": {Status: http.StatusNotFound}, "slow": {Hang: true}, "too few": {Status: http.StatusOK, Body: `{"data": [{"embedding": [1]}]}`},
	} {
		server := llmtest.NewEmbeddings(t)
		server.Fail(reply)
		expect(s, name, s.searched("lock contention", embedderAt(t, server.URL)), []string{"The mutex is held"})
	}
}

// Stems are coarse: "timed" is "time", and "concurrently" is "concurrent".
func TestEachSynonymHasOneMeaning(t *testing.T) {
	t.Parallel()
	v, stems := loadVocabulary(), stemmer{}
	for key, c := range v.concepts {
		if v.filler[key] {
			t.Errorf("%q is filler too", key)
		}
		for _, name := range c.names {
			if terms := stems.terms(name); len(terms) != 1 || terms[0].concept != c {
				t.Errorf("%q is read as %+v", name, terms)
			}
		}
	}
}
