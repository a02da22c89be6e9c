package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/pipeline"
)

// action is what a client is told of one of the machine's actions.
type action struct {
	Name        pipeline.Action `json:"name"`
	Description string          `json:"description"`
	Alias       pipeline.Action `json:"alias,omitempty"`
	Inputs      []input         `json:"inputs,omitempty"`
}

// input is an optional string that an action takes.
type input struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	field       func(*pipeline.Inputs) *string
}

// actions is the action table. A test holds it to the edge table.
var actions = []action{
	{Name: pipeline.SelectMode, Description: "Starts a run and resolves both commits.", Inputs: []input{
		{"repo_path", "the repository's folder; default: the server's", func(i *pipeline.Inputs) *string { return &i.RepoPath }},
		{"ref", "the base; default: the default branch, or HEAD~1 when head is its tip", func(i *pipeline.Inputs) *string { return &i.Ref }},
		{"head", "the commit to test; default: HEAD", func(i *pipeline.Inputs) *string { return &i.Head }},
		{"intent", "a sentence that describes what to test, instead of the diff", func(i *pipeline.Inputs) *string { return &i.Intent }},
		{"splunk_index", "the Splunk index that holds the service's logs", func(i *pipeline.Inputs) *string { return &i.SplunkIndex }},
	}},
	{Name: pipeline.ReadDiff, Description: "Reads the diff from the merge base."},
	{Name: pipeline.ExtractEndpoints, Description: "Finds the endpoints that the diff reaches, and why."},
	{Name: pipeline.ParseIntent, Description: "Finds the operations that the intent describes."},
	{Name: pipeline.DocLookup, Description: "Cites k6's documentation for what the script uses."},
	{Name: pipeline.Scaffold, Description: "Writes a k6 script from the OpenAPI spec."},
	{Name: pipeline.GenerateScript, Description: "Lets a model, if one is set up, improve the requests."},
	{Name: pipeline.ValidateScript, Description: "Builds and starts both sides, and tries each request once. Slow."},
	{Name: pipeline.FixScript, Description: "Repairs the script from the errors that came back."},
	{Name: pipeline.RunTest, Description: "Measures base against head. Slow."},
	{Name: pipeline.Preflight, Alias: "splunk_preflight", Description: "Checks that each telemetry source answers."},
	{Name: pipeline.Correlate, Description: "Reads the telemetry sources over the test's window.", Inputs: []input{
		{"splunk_spl", "a Splunk search of your own", func(i *pipeline.Inputs) *string { return &i.SplunkSPL }},
	}},
	{Name: pipeline.DetectAnomalies, Description: "Finds when head left the expected band."},
	{Name: pipeline.Analyze, Description: "Finds the cause, and writes a cited analysis."},
	{Name: pipeline.Screen, Description: "Checks the analysis against the facts."},
	{Name: pipeline.TryFix, Description: "Measures head with an index, another limit or a model's patch. Slow."},
	{Name: pipeline.Report, Description: "Returns the report, and stops the run's services."},
}

func actionNamed(name string) (action, bool) {
	wanted := pipeline.Action(strings.TrimSpace(name))
	at := slices.IndexFunc(actions, func(a action) bool { return wanted == a.Name || wanted == cmp.Or(a.Alias, a.Name) })
	if at < 0 {
		return action{}, false
	}
	return actions[at], true
}

func actionNames() (names []pipeline.Action) {
	for _, a := range actions {
		names = append(names, a.Name)
	}
	return names
}

func (a action) inputNames() []string {
	names := []string{}
	for _, in := range a.Inputs {
		names = append(names, in.Name)
	}
	return names
}

// describeStep writes the description of the step tool from the action and edge tables.
func describeStep() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Takes one action of a load test of head against base. Start with %s, then take the action in "+
		"valid_next_actions until that is empty. Any other is refused, and changes nothing.\n", successors(""))
	for _, a := range actions {
		fmt.Fprintf(&b, "\n%s: %s", a.Name, a.Description)
		if a.Alias != "" {
			fmt.Fprintf(&b, " Also called %s.", a.Alias)
		}
		fmt.Fprintf(&b, " Next: %s.", cmp.Or(successors(a.Name), "the end"))
		for _, in := range a.Inputs {
			fmt.Fprintf(&b, "\n  input %s: %s", in.Name, in.Description)
		}
	}
	return b.String()
}

func successors(from pipeline.Action) string {
	var next []string
	for _, edge := range pipeline.Edges() {
		if edge.From == from && edge.When != "" {
			next = append(next, fmt.Sprintf("%s (%s)", edge.To, edge.When))
		} else if edge.From == from {
			next = append(next, string(edge.To))
		}
	}
	return strings.Join(next, " or ")
}
