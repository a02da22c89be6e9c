package llm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	// maxMessageBytes bounds each message that is sent.
	maxMessageBytes = 48 << 10
	// deadlinesPerRun bounds a model that is slow but never quite late.
	deadlinesPerRun = 3
)

var (
	// ErrTooLong is the error of an answer that outran its prompt's MaxTokens, and errCutOff of one
	// that reached the operator's limit.
	ErrTooLong = errors.New("the model's answer was longer than its task needs")
	errCutOff  = errors.New("the model's reply was cut off at the token limit; LOADGATE_MODEL_MAX_TOKENS raises it")
)

// Client is one model on one server. It is safe for concurrent use.
type Client struct {
	url, model, key string
	// kind is its name in the call log.
	kind      string
	timeout   time.Duration
	maxTokens int
	// budget is nil outside a run.
	budget *budget
}

// Prompt is one question to a model.
type Prompt struct {
	System, User string
	// MaxTokens is what the answer needs. The operator's limit caps it, and is used when it is zero.
	MaxTokens int
}

// Name is the model's name on its server.
func (c *Client) Name() string { return c.model }

func (c *Client) withBudget() *Client {
	copied := *c
	copied.budget = &budget{left: deadlinesPerRun * c.timeout}
	return &copied
}

// Complete returns the model's answer, without its thinking. Credentials and email addresses are
// removed from both the prompt and the answer, and the run's own secrets from the prompt. An error holds
// neither the server's address nor its words, so it may stand in a report; the run's call log has those words.
func (c *Client) Complete(ctx context.Context, prompt Prompt) (string, error) {
	req := request{MaxTokens: prompt.MaxTokens}
	if prompt.System != "" {
		req.Messages = append(req.Messages, message{"system", prompt.System})
	}
	req.Messages = append(req.Messages, message{"user", prompt.User})
	return c.chat(ctx, req)
}

func (c *Client) chat(ctx context.Context, req request) (string, error) {
	patience, err := c.budget.allow(c.timeout)
	if err != nil {
		return "", err
	}
	redactor := redact.New(c.key)
	req.Model, req.Temperature = c.model, new(0.0)
	if req.MaxTokens <= 0 || req.MaxTokens > c.maxTokens {
		req.MaxTokens = c.maxTokens
	}
	var transcript strings.Builder
	for i, m := range req.Messages {
		req.Messages[i].Content = outgoing(ctx, m.Content)
		fmt.Fprintf(&transcript, "%s: %s\n", m.Role, req.Messages[i].Content)
	}

	started := time.Now()
	callCtx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := c.exchange(callCtx, req)
	answer = redactor.String(answer)

	call := calllog.Call{Kind: c.kind, Target: c.model, Request: transcript.String(), Reply: answer, Started: started, Seconds: time.Since(started).Seconds()}
	var late error
	if err != nil && ctx.Err() == nil && callCtx.Err() != nil {
		late = fmt.Errorf("the model gave no answer within %s; LOADGATE_MODEL_TIMEOUT sets that time", patience.Round(time.Millisecond))
		err = late
	}
	c.budget.spend(time.Since(started), late)
	if err != nil {
		call.Error = redactor.String(describe(err))
	}
	calllog.Record(ctx, call)
	if err != nil {
		return "", err
	}
	return answer, nil
}

// roleToken matches the tokens with which chat templates start and end a message, such as <|im_end|>.
// Servers read them inside a message too, so a log line could pose as the system.
var roleToken = regexp.MustCompile(`<[|｜][^<>\n]{1,40}[|｜]>|</?(?:start|end)_of_turn>|\[/?INST\]`)

func outgoing(ctx context.Context, text string) string {
	text = calllog.Redact(ctx, roleToken.ReplaceAllString(text, " "))
	if len(text) > maxMessageBytes {
		text = text[:maxMessageBytes]
	}
	return strings.ToValidUTF8(text, "")
}

var (
	// thought matches up to the last closing tag, since some templates write the opening one themselves.
	thought = regexp.MustCompile(`(?is)^.*</(?:think|thinking|reasoning)>`)
	// unfinishedThought is all that a model says when it runs out of tokens while thinking.
	unfinishedThought = regexp.MustCompile(`(?is)<(?:think|thinking|reasoning)>.*$`)
)

func withoutThinking(text string) string {
	return strings.TrimSpace(unfinishedThought.ReplaceAllString(thought.ReplaceAllString(text, ""), ""))
}
