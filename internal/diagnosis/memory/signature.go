package memory

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/report"
)

// These bound a signature, and with it the work of recall.
const (
	maxEndpoints = 5
	maxFiles     = 12
)

// Unjudged is the class of an endpoint that head's own change made inconclusive. It blocks a pull
// request as a regression does, so it is remembered and matched as one.
const Unjudged report.Class = "inconclusive"

// classOf is empty for an endpoint that head did no harm to.
func classOf(e report.Endpoint) report.Class {
	switch {
	case e.Verdict == report.Regression:
		return e.Class
	case e.Verdict == report.Inconclusive && e.CausedByHead:
		return Unjudged
	}
	return ""
}

// Signature is what one regression is matched to another by.
type Signature struct {
	Service string       `json:"service,omitempty"`
	Class   report.Class `json:"class"`
	// Kind is the diagnosis's kind of cause, where there is one.
	Kind string `json:"kind,omitempty"`
	// Error is the new error in the service's words. Once stored, it is a template.
	Error string `json:"error,omitempty"`
	// Endpoints and Files have the likeliest first.
	Endpoints []string `json:"endpoints,omitempty"`
	Files     []string `json:"files,omitempty"`
	// Cited is the file of the diagnosis's likeliest line, where it has one.
	Cited string `json:"cited,omitempty"`
}

// Signatures has one entry for each service and class among the report's regressions, the worst
// first. The report's diagnosis is of the worst alone.
func Signatures(rep report.Report, changedFiles []string) []Signature {
	var all []Signature
	for _, e := range rep.Endpoints {
		class := classOf(e)
		if class == "" {
			continue
		}
		at := slices.IndexFunc(all, func(s Signature) bool { return s.Service == e.Service && s.Class == class })
		if at < 0 {
			at, all = len(all), append(all, Signature{Service: e.Service, Class: class, Files: namedFirst(changedFiles, e.Reason)})
		}
		all[at].Endpoints = append(all[at].Endpoints, e.Method+" "+e.Path)
	}
	if len(all) == 0 {
		return nil
	}
	all[0].Error = dominantError(rep.Cause)
	if rep.Diagnosis != nil {
		var located []string
		for _, l := range rep.Diagnosis.Locations {
			located = append(located, l.File)
		}
		all[0].Kind, all[0].Files = rep.Diagnosis.Kind, append(located, all[0].Files...)
		if len(located) > 0 {
			all[0].Cited = located[0]
		}
	}
	return all
}

// namedFirst starts with the files that an endpoint's reason names.
func namedFirst(files []string, reason string) []string {
	var named, others []string
	for _, file := range files {
		if strings.Contains(reason, file) {
			named = append(named, file)
		} else {
			others = append(others, file)
		}
	}
	return append(named, others...)
}

// quotedErrors find the service's words at the end of a cause: in its log, or else in its reply.
var quotedErrors = []*regexp.Regexp{
	regexp.MustCompile(`^.*log lines? on head and \S+ on base: (.+?)(?:; head .*)?$`),
	regexp.MustCompile(`head answered \d+: (.+)$`),
}

func dominantError(cause string) string {
	for _, pattern := range quotedErrors {
		if quoted := pattern.FindStringSubmatch(cause); quoted != nil {
			return quoted[1]
		}
	}
	return ""
}

// classKinds are the diagnoses that say no more than their class does, and so add nothing to a match.
var classKinds = []string{"crash", "throttling", "timeouts", "new_errors", "memory_leak", "data_growth"}

func (s Signature) cleaned() Signature {
	if slices.Contains(classKinds, s.Kind) {
		s.Kind = ""
	}
	return Signature{
		Service: name(s.Service), Class: report.Class(name(string(s.Class))), Kind: name(s.Kind), Error: template(s.Error),
		Endpoints: names(s.Endpoints, maxEndpoints), Files: names(s.Files, maxFiles), Cited: name(s.Cited),
	}
}

// suspects are the files that may hold the cause: the cited one, or else all that changed.
func (s Signature) suspects() []string {
	if s.Cited != "" {
		return []string{s.Cited}
	}
	return s.Files
}

func (s Signature) endpointNodes() []Node {
	var nodes []Node
	for _, e := range s.Endpoints {
		nodes = append(nodes, endpointNode(s.Service, e))
	}
	return nodes
}

// CanMatch reports whether the signature says enough for a strong match.
func (s Signature) CanMatch() bool { return len(s.cleaned().cues()) > 0 }

// cues are the combinations of features that make a strong match: two regressions are alike only if
// they share one. So recall reads a few edges for each, however many regressions are stored.
func (s Signature) cues() []Node {
	var cues []Node
	add := func(parts ...string) {
		if !slices.Contains(parts, "") {
			cues = append(cues, Node{cueKind, digest(parts...)})
		}
	}
	class, inner := string(s.Class), gist(s.Error)
	add("error, class", s.Error, class)
	for _, e := range s.endpointNodes() {
		add("error, endpoint", inner, e.Key)
		add("class, kind, endpoint", class, s.Kind, e.Key)
		for _, file := range s.Files {
			add("class, endpoint, file", class, e.Key, file)
		}
	}
	for _, file := range s.Files {
		add("error, file", inner, file)
		add("class, kind, file", class, s.Kind, file)
	}
	return cues
}
