package llm

import (
	"cmp"
	"errors"
	"strings"

	"github.com/loadgate/loadgate/internal/host/settings"
)

// Models are the models that the operator set up. The zero value is none.
type Models struct {
	// Writer phrases and proposes. It may be nil.
	Writer *Client
	// Auditor judges what Writer phrased. It may be nil.
	Auditor *Auditor
	// Embedder ranks lessons by meaning. It may be nil, and its server may turn out to have no embeddings.
	Embedder *Embedder
	// K6Server is the k6 MCP server that guides Writer: an HTTP URL, a command line, or empty.
	K6Server string
}

// ForRun returns the same models with a time budget of their own. Once one of them has missed its
// deadline, the run's later calls to it fail at once.
func (m Models) ForRun() Models {
	if m.Writer != nil {
		m.Writer = m.Writer.withBudget()
	}
	if m.Auditor != nil {
		m.Auditor = &Auditor{client: m.Auditor.client.withBudget(), dialects: m.Auditor.dialects}
	}
	return m
}

// FromEnv reads the LOADGATE_MODEL and LOADGATE_AUDITOR variables. It makes no request.
func FromEnv(lookup func(string) (string, bool)) (Models, error) {
	v, err := settings.Read[settings.Models](lookup)
	if err != nil {
		return Models{}, err
	}
	models := Models{K6Server: v.K6Server, Embedder: newEmbedder(v)}
	if models.Writer, err = newWriter(v); err != nil {
		return Models{}, err
	}
	if models.Auditor, err = newAuditor(v, models.Writer); err != nil {
		return Models{}, err
	}
	return models, nil
}

func newWriter(v settings.Models) (*Client, error) {
	address, model := v.URL, v.Name
	switch {
	case address == "" && namesEmbedder(v):
		return nil, errors.New("LOADGATE_EMBEDDING_MODEL is set without LOADGATE_MODEL_URL: set that to the server's base URL, such as http://localhost:11434/v1, or unset it")
	case model == "" && (address == "" || namesEmbedder(v)):
		return nil, nil
	case address == "":
		return nil, errors.New("LOADGATE_MODEL is set without LOADGATE_MODEL_URL: set that to the server's base URL, such as http://localhost:11434/v1, or unset both")
	case model == "":
		return nil, errors.New("LOADGATE_MODEL_URL is set without LOADGATE_MODEL: set that to the model's name on the server, or unset both")
	}
	return &Client{kind: "model", model: model, url: completionsURL(address), key: v.Key, timeout: v.Timeout, maxTokens: int(v.MaxTokens)}, nil
}

func newAuditor(v settings.Models, writer *Client) (*Auditor, error) {
	address, model := v.AuditorURL, v.Auditor
	switch {
	case address == "" && model == "":
		return nil, nil
	case model == "":
		return nil, errors.New("LOADGATE_AUDITOR_URL is set without LOADGATE_AUDITOR_MODEL: set that to the model's name on the server, or unset both")
	case writer == nil:
		return nil, errors.New("LOADGATE_AUDITOR_MODEL is set with no writer to audit: set LOADGATE_MODEL_URL and LOADGATE_MODEL, or unset it")
	}
	c := *writer
	c.kind, c.model = "auditor", model
	if address != "" {
		c.url = completionsURL(address)
	}
	if c.url != writer.url {
		c.key = "" // One server's key is not for another.
	}
	c.key = cmp.Or(v.AuditorKey, c.key)
	dialects, err := dialectsFor(v.AuditorProtocol, model)
	if err != nil {
		return nil, err
	}
	return &Auditor{client: &c, dialects: dialects}, nil
}

func completionsURL(address settings.URL) string {
	u := address.Parsed()
	u.Path = cmp.Or(strings.TrimSuffix(u.Path, "/chat/completions"), "/v1") + "/chat/completions"
	u.RawPath = ""
	return u.String()
}
