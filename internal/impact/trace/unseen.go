package trace

import (
	"path"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// reportUnseen keeps code from passing for dead when it may run in a way that the graph does not show.
func (a *analysis) reportUnseen(v *version, changes []graph.Change) {
	if v.graph.Limit != "" {
		for _, change := range changes {
			a.broad = append(a.broad, Broad{change.File, "could not be followed everywhere: the service has " + v.graph.Limit})
		}
	}
	loaded := v.graph.LoadedFiles()
	launched := func(def *graph.Def) bool { return !loaded[def.File] && v.launch.reaches(def.File) }
	for _, change := range v.graph.RunBy(changes, launched) {
		a.launched = append(a.launched, Broad{change.File, "is run by one of the service's commands"})
	}
	idle := slices.DeleteFunc(slices.Clone(changes), func(c graph.Change) bool { return v.graph.Runs(c.Def) })
	if len(idle) == 0 {
		return
	}
	judge := a.newJudge(v, loaded)
	for _, change := range v.graph.RunBy(idle, judge.mayBeCalled) {
		a.broad = append(a.broad, Broad{change.File, "has code that no route is seen to reach, but that the service may run"})
	}
}

// judge tells which definitions something outside the graph may call.
type judge struct {
	*analysis
	version *version
	loaded  map[string]bool
	// scans is set for a framework that finds classes and modules by looking through the project.
	scans bool
	fileFacts
	lines map[string][]string
}

func (a *analysis) newJudge(v *version, loaded map[string]bool) *judge {
	j := &judge{analysis: a, version: v, loaded: loaded, lines: map[string][]string{}}
	for file := range loaded {
		facts := v.scan(file)
		j.callsByName, j.loadsByName = j.callsByName || facts.callsByName, j.loadsByName || facts.loadsByName
		j.scans = j.scans || path.Ext(file) == ".java" || path.Base(file) == "urls.py" // Spring, Django
	}
	return j
}

func (j *judge) mayBeCalled(def *graph.Def) bool {
	if !j.loaded[def.File] {
		if j.foreign(def.File) {
			return false
		}
		if j.loadsByName || j.startedByCode(def.File) {
			return true
		}
		if !j.scans {
			return false
		}
	}
	// Libraries and templates call methods, and a decorator hands its function to a framework.
	isMethod := strings.Contains(def.Name, ".") && j.version.edited[def] && !j.version.graph.Referred(def)
	return j.callsByName && def.Kind != graph.Import || isMethod || j.decorated(def)
}

// startedByCode finds a worker or a helper program, which the service names by its file.
func (j *judge) startedByCode(file string) bool {
	return slices.ContainsFunc(j.namings().ofFile(file), func(s site) bool {
		return s.use != imported && (j.loaded[s.file] || languageOf(s.file) != languageOf(file))
	})
}

func (j *judge) decorated(def *graph.Def) bool {
	if j.lines[def.File] == nil {
		j.lines[def.File] = strings.Split(j.version.text(def.File), "\n")
	}
	lines := j.lines[def.File]
	return def.First > 0 && def.First <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[def.First-1]), "@")
}
