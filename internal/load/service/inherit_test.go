package service

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/repo/config"
)

func TestOnlyWhatToolchainsNeedIsPassedOn(t *testing.T) {
	t.Parallel()
	passed := strings.Fields(`PATH=1 LC_ALL=1 https_proxy=1 GOPROXY=1 npm_config_registry=1 NPM_TOKEN=1 PIP_INDEX_URL=1 JAVA_HOME=1 CARGO_HOME=1 SSL_CERT_FILE=1`)
	heldBack := strings.Fields(`DATABASE_URL=1 PGHOST=1 MYSQL_PWD=1 REDIS_URL=1 STRIPE_SECRET_KEY=1 AWS_ACCESS_KEY_ID=1 GOOGLE_APPLICATION_CREDENTIALS=1
		GITHUB_TOKEN=1 ACTIONS_RUNTIME_TOKEN=1 SPRING_DATASOURCE_URL=1 NODE_ENV=1 LOADGATE_MODEL_KEY=1 UV_PUBLISH_TOKEN=1 UV_ENV_FILE=1 CARGO_TARGET_DIR=1 VIRTUAL_ENV=1 PATHFINDER_URL=1`)
	if got := ToolchainEnviron(slices.Concat(heldBack, passed)); !slices.Equal(got, passed) {
		t.Errorf("got %v", got)
	}
}

func TestAFailureNamesWhatWasHeldBack(t *testing.T) {
	for _, name := range []string{"SHOP_DATABASE", "PAY_KEY", "NAMED_ONE", "ONLY_IN_DOCS"} {
		t.Setenv(name, "the-real-one")
	}
	spec := newSpec(t, config.Service{Start: "sh start.sh", Env: files{"NAMED_ONE": "${NAMED_ONE}"}}, files{
		"start.sh": `echo "$NAMED_ONE" | wc -c; test -n "$SHOP_DATABASE" && exec sleep 60`, "settings.py": "pay_key: str", "README.md": "ONLY_IN_DOCS",
	})
	spec.Environ, spec.Secret = nil, os.LookupEnv
	const line = "`" + `env: {PAY_KEY: "${PAY_KEY}", SHOP_DATABASE: "${SHOP_DATABASE}"}` + "`"
	if got := failureOf(t, spec); !strings.HasSuffix(got.Message, line) || strings.TrimSpace(got.Log) != "13" {
		t.Errorf("at the start: %v", got)
	}
	spec.Service.Build = "false"
	if got := failureOf(t, spec); got.Stage != StageBuild || !strings.HasSuffix(got.Message, line) {
		t.Errorf("in the build: %v", got)
	}
	spec.Scope = "owner/name"
	if got := failureOf(t, spec); strings.Contains(got.Message, "PAY_KEY") {
		t.Errorf("on a server: %v", got)
	}
}

func TestVersionsBehindShimsComeLastOnPath(t *testing.T) {
	t.Parallel()
	manager := t.TempDir()
	version := filepath.Join(manager, "versions", "3.13.0", "bin")
	if err := os.MkdirAll(version, 0o755); err != nil {
		t.Fatal(err)
	}
	path := "PATH=" + filepath.Join(manager, "shims") + ":/usr/bin"
	if got := ToolchainEnviron(ToolchainEnviron([]string{path})); !slices.Equal(got, []string{path + ":" + version}) {
		t.Errorf("got %v", got)
	}
}
