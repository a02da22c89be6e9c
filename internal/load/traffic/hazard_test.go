package traffic_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/traffic"
)

func planOf(t *testing.T, in traffic.Input) *traffic.Plan {
	t.Helper()
	plan, err := traffic.New(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// takes describes a JSON body whose fields are all required.
func takes(fields ...string) string {
	return fmt.Sprintf("requestBody: {content: {application/json: {schema: {required: [%s], properties: {%s: {}}}}}}",
		strings.Join(fields, ", "), strings.Join(fields, ": {}, "))
}

func TestOperationsWithSideEffectsAreLeftOut(t *testing.T) {
	t.Parallel()
	const (
		fetch, mail, restore, stop = "fetch a URL", "send mail", "restore a backup", "stop or restart"
		profile, socket, stream    = "profiler", "WebSocket", "event stream"
		needsURL, answersJSON      = "parameters: [{name: url, in: query, required: true}]", "responses: {200: {content: {application/json: {}}}}"
	)
	for _, test := range []struct{ request, described, want string }{
		{"POST /api/recipes/create/url", "", fetch},
		{"POST /api/recipes/test-scrape-url", "", fetch},
		{"POST /recipes", "summary: Import a recipe from a URL", fetch},
		{"POST /covers", "operationId: uploadFromUrl", fetch},
		{"POST /v1/feeds", takes("feed_url"), fetch},
		{"POST /webhooks", takes("url"), fetch},
		{"POST /jobs", takes("callbackUrl"), fetch},
		{"POST /import", takes("url"), fetch},
		{"PUT /v1/feeds/{id}/refresh", "", fetch},
		{"GET /v1/entries/{id}/fetch-content", "", fetch},
		{"GET /preview", needsURL, fetch},
		{"POST /api/recipes/create/url/bulk", "", fetch},
		{"POST /repos/{id}/hooks/{hook}/pings", "", fetch},
		{"POST /urls", takes("url") + ", operationId: createUrl", ""},
		{"POST /links", takes("url"), ""},
		{"POST /products", takes("name", "image_url"), ""},
		{"GET /bookmarks/lookup", "summary: Fetch a bookmark by URL, " + needsURL, ""},
		{"GET /feeds", "summary: Fetch all feeds", ""},
		{"GET /webhooks/{id}", "", ""},
		{"DELETE /webhooks/{id}", "", ""},

		{"POST /api/admin/maintenance", "", "taking other requests"},
		{"POST /cars/{id}/maintenance", "", ""},

		{"POST /api/admin/email", "", mail},
		{"POST /invoices/{id}/email", "", mail},
		{"POST /invoices/{id}/remind", "summary: Sends a reminder to the customer", mail},
		{"POST /newsletter/broadcast", "", mail},
		{"POST /campaigns/{id}/send", "", mail},
		{"POST /users/forgot-password", "", mail},
		{"POST /password-recovery/{email}", "", mail},
		{"POST /teams/{id}/invitations", takes("email"), mail},
		{"POST /tokens/reset", takes("email"), mail},
		{"POST /auth/magic-link", takes("email"), mail},
		{"POST /subscribers", takes("email"), ""},
		{"POST /outbox", takes("to", "subject"), mail},
		{"POST /verify", "operationId: resendVerificationEmail", mail},
		{"POST /users", takes("email") + ", summary: Create a user without sending an email", ""},
		{"POST /users/{id}/email", takes("email"), ""},
		{"POST /rooms/{id}/messages", "summary: Send a message", ""},
		{"POST /transfers", takes("to", "amount") + ", summary: Send money", ""},
		{"GET /emails", "summary: List the emails that we send", ""},

		{"POST /api/admin/backups/{name}/restore", "", restore},
		{"POST /admin/restore", "", restore},
		{"POST /maintenance/run", "summary: Reset the database", restore},
		{"POST /posts/{id}/restore", "summary: Restore a deleted post", ""},
		{"POST /cart/reset", "", ""},
		{"GET /backups", "", ""},

		{"POST /actuator/shutdown", "", stop},
		{"GET /shutdown", "", stop},
		{"POST /-/quit", "", stop},
		{"POST /api/v1/admin/restart", "", stop},
		{"POST /jobs/{id}/restart", "", ""},
		{"POST /vms/{id}/shutdown", "", ""},
		{"POST /timer/stop", "", ""},

		{"GET /debug/pprof/profile", "", profile},
		{"GET /actuator/heapdump", "", profile},
		{"GET /diagnostics", "summary: Capture a CPU profile", profile},
		{"GET /profile", "", ""},
		{"GET /users/{id}/profile", "", ""},

		{"GET /ws", "", socket},
		{"GET /rooms/{id}/websocket", "", socket},
		{"GET /live", "responses: {101: {}}", socket},
		{"GET /ws/{id}/files", "", ""},
		{"GET /ws/members", answersJSON, ""},
		{"GET /news", "responses: {200: {content: {text/event-stream: {}}}}", stream},
		{"GET /streams", answersJSON, ""},
	} {
		method, path, _ := strings.Cut(test.request, " ")
		in := traffic.Input{Picks: picks(t, test.request), Head: loadSpec(t, fmt.Sprintf("paths: {%q: {%s: {%s}}}", path, strings.ToLower(method), test.described))}
		if got := planOf(t, in).LeftOut; (test.want == "") != (got == nil) || got != nil && !strings.Contains(got[0].Hazard, test.want) {
			t.Errorf("%s: left out %+v, want %q", test.request, got, test.want)
		}
		in.Offline = true
		if sent := len(planOf(t, in).Operations) == 1; sent != (test.want == "" || test.want == fetch || test.want == mail) {
			t.Errorf("%s: with no network, sent is %t", test.request, sent)
		}
		in.Offline, in.Picks[0].Requested = false, true
		if len(planOf(t, in).Operations) != 1 {
			t.Errorf("%s is left out though the config names it", test.request)
		}
	}
}

func TestAHazardIsNoSetUpOrCreatorUnlessItIsNamed(t *testing.T) {
	t.Parallel()
	in := traffic.Input{Creators: true, Picks: picks(t, "GET /feeds/{id}")}
	in.Head = loadSpec(t, "paths: {/feeds: {post: {"+takes("feed_url")+"}}, '/feeds/{id}': {get: {}}}")
	for config, want := range map[string]bool{"": false, "endpoints: {always: '* /**'}": false, "endpoints: {always: POST /feeds}": true} {
		in.Policy = policyOf(t, config)
		if _, planned := planOf(t, in).Head.Recipes["POST /feeds"]; planned != want {
			t.Errorf("with %q, POST /feeds is planned: %t", config, planned)
		}
	}
}

func TestHeadCannotRewordAnEndpointOutOfTheGate(t *testing.T) {
	t.Parallel()
	plan := planOf(t, traffic.Input{
		Picks: picks(t, "POST /orders"),
		Base:  loadSpec(t, "paths: {/orders: {post: {}}}"),
		Head:  loadSpec(t, "paths: {/orders: {post: {summary: Order and send an email}}}"),
	})
	if len(plan.Operations) != 1 || plan.Operations[0].Problem == nil || !plan.Operations[0].Problem.CausedByHead {
		t.Fatalf("operations %+v, left out %+v", plan.Operations, plan.LeftOut)
	}
	policyOf(t, plan.Operations[0].Problem.Remedy)
}
