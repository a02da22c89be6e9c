//go:build linux

package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeTree(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func TestTheImageReadsARepositorysPins(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ language, file, text, want string }{
		{"node", ".nvmrc", "\ufeffv20.11.1\r\n", "20.11.1"},
		{"node", ".nvmrc", "lts/*", ""},
		{"node", ".tool-versions", "python 3.11.4\nnodejs 22.3.0\n", "22.3.0"},
		{"node", "api/package.json", "{\"engines\": {\n  \"npm\": \"9\",\n  \"node\": \"^18.17 || ^20.3.0\"\n}}", "20"},
		{"node", "api/package.json", `{"engines": {"node": ">= 18 < 21"}}`, ">=18,<21"},
		{"node", "api/package.json", `{"engines": {"node": "22.x"}}`, "22"},
		{"node", "api/package.json", `{"engines": {"node": "20;$(id)"}}`, ""},
		{"node", "api/node_modules/native/.nvmrc", "12", ""},
		{"python", ".python-version", "# ours\n3.12\n", "3.12"},
		{"python", "api/pyproject.toml", "[project]\nrequires-python = \">=3.10, <3.13\"\n", ">=3.10,<3.13"},
		{"python", "api/pyproject.toml", "[tool.poetry.dependencies]\nipython = \"^8\"\npython = \"^3.11\"\n", ">=3.11"},
		{"java", ".sdkmanrc", "java=17.0.9-tem", "17"},
		{"java", "api/pom.xml", "<properties>\n  <java.version>1.8</java.version>", "8"},
		{"java", "api/build.gradle.kts", "  languageVersion = JavaLanguageVersion.of(25)", "25"},
	} {
		dir := writeTree(t, map[string]string{"../.nvmrc": "6", ".git": "", "api/node_modules/native/x": "", c.file: c.text})
		cmd := command(t, "bash", "-euo", "pipefail", "-c", `source "$0"; pin_of "$1"`, root+"/scripts/toolchains/pins.sh", c.language)
		cmd.Dir = dir + "/api/node_modules/native"
		if got := strings.TrimSpace(output(t, cmd)); got != c.want {
			t.Errorf("%s with %q pins %s to %q, want %q", c.file, c.text, c.language, got, c.want)
		}
	}
}
