package llm

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	defaultTimeout   = 20 * time.Second
	defaultMaxTokens = 1024
)

// Models are the models that the operator set up. The zero value is none.
type Models struct {
	// Writer phrases and proposes. It may be nil.
	Writer *Client
	// Auditor judges what Writer phrased. It may be nil.
	Auditor *Auditor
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
	env := variables(func(name string) string {
		value, _ := lookup(name)
		return strings.TrimSpace(value)
	})
	models := Models{K6Server: env("LOADGATE_K6_MCP")}
	var err error
	if models.Writer, err = env.writer(); err != nil {
		return Models{}, err
	}
	if models.Auditor, err = env.auditor(models.Writer); err != nil {
		return Models{}, err
	}
	return models, nil
}

type variables func(name string) string

func (env variables) writer() (*Client, error) {
	address, model := env("LOADGATE_MODEL_URL"), env("LOADGATE_MODEL")
	switch {
	case address == "" && model == "":
		return nil, nil
	case address == "":
		return nil, errors.New("LOADGATE_MODEL is set without LOADGATE_MODEL_URL: set that to the server's base URL, such as http://localhost:11434/v1, or unset both")
	case model == "":
		return nil, errors.New("LOADGATE_MODEL_URL is set without LOADGATE_MODEL: set that to the model's name on the server, or unset both")
	}
	c := &Client{kind: "model", model: model, key: env("LOADGATE_MODEL_API_KEY"), timeout: defaultTimeout, maxTokens: defaultMaxTokens}
	var err error
	if c.url, err = completionsURL("LOADGATE_MODEL_URL", address); err != nil {
		return nil, err
	}
	if text := env("LOADGATE_MODEL_TIMEOUT"); text != "" {
		if c.timeout, err = time.ParseDuration(text); err != nil || c.timeout <= 0 {
			return nil, fmt.Errorf("LOADGATE_MODEL_TIMEOUT is %q: set it to a time with its unit, such as 20s", text)
		}
	}
	if text := env("LOADGATE_MODEL_MAX_TOKENS"); text != "" {
		if c.maxTokens, err = strconv.Atoi(text); err != nil || c.maxTokens <= 0 {
			return nil, fmt.Errorf("LOADGATE_MODEL_MAX_TOKENS is %q: set it to a whole number, such as 1024", text)
		}
	}
	return c, nil
}

func (env variables) auditor(writer *Client) (*Auditor, error) {
	address, model := env("LOADGATE_AUDITOR_URL"), env("LOADGATE_AUDITOR_MODEL")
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
		var err error
		if c.url, err = completionsURL("LOADGATE_AUDITOR_URL", address); err != nil {
			return nil, err
		}
	}
	if c.url != writer.url {
		c.key = "" // One server's key is not for another.
	}
	c.key = cmp.Or(env("LOADGATE_AUDITOR_API_KEY"), c.key)
	dialects, err := dialectsFor(env("LOADGATE_AUDITOR_PROTOCOL"), model)
	if err != nil {
		return nil, err
	}
	return &Auditor{client: &c, dialects: dialects}, nil
}

// completionsURL never quotes the address, which may hold a password.
func completionsURL(variable, address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%s is not an http or https URL: set it to the server's base URL, such as http://localhost:11434/v1", variable)
	}
	u.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"), "/v1") + "/chat/completions"
	u.RawPath = ""
	return u.String(), nil
}
