package traffic

import (
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
)

const (
	// ScriptName is the module that Write leaves for a harness to import.
	ScriptName    = "traffic.js"
	functionsName = "functions.js"
)

//go:embed runtime/*.js
var runtimeFiles embed.FS

// The runtime's files share one scope, so that a script is a single file.
var (
	clientFiles     = []string{"prelude.js", "values.js", "encode.js", "guesses.js", "requests.js", "replies.js", "redirects.js", "resources.js", "lists.js", "seen.js", "session.js", "login.js", "answers.js", "client.js"}
	standaloneFiles = []string{"standalone.js"}
	validationFiles = []string{"repairs.js", "complaints.js", "probe.js", "search.js", "sharpen.js", "variants.js", "validate.js"}
)

// Script is the k6 script: a module for a harness, and a test in its own right under `k6 run`.
func (p *Plan) Script() string { return p.script(standaloneFiles) }

func (p *Plan) script(mainFiles []string) string {
	var script strings.Builder
	script.WriteString("// Written by loadgate. Run it with: k6 run -e BASE_URL=http://localhost:8080 FILE\n")
	if p.Functions == "" {
		script.WriteString("const FUNCTIONS = {};\n")
	} else {
		script.WriteString("import * as FUNCTIONS from './" + functionsName + "';\n")
	}
	// The plan enters as one string, so nothing from a spec or a config is ever read as code.
	data := *p
	data.Functions, data.AuthRemedy, data.LeftOut = "", "", nil
	fmt.Fprintf(&script, "/** @type {Plan} */\nconst PLAN = JSON.parse(%s);\n", mustJSON(string(mustJSON(data))))
	for _, name := range slices.Concat(clientFiles, mainFiles) {
		text, err := runtimeFiles.ReadFile("runtime/" + name)
		if err != nil {
			panic(err)
		}
		script.WriteString("\n")
		script.Write(text)
	}
	return script.String()
}

// Write puts the script in dir, with the user's functions beside it.
func (p *Plan) Write(dir string) error {
	return p.write(dir, ScriptName, p.Script())
}

func (p *Plan) write(dir, name, script string) error {
	err := os.MkdirAll(dir, 0o700)
	if err == nil && p.Functions != "" {
		err = os.WriteFile(filepath.Join(dir, functionsName), []byte(p.Functions), 0o600)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, name), []byte(script), 0o600)
	}
	if err != nil {
		return fmt.Errorf("writing the k6 script: %w", err)
	}
	return nil
}

// mustJSON encodes this package's own types, which hold nothing that JSON cannot.
func mustJSON[T Plan | request.Recipe | sideSettings | string](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
