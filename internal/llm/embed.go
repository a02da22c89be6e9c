package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	// maxEmbeddedBytes fits a model that reads 512 tokens. Some servers refuse a longer text.
	maxEmbeddedBytes = 1200
	// maxEmbeddingBytes is for each vector of a reply: 8,192 numbers, written out in full.
	maxEmbeddingBytes = 256 << 10
)

// Embedder turns texts into vectors, on an OpenAI-compatible server. It is safe for concurrent use.
type Embedder struct{ client Client }

// noEmbedder, as the model's name, turns embeddings off.
const noEmbedder = "off"

func namesEmbedder(v settings.Models) bool { return v.Embedder != "" && v.Embedder != noEmbedder }

func newEmbedder(v settings.Models) *Embedder {
	if v.URL == "" || v.Embedder == noEmbedder {
		return nil
	}
	address := strings.Replace(completionsURL(v.URL), "/chat/completions", "/embeddings", 1)
	return &Embedder{Client{kind: "embeddings", model: cmp.Or(v.Embedder, v.Name), url: address, key: v.Key, timeout: v.Timeout}}
}

// Name is the model's name on its server.
func (e *Embedder) Name() string { return e.client.model }

// Embed returns a vector of length 1 for each text, all with the same number of dimensions. The texts
// are redacted as a prompt is.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float64, error) {
	request := struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{Model: e.client.model}
	for _, text := range texts {
		text = outgoing(ctx, text)
		request.Input = append(request.Input, strings.ToValidUTF8(text[:min(len(text), maxEmbeddedBytes)], ""))
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	call := calllog.Call{Kind: e.client.kind, Target: e.client.model, Request: strings.Join(request.Input, "\n"), Started: time.Now()}
	callCtx, cancel := context.WithTimeout(ctx, e.client.timeout)
	defer cancel()
	var vectors [][]float64
	reply, err := e.client.send(callCtx, body, len(texts)*maxEmbeddingBytes)
	if err == nil {
		vectors, err = parseEmbeddings(reply, len(texts))
	}
	if call.Seconds = time.Since(call.Started).Seconds(); err != nil {
		call.Error = redact.New(e.client.key).String(describe(err))
	} else {
		call.Reply = fmt.Sprintf("vectors of %d dimensions", len(vectors[0]))
	}
	calllog.Record(ctx, call)
	return vectors, err
}

type embedding struct {
	Index  int       `json:"index"`
	Values []float64 `json:"embedding"`
}

func parseEmbeddings(reply []byte, count int) ([][]float64, error) {
	malformed := &failure{summary: "the model's server did not answer with an embedding for each text", detail: string(reply)}
	var list struct {
		Data []embedding `json:"data"`
	}
	if json.Unmarshal(reply, &list) != nil || len(list.Data) != count {
		return nil, malformed
	}
	slices.SortStableFunc(list.Data, func(a, b embedding) int { return cmp.Compare(a.Index, b.Index) })
	vectors := make([][]float64, count)
	for i, item := range list.Data {
		var length float64
		for _, value := range item.Values {
			length = math.Hypot(length, value)
		}
		if len(item.Values) == 0 || len(item.Values) != len(list.Data[0].Values) {
			return nil, malformed
		}
		for _, value := range item.Values {
			vectors[i] = append(vectors[i], value/cmp.Or(length, 1))
		}
	}
	return vectors, nil
}
