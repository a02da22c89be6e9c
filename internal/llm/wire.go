package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/loadgate/loadgate/internal/host/httpclient"
	"github.com/loadgate/loadgate/internal/text/format"
)

const maxReplyBytes = 256 << 10

// request is a chat completion. It is written out here because the client libraries read replies of
// any size, and either leave out a temperature of zero or take only OpenAI's own roles.
type request struct {
	Model               string    `json:"model"`
	Messages            []message `json:"messages"`
	Stream              bool      `json:"stream"`
	Temperature         *float64  `json:"temperature,omitempty"`
	MaxTokens           int       `json:"max_tokens,omitempty"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitempty"`
	TemplateArguments   *template `json:"chat_template_kwargs,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type reply struct {
	Choices []struct {
		Message struct {
			Content content `json:"content"`
		} `json:"message"`
		FinishReason string `json:"finish_reason"`
	} `json:"choices"`
}

// content is a string, or on some servers a list of typed parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Type, Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, part := range parts {
		if part.Type == "text" {
			*c += content(part.Text)
		}
	}
	return nil
}

// failure keeps what the server or the network said out of the error's text.
type failure struct {
	summary, detail string
	status          int
}

func (f *failure) Error() string { return f.summary }

// describe is the whole of an error, for the call log.
func describe(err error) string {
	if f, ok := errors.AsType[*failure](err); ok && f.detail != "" {
		return f.summary + ": " + format.Excerpt(f.detail)
	}
	return err.Error()
}

var web = httpclient.New(nil, 1, func(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
})

// exchange sends the request, and once more when the first failure suggests a change to it.
func (c *Client) exchange(ctx context.Context, req request) (string, error) {
	answer, err := c.post(ctx, req)
	f, refused := errors.AsType[*failure](err)
	switch {
	case errors.Is(err, ErrTooLong) && answer == "":
		req.MaxTokens = c.maxTokens // Thinking used up what the answer was to have.
	case !refused:
		return answer, err
	case f.status == http.StatusBadRequest && (strings.Contains(f.detail, "max_completion_tokens") || strings.Contains(f.detail, "temperature")):
		// OpenAI's reasoning models take no temperature, and name the limit differently.
		req.Temperature, req.MaxTokens, req.MaxCompletionTokens = nil, 0, c.maxTokens
	default:
		return answer, err
	}
	return c.post(ctx, req)
}

func (c *Client) post(ctx context.Context, req request) (string, error) {
	body, err := json.Marshal(req)
	if err != nil {
		return "", err
	}
	data, err := c.send(ctx, body, maxReplyBytes)
	if err != nil {
		return "", err
	}
	answer, err := parse(data)
	if errors.Is(err, errCutOff) && req.MaxTokens > 0 && req.MaxTokens < c.maxTokens {
		err = ErrTooLong
	}
	return answer, err
}

// send posts the JSON, and returns a successful reply of up to most bytes.
func (c *Client) send(ctx context.Context, body []byte, most int) ([]byte, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, unreachable(err)
	}
	post.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		post.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := web.Do(post)
	if err != nil {
		return nil, unreachable(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, int64(most)+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, &failure{summary: refusal(response.StatusCode), detail: string(data), status: response.StatusCode}
	case err != nil:
		return nil, &failure{summary: "the model's server broke off its reply", detail: err.Error()}
	case len(data) > most:
		return nil, &failure{summary: "the model's reply is too large"}
	}
	return data, nil
}

func unreachable(err error) error {
	if named, ok := errors.AsType[*url.Error](err); ok {
		err = named.Err // The URL's query may hold a key.
	}
	return &failure{summary: "the model's server cannot be reached; check its URL, and that it runs", detail: err.Error()}
}

func refusal(status int) string {
	summary := fmt.Sprintf("the model's server answered %d", status)
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return summary + "; check the API key"
	case status == http.StatusNotFound, status < http.StatusBadRequest:
		return summary + "; check the model's name, and that the URL ends in /v1"
	}
	return summary
}

func parse(data []byte) (string, error) {
	var r reply
	if json.Unmarshal(data, &r) != nil || len(r.Choices) == 0 {
		return "", &failure{summary: "the model's server did not answer with a chat completion", detail: string(data)}
	}
	answer := withoutThinking(string(r.Choices[0].Message.Content))
	switch {
	case r.Choices[0].FinishReason == "length":
		return answer, errCutOff
	case answer == "":
		return "", &failure{summary: "the model's reply is empty"}
	}
	return answer, nil
}
