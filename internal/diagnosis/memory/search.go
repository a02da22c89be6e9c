package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/llm"
)

// maxShortlist is how many lessons a database's text search hands on to be ranked.
const maxShortlist = 200

// entry is a confirmed lesson, with the regressions that it explains.
type entry struct {
	Lesson
	causes []Cause
}

// text is all that the lesson is found by.
func (e entry) text() string {
	parts := []string{e.Text}
	for _, c := range e.causes {
		if topic := cmp.Or(Topic(c.Suspected), c.Error); topic != "" && !slices.Contains(parts, topic) {
			parts = append(parts, topic)
		}
	}
	return strings.Join(parts, "\n")
}

func (g *graph) entries(lessons []Lesson) []entry {
	var ids []string
	for _, l := range lessons {
		ids = append(ids, l.CauseIDs...)
	}
	causes := map[string]Cause{}
	for _, c := range load[Cause](g, nodesOf(causeKind, ids)...) {
		causes[c.ID] = c
	}
	entries := make([]entry, len(lessons))
	for i, l := range lessons {
		entries[i].Lesson = l
		for _, id := range l.CauseIDs {
			if c, ok := causes[id]; ok {
				entries[i].causes = append(entries[i].causes, c)
			}
		}
	}
	return entries
}

// Search returns the confirmed lessons that bear on an error, a statement or a question, however it is
// worded. Those that hold it word for word come first, and then the closest. The embedder may be nil,
// and when it fails the words alone decide.
func (s *Store) Search(ctx context.Context, topic string, embedder *llm.Embedder) ([]Lesson, error) {
	entries, err := s.search(ctx, topic, embedder)
	var lessons []Lesson
	for _, e := range entries {
		lessons = append(lessons, e.Lesson)
	}
	return lessons, err
}

func (s *Store) search(ctx context.Context, topic string, embedder *llm.Embedder) ([]entry, error) {
	topic, stems := clean(topic, maxTextBytes), stemmer{}
	wording := wordingOf(topic, stems)
	if len(wording) == 0 {
		return nil, nil
	}
	entries, similarities, err := s.similarEntries(ctx, topic, embedder)
	if err == nil && similarities == nil {
		err = s.read(ctx, func(g *graph) { entries = g.entries(g.shortlist(wording)) })
	}
	if err != nil {
		return nil, err
	}

	type hit struct {
		entry
		score float64
	}
	var hits []hit
	texts := each(entries, entry.text)
	for i, overlap := range wording.overlaps(texts, stems) {
		similarity := similarities[entries[i].ID]
		if !overlap.isEnough() && similarity < leastSimilarity {
			continue
		}
		h := hit{entries[i], overlap.rank + similarity}
		if strings.Contains(strings.ToLower(texts[i]), strings.ToLower(topic)) {
			const aboveAnyOther = 3
			h.score += aboveAnyOther
		}
		hits = append(hits, h)
	}
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(cmp.Compare(b.score, a.score), b.At.Compare(a.At), cmp.Compare(a.ID, b.ID))
	})
	found := make([]entry, len(hits))
	for i, h := range hits {
		found[i] = h.entry
	}
	return found, nil
}

func (g *graph) shortlist(w wording) []Lesson {
	rows, err := g.tx.searchLessons(w.phrases(), maxShortlist)
	g.fail(err)
	return confirmedOnly(decode[Lesson](g, rows))
}

// addReworded fills up the exact matches with lessons on the same topic. When none of those has a
// lesson, the last gives way to one.
func (s *Store) addReworded(ctx context.Context, q Query, matches []Match) ([]Match, error) {
	hasLesson := func(m Match) bool { return len(m.Lessons) > 0 }
	if len(matches) == maxMatches && slices.ContainsFunc(matches, hasLesson) {
		return matches, nil
	}
	entries, err := s.search(ctx, q.Topic, q.Embedder)
	for _, e := range entries {
		m := Match{Cause: Cause{Origin: e.Origin, At: e.At}, Shared: "its lesson is about something similar", Lessons: []Lesson{e.Lesson}}
		if len(e.causes) > 0 {
			m.Cause = e.causes[0]
		}
		listed := slices.IndexFunc(matches, func(other Match) bool { return other.change() == m.change() })
		switch {
		case q.owns(m.Cause):
		case listed >= 0 && !hasLesson(matches[listed]):
			matches[listed].Lessons = m.Lessons
		case listed >= 0:
		case len(matches) < maxMatches:
			matches = append(matches, m)
		case !slices.ContainsFunc(matches, hasLesson):
			matches[maxMatches-1] = m
		}
	}
	return matches, err
}
