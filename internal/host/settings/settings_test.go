package settings

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "rewrite the manual's tables of variables")

func from(values map[string]string) Lookup {
	return func(name string) (string, bool) { value, ok := values[name]; return value, ok }
}

func TestValuesAreTypedAndBlanksTakeTheDefault(t *testing.T) {
	got, err := Read[Sandbox](from(map[string]string{"LOADGATE_SANDBOX_MEMORY": " 1.5gb\n", "LOADGATE_SANDBOX_TIME": " "}))
	if want := (Sandbox{Time: 30 * time.Minute, Memory: 3 << 29, Processes: 4096, Disk: 20 << 30, Output: 4 << 30}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	server, err := Read[Server](from(map[string]string{"LOADGATE_GITHUB_WEBHOOK_SECRET": " a ", "LOADGATE_PUBLIC_URL": "https://a.test/", "LOADGATE_RETENTION": "2D"}))
	if server.WebhookSecret != " a " || server.PublicURL != "https://a.test" || server.Retention != Retention(48*time.Hour) || err != nil {
		t.Errorf("got %+v, %v", server, err)
	}
}

func TestEveryMistakeIsNamedWithoutItsValue(t *testing.T) {
	_, err := Read[Models](from(map[string]string{"LOADGATE_MODEL_URL": "ftp://me:hunter2@a.test", "LOADGATE_MODEL_TIMEOUT": "0s", "LOADGATE_MODEL_MAX_TOKENS": "-1"}))
	if text := fmt.Sprint(err); strings.Count(text, " must be a") != 3 || strings.Contains(text, "hunter2") {
		t.Errorf("got %s", text)
	}
}

func TestTheSandboxSwitchIsReadBesideAMistake(t *testing.T) {
	for value, want := range map[string]bool{"OFF": true, "off": true, "on": false, "": false} {
		server, err := Read[Server](from(map[string]string{"LOADGATE_SANDBOX": " " + value + "\n", "LOADGATE_GITHUB_APP_ID": "none"}))
		if server.SandboxOff() != want || err == nil {
			t.Errorf("%q: off is %v, with the error %v", value, server.SandboxOff(), err)
		}
	}
}

func TestTheManualListsEveryVariable(t *testing.T) {
	const page, begin, end = "../../../docs/reference.md", "<!-- variables: go test ./internal/host/settings -update -->\n", "<!-- end of variables -->"
	var tables strings.Builder
	for part := range reflect.TypeFor[Variables]().Fields() {
		fmt.Fprintf(&tables, "\n| %s | Default | Meaning |\n|---|---|---|\n", part.Tag.Get("title"))
		for field := range part.Type.Fields() {
			standard := field.Tag.Get("envDefault")
			if standard != "" {
				standard = "`" + standard + "`"
			}
			if field.Tag.Get("doc") == "" || field.Type.Name() != "string" && field.Tag.Get("want") == "" {
				t.Errorf("%s lacks a doc or a want tag", field.Name)
			}
			fmt.Fprintf(&tables, "| `%s` | %s | %s |\n", field.Tag.Get("env"), standard, field.Tag.Get("doc"))
		}
	}
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(text), begin)
	_, after, _ := strings.Cut(rest, end)
	want := before + begin + tables.String() + "\n" + end + after
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(text) != want {
		t.Error("the tables in docs/reference.md are out of date: run this test with -update")
	}
}
