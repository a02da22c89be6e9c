package request

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// sideEffects are the kinds of operation that are left out for what they do beyond answering.
var sideEffects = []struct {
	hazard string
	found  func(clues) bool
	// needsNetwork is set for those that do no harm where the service has no network.
	needsNetwork bool
}{
	{hazard: "it would stop or restart the service", found: clues.stops},
	{hazard: "it would restore a backup or wipe the data", found: clues.restores},
	{hazard: "it would run a profiler", found: clues.profiles},
	{hazard: "it opens a WebSocket, which is no request to time", found: clues.opensSocket},
	{hazard: "it is an event stream, which has no end to time", found: clues.streams},
	{hazard: "it would make the service send mail or a message", found: clues.sends, needsNetwork: true},
	{hazard: "it would make the service fetch a URL", found: clues.fetches, needsNetwork: true},
}

func (c *Catalog) sideEffect(e endpoint.Endpoint) string {
	if c.isLogin(e) {
		return ""
	}
	told := c.cluesTo(e)
	for _, kind := range sideEffects {
		if (!kind.needsNetwork || !c.limits.Offline) && kind.found(told) {
			return kind.hazard
		}
	}
	return ""
}

// clues is what an operation says about itself. Its texts are phrases.
type clues struct {
	endpoint.Endpoint
	// path is the fixed segments, without prefixes such as /api/v1.
	path []string
	// byID is set when the path names one resource.
	byID bool
	// titles are the path, the operation's id and its summary.
	titles []string
	// fields are the parameters and the body's fields, and whether each is required.
	fields map[string]bool
	// replies are the media types of its successes.
	replies  []string
	upgrades bool
}

var (
	pathPrefix = regexp.MustCompile(`^(api|rest|public|v\d+\w*)$`)
	// negation starts the part of a summary that says what the operation does not do.
	negation = regexp.MustCompile(` (without|no|not|never|doesn t) .*`)
)

func (c *Catalog) cluesTo(e endpoint.Endpoint) clues {
	told := clues{Endpoint: e, byID: isParameter(e.Path), fields: map[string]bool{}}
	op, described := c.Operation(e)
	path := e.Path
	if described {
		path = strings.TrimPrefix(op.Path, op.BasePath)
	}
	for _, segment := range segments(path) {
		if words := phrase(pathParameter.ReplaceAllString(segment, "")); words != "" && (told.path != nil || !pathPrefix.MatchString(words)) {
			told.path = append(told.path, words)
		}
	}
	told.titles = []string{strings.Join(told.path, " ")}
	if !described {
		return told
	}
	sentence, _, _ := strings.Cut(op.Op.Summary, ". ")
	told.titles = append(told.titles, phrase(op.ID), negation.ReplaceAllString(phrase(sentence), ""))
	for _, p := range op.Parameters {
		told.fields[phrase(p.Value.Name)] = p.Value.Required
	}
	for _, media := range requestContent(op) {
		if media != nil {
			told.addFields(media.Schema, true, 0)
		}
	}
	for _, response := range successes(op) {
		told.replies = slices.AppendSeq(told.replies, maps.Keys(response.Content))
	}
	told.upgrades = answers(op, http.StatusSwitchingProtocols)
	return told
}

// addFields looks one object deep, as in {"feed": {"url": …}}.
func (c clues) addFields(schema *openapi3.SchemaRef, required bool, depth int) {
	flat := values.Flatten(schema)
	for name, property := range flat.Properties {
		if property == nil || property.Value == nil || property.Value.ReadOnly {
			continue
		}
		words, needed := phrase(name), required && slices.Contains(flat.Required, name)
		c.fields[words] = c.fields[words] || needed
		if depth == 0 && len(flat.Properties) == 1 {
			c.addFields(property, needed, depth+1)
		}
	}
}

func (c clues) says(words *regexp.Regexp) bool {
	return slices.ContainsFunc(c.titles, words.MatchString)
}

// segment counts from the path's end, and is empty past its start.
func (c clues) segment(fromEnd int) string {
	if fromEnd >= len(c.path) {
		return ""
	}
	return c.path[len(c.path)-1-fromEnd]
}

func (c clues) has(name *regexp.Regexp) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.fields)), name.MatchString)
}

func (c clues) needs(name *regexp.Regexp) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.fields)), func(field string) bool { return c.fields[field] && name.MatchString(field) })
}

// onWholeService tells POST /admin/restart from POST /jobs/{id}/restart and POST /timer/stop.
func (c clues) onWholeService(verbs *regexp.Regexp) bool {
	return !c.byID && verbs.MatchString(c.segment(0)) && wholeService.MatchString(c.segment(1))
}

// offersJSON shows an ordinary endpoint, whatever it is called.
func (c clues) offersJSON() bool {
	return slices.ContainsFunc(c.replies, func(mediaType string) bool { return strings.Contains(mediaType, "json") })
}
