package deploy

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

type action struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct {
		Steps []struct {
			ID, Run string
			Env     map[string]string
		}
	}
}

// job runs action.yml's steps as GitHub's runner does, for a pull request from a fork.
type job struct {
	t         *testing.T
	origin    *gittest.Repo
	workspace string
	env       []string
	// values holds what expressions can name, such as github.sha and inputs.base.
	values                 map[string]string
	mergeBase, tip, head   string
	log, summary, exitCode string
	failed                 bool
}

// newJob has what actions/checkout leaves: GitHub's merge of the pull request, with no history.
func newJob(t *testing.T, files, change map[string]string) *job {
	origin := gittest.New(t)
	j := &job{t: t, origin: origin, mergeBase: origin.Commit(files)}
	j.tip = origin.Commit(map[string]string{"LATER.md": "main moved on"})
	origin.Git("checkout", "--quiet", "--detach", j.mergeBase)
	origin.Commit(map[string]string{"EARLIER.md": "the first of two commits"})
	j.head = origin.Commit(change)
	origin.Git("update-ref", "refs/pull/7/head", j.head)
	origin.Git("merge", "--quiet", "--no-edit", "main")
	merge := origin.Git("rev-parse", "HEAD")
	origin.Git("update-ref", "refs/pull/7/merge", merge)
	origin.Git("checkout", "--quiet", "main")

	checkout := gittest.New(t)
	checkout.Git("remote", "add", "origin", "file://"+origin.Dir)
	checkout.Git("fetch", "--quiet", "--depth=1", "origin", "refs/pull/7/merge")
	checkout.Git("checkout", "--quiet", "--detach", "FETCH_HEAD")
	j.workspace = checkout.Dir
	j.values = map[string]string{
		"github.event_name": "pull_request", "github.sha": merge, "github.token": "ghs_jobtoken",
		"github.event.repository.default_branch": "main",
		"github.event.pull_request.number":       "7",
		"github.event.pull_request.base.ref":     "main",
		"github.event.pull_request.head.sha":     j.head,
	}
	return j
}

// on replaces the pull request's event with another.
func (j *job) on(event string, values map[string]string) {
	maps.DeleteFunc(j.values, func(name, _ string) bool { return strings.HasPrefix(name, "github.event.pull_request.") })
	maps.Copy(j.values, values)
	j.values["github.event_name"] = event
}

var expression = regexp.MustCompile(`\$\{\{(.*?)\}\}`)

// evaluate knows the only form that the action uses: names joined by ||.
func (j *job) evaluate(text string) string {
	return expression.ReplaceAllStringFunc(text, func(match string) (value string) {
		for name := range strings.SplitSeq(match[3:len(match)-2], "||") {
			value = cmp.Or(value, j.values[strings.TrimSpace(name)])
		}
		return value
	})
}

func (j *job) run() {
	t := j.t
	var a action
	check(t, yaml.Unmarshal(must(os.ReadFile(filepath.Join(root, "action.yml"))), &a))
	for name, input := range a.Inputs {
		j.values["inputs."+name] = cmp.Or(j.values["inputs."+name], j.evaluate(input.Default))
	}
	temp := t.TempDir()
	for _, step := range a.Runs.Steps {
		if expression.MatchString(step.Run) {
			t.Fatalf("the step %s pastes a value into shell text", step.ID)
		}
		outputs, summary := filepath.Join(temp, step.ID+".outputs"), filepath.Join(temp, step.ID+".md")
		cmd := command(t, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = j.workspace
		cmd.Env = append(cmd.Environ(), "GITHUB_ACTION_PATH="+root, "GITHUB_EVENT_NAME="+j.values["github.event_name"], "RUNNER_TEMP="+temp,
			"GITHUB_REPOSITORY=acme/shop", "GITHUB_WORKSPACE="+j.workspace,
			"GITHUB_SERVER_URL="+j.values["github.server_url"], "GITHUB_OUTPUT="+outputs, "GITHUB_STEP_SUMMARY="+summary, "LOADGATE_DATA_DIR="+temp)
		cmd.Env = append(cmd.Env, j.env...)
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+j.evaluate(value))
		}
		log, err := cmd.CombinedOutput()
		j.log, j.summary, j.failed = j.log+string(log), j.summary+readIfThere(summary), err != nil
		for line := range strings.Lines(readIfThere(outputs)) {
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
			j.values["steps."+step.ID+".outputs."+name] = value
		}
		if j.failed {
			break
		}
	}
	j.exitCode = j.evaluate(a.Outputs["exit-code"].Value)
}

func readIfThere(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
