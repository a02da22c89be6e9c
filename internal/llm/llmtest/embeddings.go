package llmtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
)

// Embeddings is a server that has only /v1/embeddings, until the test ends.
type Embeddings struct {
	// URL ends in /v1.
	URL string

	meanings []*regexp.Regexp
	mu       sync.Mutex
	texts    []string
	failure  Reply
}

// NewEmbeddings gives each meaning, a regular expression, its own dimension. As with real models, all
// the vectors also lean the same way.
func NewEmbeddings(t testing.TB, meanings ...string) *Embeddings {
	e := &Embeddings{}
	for _, meaning := range meanings {
		e.meanings = append(e.meanings, regexp.MustCompile("(?i)"+meaning))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/embeddings", e.embed)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	e.URL = server.URL + "/v1"
	return e
}

// Fail has every later request hang, or get the reply's status and body.
func (e *Embeddings) Fail(reply Reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failure = reply
}

// Texts returns all that the server was sent.
func (e *Embeddings) Texts() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.texts)
}

type embedding struct {
	Index  int       `json:"index"`
	Values []float64 `json:"embedding"`
}

func (e *Embeddings) embed(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string
		Input []string
	}
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &request) != nil || request.Model == "" || slices.Contains(request.Input, "") {
		http.Error(w, "a model and texts are required", http.StatusBadRequest)
		return
	}
	e.mu.Lock()
	e.texts = append(e.texts, request.Input...)
	failure := e.failure
	e.mu.Unlock()
	switch {
	case failure.Hang:
		<-r.Context().Done()
		return
	case failure.Status != 0:
		http.Error(w, failure.Body, failure.Status)
		return
	}
	var data []embedding
	for i, text := range slices.Backward(request.Input) {
		values := make([]float64, len(e.meanings))
		for dimension, meaning := range e.meanings {
			if meaning.MatchString(text) {
				values[dimension] = 1
			}
		}
		data = append(data, embedding{i, append(values, 3)})
	}
	_ = json.NewEncoder(w).Encode(map[string][]embedding{"data": data})
}
