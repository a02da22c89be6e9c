package app

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/loadgate/loadgate/internal/app/githubtest"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/llm/llmtest"
)

// jiraSource serves one ticket as Atlassian's MCP server does, and returns the variable that declares it.
func jiraSource(t *testing.T) (variable string) {
	t.Helper()
	server := sdk.NewServer(&sdk.Implementation{Name: "jira"}, nil)
	server.AddTool(&sdk.Tool{Name: "getJiraIssue", InputSchema: map[string]string{"type": "object"}},
		func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			found := strings.Contains(string(request.Params.Arguments), `"OPS-7"`)
			text := "Issue does not exist"
			if found {
				text = `{"fields": {"summary": "Checkout stalls", "description": "Seen on Monday.\n\nRoot cause: the pool had one connection"}}`
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: !found}, nil
		})
	jira := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(jira.Close)
	file := filepath.Join(t.TempDir(), "sources.yml")
	if err := os.WriteFile(file, []byte("sources:\n  jira: {kind: jira, url: '"+jira.URL+"', with: {cloud_id: site}, repositories: [acme/orders]}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return "LOADGATE_SOURCES_FILE=" + file
}

func TestADraftIsStoredOnlyWhenConfirmed(t *testing.T) {
	tm := newTeam(t, map[string]string{}, jiraSource(t))
	pull, _ := tm.propose(githubtest.Pull{Branch: "topic"}, "orders.go", ordersSlowerBy(0.5))
	stored := tm.storedMemory()
	tm.check(stored.Propose(t.Context(), memory.Proposal{Number: pull}))
	tm.close(pull, false)

	tm.FileIssue(40, githubtest.Issue{Title: "Orders are slow", Body: "@everyone <b>look</b>\n/loadtest accept"})
	tm.Intercept(failing("GET", "/issues/40", 1, false))
	tm.command(pull, "/loadtest learn #40", "not stored yet", "Orders are slow: `@everyone` `<b>look</b>` `/loadtest` accept")
	draft := idIn(t, tm.command(pull, "/loadtest learn OPS-7", "Checkout stalls: the pool had one connection"))
	tm.command(pull, "/loadtest confirm `"+draft+"`", "Stored lesson")

	// Every errand runs a second time, as after a crash between its work and its end.
	tm.exec(`UPDATE river_job SET state = 'available', finalized_at = NULL WHERE kind = 'errand' AND state = 'completed'`)
	refusals := []string{"learn", "learn #41", "learn OPS-8", "learn other/repo#40", "confirm", "confirm 123", "forget nothing", "ask"}
	for _, words := range refusals {
		tm.say(githubtest.Writer, "/loadtest "+words)
	}
	tm.close(pull, false)
	tm.expectChecks("failure")
	var all string
	_, replies := tm.byBot(pull)
	for _, reply := range replies {
		all += reply.Body + "\n"
	}
	expectParts(t, all, "Put the cause on the same line", "no such issue", "Nothing was drafted from `OPS-8`", "another repository",
		"Name the draft", "no draft `123`", "no lesson `nothing`", "Put the question")
	if len(replies) != 3+len(refusals) {
		t.Errorf("%d replies:\n%s", len(replies), all)
	}

	lessons, err := stored.Lessons(t.Context())
	if err != nil || len(lessons) != 1 || lessons[0].Author != githubtest.Writer || lessons[0].Source != "OPS-7" || len(lessons[0].CauseIDs) != 1 {
		t.Errorf("lessons: %+v, %v", lessons, err)
	}
	if proposals, err := stored.Proposals(t.Context()); err != nil || proposals[0].Fate != memory.FateClosed {
		t.Errorf("proposals: %+v, %v", proposals, err)
	}
}

func TestASlowModelHoldsUpOnlyItsQuestion(t *testing.T) {
	asked, hold := make(chan struct{}), make(chan struct{})
	noteAsked, release := sync.OnceFunc(func() { close(asked) }), sync.OnceFunc(func() { close(hold) })
	model := llmtest.New(t, func(request llmtest.Request) llmtest.Reply {
		if strings.Contains(request.Text(), "why is orders slower") {
			noteAsked()
			<-hold
		}
		return llmtest.Reply{Content: "GET /orders is 977% slower."}
	})
	defer release()
	variables := []string{"LOADGATE_MODEL_TIMEOUT=80s"}
	for name, value := range model.Env() {
		variables = append(variables, name+"="+value)
	}
	tm := newTeam(t, map[string]string{}, variables...)
	pull, _ := tm.propose(githubtest.Pull{Branch: "topic"}, "orders.go", ordersSlowerBy(0.5))

	tm.say(githubtest.Writer, "/loadtest ask why is orders slower?")
	tm.await("the question", func() bool {
		select {
		case <-asked:
			return true
		default:
			return false
		}
	})
	tm.command(pull, "/loadtest help", "`/loadtest ask QUESTION`")
	tm.command(pull, "/loadtest learn the lock", "Stored lesson")
	release()
	var replies []githubtest.Comment
	tm.await("the answer", func() bool {
		_, replies = tm.byBot(pull)
		return len(replies) == 3
	})
	expectParts(t, replies[2].Body, "From the run of", "GET /orders")
	expectNoParts(t, replies[2].Body, "977")
}
