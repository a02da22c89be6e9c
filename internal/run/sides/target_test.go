package sides

import (
	"context"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func TestTargetsPathIsNotSentTwice(t *testing.T) {
	operations := []traffic.Operation{{Endpoint: endpoint.Endpoint{Method: "GET", Path: "/api/orders"}}}
	for address, want := range map[string]string{
		"https://shop.test":      "https://shop.test",
		"https://shop.test/api":  "https://shop.test",
		"https://shop.test/ap":   "https://shop.test/ap",
		"https://shop.test/pr-7": "https://shop.test/pr-7",
	} {
		if got := withoutBasePath(address, operations); got != want {
			t.Errorf("%s became %s, want %s", address, got, want)
		}
	}
	got := routesUnder("https://shop.test/api", config.Service{Ready: "/api/health", OpenAPI: "api/openapi.yaml"})
	if got.Ready != "/health" || got.OpenAPI != "api/openapi.yaml" {
		t.Errorf("ready is %s and the spec %s", got.Ready, got.OpenAPI)
	}
}

func TestTheEnvironmentOfADeploymentIsFilledIn(t *testing.T) {
	t.Parallel()
	w := idlePair(t).workspace
	w.PullRequest, w.Secret = 7, func(name string) (string, bool) { return "europe", name == "REGION" }
	w.AwaitDeployment = func(_ context.Context, environment string) (string, error) {
		return "http://127.0.0.1/" + environment, nil
	}
	target := &config.Target{Head: config.DeploymentURL, Environment: "${REGION}-pr-{number}"}
	if got, err := w.awaitHead(t.Context(), target); got != "http://127.0.0.1/europe-pr-7" {
		t.Errorf("got %q, %v", got, err)
	}
	target.Environment = "${UNSET}"
	if _, err := w.awaitHead(t.Context(), target); err == nil || !strings.Contains(err.Error(), "`target.environment`: ${UNSET}") {
		t.Errorf("got %v", err)
	}
}
