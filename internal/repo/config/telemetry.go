package config

import (
	"cmp"
	"regexp"
)

// Telemetry says how a repository appears in the operator's sources. It holds no address and no
// credential, since a repository must not decide where the server connects to.
type Telemetry struct {
	// NoOTLP is `otlp: false`.
	NoOTLP bool
	// Service is what the sources call the service, and Services the same by its name in the config.
	Service  string
	Services map[string]string
	// Sources is by the name that the operator gave each.
	Sources map[string]SourceUse
}

// SourceUse is a repository's settings for one source. What is empty is left to the operator.
type SourceUse struct {
	Service string
	Index   string
	Fields  Fields
}

// Fields names the fields or labels that hold each fact about a request.
type Fields struct {
	Service, Side, Method, Path, Status, Latency, Error, Time string
	// LatencyUnit is ns, us, ms or s.
	LatencyUnit string
}

// Or fills what f leaves empty.
func (f Fields) Or(other Fields) Fields {
	return Fields{
		Service: cmp.Or(f.Service, other.Service), Side: cmp.Or(f.Side, other.Side), Method: cmp.Or(f.Method, other.Method),
		Path: cmp.Or(f.Path, other.Path), Status: cmp.Or(f.Status, other.Status), Latency: cmp.Or(f.Latency, other.Latency),
		Error: cmp.Or(f.Error, other.Error), Time: cmp.Or(f.Time, other.Time), LatencyUnit: cmp.Or(f.LatencyUnit, other.LatencyUnit),
	}
}

// Milliseconds is the length of one LatencyUnit.
func (f Fields) Milliseconds() float64 {
	return cmp.Or(map[string]float64{"ns": 1e-6, "us": 1e-3, "s": 1e3}[f.LatencyUnit], 1)
}

// Field and index names stand unquoted in queries and URLs, so they hold nothing that has a meaning there.
var (
	fieldName = regexp.MustCompile(`^[A-Za-z_@][\w.:@-]{0,127}$`)
	indexName = regexp.MustCompile(`^[\w.][\w.*-]{0,127}$`)
)

// ValidField reports whether a field's name is safe in a query.
func ValidField(name string) bool { return fieldName.MatchString(name) }

// ValidIndex reports whether an index's name is safe in a query. It may hold * after its first letter.
func ValidIndex(name string) bool { return indexName.MatchString(name) && name != "." && name != ".." }

func readTelemetry(s *section) Telemetry {
	t := Telemetry{NoOTLP: !s.get("otlp").flag(true), Service: s.get("service").text()}
	for _, entry := range s.get("services").entries() {
		t.Services = put(t.Services, entry.name, entry.text())
	}
	for _, entry := range s.get("sources").entries() {
		use := entry.section()
		t.Sources = put(t.Sources, entry.name, SourceUse{
			Service: use.get("service").text(), Index: use.get("index").index(), Fields: readFields(use.get("fields").section()),
		})
	}
	return t
}

func readFields(s *section) Fields {
	return Fields{
		Service: s.get("service").field(), Side: s.get("side").field(), Method: s.get("method").field(), Path: s.get("path").field(),
		Status: s.get("status").field(), Latency: s.get("latency").field(), Error: s.get("error").field(), Time: s.get("time").field(),
		LatencyUnit: s.get("latency_unit").choice("ns", "us", "ms", "s"),
	}
}

func (v value) field() string {
	text := v.text()
	if text != "" && !ValidField(text) {
		v.expected("a field's name, made of letters, digits and _ . : @ -")
		return ""
	}
	return text
}

func (v value) index() string {
	text := v.text()
	if text != "" && !ValidIndex(text) {
		v.expected("an index's name, made of letters, digits and _ . - with * as a wildcard after the first")
		return ""
	}
	return text
}
