package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// MatchesPath reports whether skip.paths covers a file, given from the repository's root. As in
// .gitignore, a pattern with no slash inside matches at any depth, a folder covers what it holds,
// and a later "!pattern" takes files back.
func (s Skip) MatchesPath(path string) bool {
	skipped := false
	for _, pattern := range s.Paths {
		pattern, negated := strings.CutPrefix(strings.ReplaceAll(pattern, `\`, "/"), "!")
		pattern, onlyFolders := strings.CutSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = "/" + strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if onlyFolders {
			pattern += "/*"
		}
		if endpoint.Glob(pattern+"/**", "/"+path) {
			skipped = !negated
		}
	}
	return skipped
}

// RequestFor merges the entries of requests that match e. Where two set the same thing, the more
// specific pattern wins, and among equals the later one. Match is that of the last one merged.
func (p Policy) RequestFor(e endpoint.Endpoint) Request {
	matching := slices.DeleteFunc(slices.Clone(p.Requests), func(r Request) bool { return !r.Match.Match(e) })
	slices.SortStableFunc(matching, func(a, b Request) int { return compareSpecificity(a.Match, b.Match) })
	var merged Request
	for _, r := range matching {
		merged.Match = r.Match
		for name, data := range r.Params {
			merged.Params = put(merged.Params, name, data)
		}
		for name, text := range r.Headers {
			maps.DeleteFunc(merged.Headers, func(other, _ string) bool { return strings.EqualFold(other, name) })
			merged.Headers = put(merged.Headers, name, text)
		}
		merged.Body = mergeJSON(merged.Body, r.Body)
		merged.Function = cmp.Or(r.Function, merged.Function)
		merged.Weight = cmp.Or(r.Weight, merged.Weight)
		merged.Budget = Budget{P50: cmp.Or(r.Budget.P50, merged.Budget.P50), P95: cmp.Or(r.Budget.P95, merged.Budget.P95)}
	}
	return merged
}

func compareSpecificity(a, b endpoint.Pattern) int {
	rank := func(p endpoint.Pattern) []int {
		path := strings.TrimPrefix(endpoint.Endpoint{Path: p.Path}.Key(), " ")
		stars := strings.Count(path, "*")
		oneMethod := 1
		if p.Method == endpoint.Any {
			oneMethod = 0
		}
		return []int{-min(stars, 1), len(path) - stars, -stars, oneMethod}
	}
	return slices.Compare(rank(a), rank(b))
}

// Differences lists the keys that the two policies set differently. It names no value.
func (p Policy) Differences(other Policy) []string {
	var keys []string
	for _, setting := range []struct {
		key  string
		same bool
	}{
		{"auth", reflect.DeepEqual(p.Auth, other.Auth)},
		{"endpoints.always", slices.Equal(p.Endpoints.Always, other.Endpoints.Always)},
		{"endpoints.never", slices.Equal(p.Endpoints.Never, other.Endpoints.Never)},
		{"requests", reflect.DeepEqual(p.Requests, other.Requests)},
		{"script", p.Script == other.Script},
		{"traffic", slices.Equal(p.Traffic, other.Traffic)},
		{"skip.paths", slices.Equal(p.Skip.Paths, other.Skip.Paths)},
		{"skip.labels", slices.Equal(p.Skip.Labels, other.Skip.Labels)},
		{"skip.drafts", p.Skip.Drafts == other.Skip.Drafts},
		{"data.fill", p.Data.Fill == other.Data.Fill},
		{"data.rows", p.Data.Rows == other.Data.Rows},
		{"load.vus", p.Load.VUs == other.Load.VUs},
		{"load.max_duration", p.Load.MaxDuration == other.Load.MaxDuration && p.Load.MaxDurationSet == other.Load.MaxDurationSet},
		{"load.rate", p.Load.Rate == other.Load.Rate},
		{"load.timeout", p.Load.Timeout == other.Load.Timeout},
		{"load.max_warmup", p.Load.MaxWarmup == other.Load.MaxWarmup},
		{"thresholds.latency", p.Thresholds.Latency == other.Thresholds.Latency},
		{"thresholds.tail", p.Thresholds.Tail == other.Thresholds.Tail},
		{"thresholds.floor", p.Thresholds.Floor == other.Thresholds.Floor},
		{"thresholds.errors", p.Thresholds.Errors == other.Thresholds.Errors},
		{"thresholds.memory", p.Thresholds.Memory == other.Thresholds.Memory},
		{"gate", p.Gate == other.Gate},
		{"strict", p.Strict == other.Strict},
		{"comment", p.CommentOnChanges == other.CommentOnChanges},
		{"fix", p.Fix == other.Fix && p.FixesOff == other.FixesOff},
		{"runbooks", p.Runbooks == other.Runbooks},
		{"telemetry", reflect.DeepEqual(p.Telemetry, other.Telemetry)},
	} {
		if !setting.same {
			keys = append(keys, setting.key)
		}
	}
	return keys
}
