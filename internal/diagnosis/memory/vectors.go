package memory

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/loadgate/loadgate/internal/llm"
)

const (
	// leastSimilarity was set on testdata/tuning.yml, with all-MiniLM-L6-v2.
	leastSimilarity = 0.41
	// embeddingPatience is for all the calls of one search.
	embeddingPatience = 3 * time.Second
	// embeddingBatch is the most that some servers take at once.
	embeddingBatch = 32
)

// background is what any text about a service sounds like. Some models place all such texts close
// together, so similarity is measured from their middle.
var background = []string{
	"The request failed with an error.", "Why is this endpoint slower than before?", "SELECT id FROM items WHERE id = ?",
	"The service returns a list of records.", "This change updates the handler.", "Is the new version ready to deploy?",
	"error: operation could not be completed", "The function is called with the wrong value. Fix it.",
}

// vector is a lesson's embedding, kept so that each lesson is sent once.
type vector struct {
	LessonID string `json:"lesson_id"`
	// Of is a digest of the model and the text. Another of either needs a new vector.
	Of string `json:"of"`
	// Direction has one signed byte for each dimension.
	Direction []byte `json:"direction"`
}

func (v vector) node() Node { return Node{vectorKind, v.LessonID} }

// space is one model's embeddings, seen from the middle of the background.
type space struct {
	embedder *llm.Embedder
	middle   []float64
}

func (s space) digest(e entry) string {
	return digest(s.embedder.Name(), strconv.Itoa(len(s.middle)), e.text())
}

func (s space) direction(embedding []float64) []byte {
	var largest float64
	for i, value := range embedding {
		largest = max(largest, math.Abs(value-s.middle[i]))
	}
	direction := make([]byte, len(embedding))
	// What is left of a text in the very middle is rounding, and points nowhere.
	if largest > 1e-9 {
		for i, value := range embedding {
			direction[i] = byte(int8(math.Round((value - s.middle[i]) / largest * math.MaxInt8)))
		}
	}
	return direction
}

func cosine(a, b []byte) float64 {
	var ab, aa, bb int
	for i := range min(len(a), len(b)) {
		x, y := int(int8(a[i])), int(int8(b[i]))
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return float64(ab) / max(math.Sqrt(float64(aa)*float64(bb)), 1)
}

// locate returns the topic's direction, and is not ok when the model's server gives none.
func locate(ctx context.Context, embedder *llm.Embedder, topic string) (_ space, direction []byte, ok bool) {
	embeddings, err := embedder.Embed(ctx, append([]string{topic}, background...))
	if err != nil {
		return space{}, nil, false
	}
	s := space{embedder, make([]float64, len(embeddings[0]))}
	for _, embedding := range embeddings[1:] {
		for i, value := range embedding {
			s.middle[i] += value / float64(len(background))
		}
	}
	return s, s.direction(embeddings[0]), true
}

// embed returns as many of the entries' vectors as it gets before a call fails.
func (s space) embed(ctx context.Context, entries []entry) (vectors []vector) {
	for batch := range slices.Chunk(entries, embeddingBatch) {
		embeddings, err := s.embedder.Embed(ctx, each(batch, entry.text))
		if err != nil || len(embeddings[0]) != len(s.middle) {
			break
		}
		for i, e := range batch {
			vectors = append(vectors, vector{e.ID, s.digest(e), s.direction(embeddings[i])})
		}
	}
	return vectors
}

// similarEntries returns all the lessons, and by id how similar each is to the topic. The map is nil
// when there are no embeddings. Lessons that there was no time to embed are left to the next search.
func (s *Store) similarEntries(ctx context.Context, topic string, embedder *llm.Embedder) (entries []entry, similarities map[string]float64, err error) {
	if embedder == nil {
		return nil, nil, nil
	}
	stored := map[string]vector{}
	err = s.read(ctx, func(g *graph) {
		entries = g.entries(g.lessons())
		for _, v := range loadAll[vector](g, vectorKind) {
			stored[v.LessonID] = v
		}
	})
	if err != nil || len(entries) == 0 {
		return nil, nil, err
	}
	embedCtx, cancel := context.WithTimeout(ctx, embeddingPatience)
	defer cancel()
	space, direction, ok := locate(embedCtx, embedder, topic)
	if !ok {
		return nil, nil, nil
	}
	similarities = map[string]float64{}
	var missing []entry
	for _, e := range entries {
		if v := stored[e.ID]; v.Of == space.digest(e) {
			similarities[e.ID] = cosine(direction, v.Direction)
		} else {
			missing = append(missing, e)
		}
	}
	fresh := space.embed(embedCtx, missing)
	for _, v := range fresh {
		similarities[v.LessonID] = cosine(direction, v.Direction)
	}
	return entries, similarities, s.keepVectors(ctx, fresh)
}

func (s *Store) keepVectors(ctx context.Context, vectors []vector) error {
	if len(vectors) == 0 {
		return nil
	}
	return s.update(ctx, func(g *graph) {
		// A lesson may have been forgotten while it was embedded.
		live := map[string]bool{}
		for _, l := range load[Lesson](g, nodesOf(lessonKind, each(vectors, func(v vector) string { return v.LessonID }))...) {
			live[l.ID] = l.Status == Confirmed
		}
		for _, v := range vectors {
			if live[v.LessonID] {
				g.put(v)
			}
		}
	})
}
