package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/policy"
	"github.com/loadgate/loadgate/pipeline"
)

// longestInput keeps a client's text from swelling every later entry of the journal.
const longestInput = 8 << 10

// targetInput is what kassi's clients send with every select_mode. It is let through with a warning.
const targetInput = "target_base_url"

var indexName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)

// object is a JSON object whose values have yet to be read.
type object map[string]json.RawMessage

// readObject takes an object, a string that holds one, or nothing.
func readObject(raw json.RawMessage) (object, error) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		raw = []byte(strings.TrimSpace(text))
	}
	var fields object
	if len(raw) > 0 && json.Unmarshal(raw, &fields) != nil {
		return nil, errors.New("must be a JSON object, or a string that holds one")
	}
	return fields, nil
}

// text returns "" for a field that is missing or null.
func (o object) text(name string) (string, error) {
	var value string
	if raw, ok := o[name]; ok && json.Unmarshal(raw, &value) != nil {
		return "", fmt.Errorf("%s must be a string", name)
	}
	if len(value) > longestInput {
		return "", fmt.Errorf("%s must be under %d bytes", name, longestInput)
	}
	return strings.TrimSpace(value), nil
}

// number returns nil for a field that is missing or null. It takes a quoted number too, as models send.
func (o object) number(name string) (*int, error) {
	var value json.Number
	if raw, ok := o[name]; !ok || string(raw) == "null" {
		return nil, nil
	} else if json.Unmarshal(raw, &value) == nil {
		if n, err := value.Float64(); err == nil && n == float64(int32(n)) {
			return new(int(n)), nil
		}
	}
	return nil, fmt.Errorf("%s must be a whole number", name)
}

// readInputs returns the inputs that it could read, with an error too.
func (a action) readInputs(raw json.RawMessage) (inputs pipeline.Inputs, warnings []string, _ error) {
	fields, err := readObject(raw)
	if err != nil {
		return inputs, nil, fmt.Errorf("inputs %w", err)
	}
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, err := fields.text(name)
		at := slices.IndexFunc(a.Inputs, func(in input) bool { return in.Name == name })
		switch {
		case at >= 0:
			*a.Inputs[at].field(&inputs) = value
			mistakes = append(mistakes, err)
		case err == nil && value == "":
		case name == targetInput && a.Name == pipeline.SelectMode:
			warnings = append(warnings, targetInput+" was ignored: the repository's .loadgate.yml says what to start, or which deployments to load")
		default:
			mistakes = append(mistakes, fmt.Errorf("%s has no input %.60q; it takes %s", a.Name, name, cmp.Or(strings.Join(a.inputNames(), ", "), "none")))
		}
	}
	return inputs, warnings, cmp.Or(mistakes...)
}

// resolve fills in the defaults of select_mode's inputs, and checks them against the repository.
func resolve(ctx context.Context, inputs pipeline.Inputs, defaultRepo string) (pipeline.Inputs, error) {
	if inputs.SplunkIndex != "" && !indexName.MatchString(inputs.SplunkIndex) {
		return inputs, errors.New("splunk_index must be an index's name: letters, digits, _ and -")
	}
	repo, err := openRepo(ctx, cmp.Or(inputs.RepoPath, defaultRepo))
	if err != nil {
		return inputs, err
	}
	inputs.RepoPath = repo.Dir
	head, err := repo.Resolve(ctx, cmp.Or(inputs.Head, "HEAD"))
	if err != nil {
		return inputs, badRevision(ctx, repo, "head", err)
	}
	if inputs.Ref == "" {
		if inputs.Ref, err = defaultRef(ctx, repo, head); err != nil {
			return inputs, badRevision(ctx, repo, "ref is needed", err)
		}
	}
	if _, err := policy.Resolve(ctx, repo, inputs.Ref, head); err != nil {
		return inputs, badRevision(ctx, repo, "ref", err)
	}
	return inputs, nil
}

func openRepo(ctx context.Context, path string) (*git.Repo, error) {
	repo, err := git.Open(ctx, path)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": run loadgate inside one")
		return nil, fmt.Errorf("repo_path must be the folder of a git repository on the server's machine: %s", cause)
	}
	return repo, nil
}

func defaultRef(ctx context.Context, repo *git.Repo, head string) (string, error) {
	branch, err := repo.DefaultBranch(ctx)
	if err != nil {
		return "", err
	}
	if tip, _ := repo.Resolve(ctx, branch); tip == head {
		if parent, err := repo.Resolve(ctx, head+"~1"); err == nil {
			return parent, nil
		}
	}
	return branch, nil
}

func badRevision(ctx context.Context, repo *git.Repo, name string, err error) error {
	known, _ := repo.Revisions(ctx)
	if len(known) == 0 {
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s: %w; valid are a commit, or a name such as %s", name, err, strings.Join(known[:min(len(known), 10)], ", "))
}
