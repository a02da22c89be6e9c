package traffic

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/traffic/request"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// problem is nil for an operation that can be measured. What head does to a request that works
// on base is the measurement's business, and so is a new endpoint that breaks.
func (p *Plan) problem(op *Operation, outcomes Outcomes) *Problem {
	base, head := outcomes.Base, outcomes.Head
	if op.Variant != "" && !op.Proven && base == nil {
		return &Problem{Message: "base does not take it on the filled database", OnBase: true, Final: true}
	}
	if outcomes.Untried != "" {
		return &Problem{Message: "it was not tried, because " + outcomes.Untried, Remedy: untriedRemedy, CausedByHead: outcomes.ByHead}
	}
	if head == nil || head.Works || base != nil && base.Works {
		return nil
	}
	if base == nil && head.Endless || base != nil && base.Endless && head.Status == 0 {
		return &Problem{Message: "its reply does not end", Remedy: neverRemedy(op.Endpoint), OnBase: base != nil, Stream: true, Final: true}
	}
	if op.New && !head.Unsent && !head.Login && (head.Status == 0 || head.Status >= 500) && head.Successes == 0 {
		return nil
	}
	outcome, r := head, p.Recipes[op.Head]
	if base != nil && head.Status == 0 && base.Status != 0 {
		outcome = base
	}
	problem := &Problem{Status: outcome.Status, Message: outcome.Message}
	if base != nil {
		// Where base took the request, if only once, and head never did, the change is what refuses it.
		problem.CausedByHead = base.Successes > 0 && head.Successes == 0
		problem.OnBase = !problem.CausedByHead
	}
	if outcome.Successes > 0 {
		problem.Message = "it succeeds at first, but when repeated " + outcome.Message
	}
	if index, ok := p.Head.Recipes[outcome.SetUp]; ok {
		r = p.Recipes[index]
	}
	switch {
	case head.Stalls || base != nil && base.Stalls:
		problem.Remedy, problem.Final = neverRemedy(r.Endpoint), true
		if base != nil && base.Stalls {
			problem.Status, problem.Message = base.Status, base.Message
		}
	case outcome.Status == http.StatusMisdirectedRequest:
		problem.Remedy = redirectRemedy
	case outcome.Login || r.Login || outcome.Status == http.StatusUnauthorized:
		problem.Remedy = p.AuthRemedy
	case outcome.Status == http.StatusForbidden && len(r.Parameters)+len(r.Bodies) == 0:
		problem.Remedy = p.AuthRemedy
	case !outcome.Unsent && outcome.Successes == 0 && (outcome.Status == 0 || outcome.Status >= 500) && len(outcome.Fields) == 0:
		problem.Remedy = brokenRemedy(op.Endpoint) + "\n" + requestRemedy(r, nil, false)
	default:
		problem.Remedy = requestRemedy(r, outcome.Fields, outcome.Successes > 0)
		if outcome.Status >= http.StatusBadRequest && outcome.Status != http.StatusTooManyRequests {
			problem.Refused = r.String()
		}
	}
	return problem
}

func neverRemedy(e endpoint.Endpoint) string {
	return "endpoints:\n  never: [" + flow(e.String()) + "]"
}

const untriedRemedy = "# Add the operations that hang or stall the service to endpoints.never."

const redirectRemedy = "# Turn the redirect off under service.env, or give a target the address that it leads to.\n" +
	"# A service that expects a proxy in front of it may only need:\n" +
	"auth:\n  headers: {X-Forwarded-Proto: https}"

// brokenRemedy is for a failure that blames no value, where other values seldom help.
func brokenRemedy(e endpoint.Endpoint) string {
	return "# The service itself failed. If it lacks something that it calls, such as a mail server, start that under service.needs.\n" +
		"# To leave the operation out, add " + flow(e.String()) + " to endpoints.never. If a value is at fault:"
}

// unfilled is the Problem of a recipe that has no safe value for a parameter.
func unfilled(r *request.Recipe) *Problem {
	name, ok := r.Unfilled()
	if !ok {
		return nil
	}
	why := "seeded data is never deleted"
	if r.Method != http.MethodDelete {
		why = "a guess could be the logged-in account"
	}
	return &Problem{Message: fmt.Sprintf("no operation creates a resource for {%s}, and %s", name, why), Remedy: functionRemedy(r), Final: true}
}

// newHazard is the Problem of an endpoint that is harmless by base's spec, and not by head's.
func newHazard(e endpoint.Endpoint, hazard string) *Problem {
	remedy := "endpoints:\n  always: [" + flow(e.String()) + "]  # to send it all the same"
	return &Problem{Message: "by head's spec " + hazard + ", so it was not sent", Remedy: remedy, CausedByHead: true, Final: true}
}

func functionRemedy(r *request.Recipe) string {
	name := strings.ToLower(r.Method)
	for _, word := range values.Words(notName.ReplaceAllString(r.Path, " ")) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return fmt.Sprintf("script: loadgate.js\nrequests:\n  %s:\n    function: %s  # sets up what it needs, and returns the response to time", quote(r.String()), name)
}

var (
	notName = regexp.MustCompile(`\{[^}]*\}|[^A-Za-z0-9]`)
	// topField finds the parameter or the body's field in a site such as body|0.owner.id.
	topField = regexp.MustCompile(`^(\w+)(?:\|\d+)*\.([^.\[|]+)`)
)

// requestRemedy shows the values to set: those that the reply names, or else the required ones.
func requestRemedy(r *request.Recipe, sites []string, repeated bool) string {
	if r.Function != "" {
		return fmt.Sprintf("requests:\n  %s:\n    function: %s  # must be exported by the script, and return a successful response", quote(r.String()), quote(r.Function))
	}
	var blamed []string
	for _, site := range sites {
		if match := topField.FindStringSubmatch(site); match != nil {
			blamed = append(blamed, match[1]+"."+match[2])
		}
	}
	sections := map[string][]string{}
	add := func(section, place string, field values.Field) {
		if slices.Contains(blamed, place+"."+field.Name) || len(blamed) == 0 && field.Need == values.Required {
			sections[section] = append(sections[section], quote(field.Name)+": "+suggestion(field, section == "headers", repeated))
		}
	}
	for _, p := range r.Parameters {
		if p.In == "header" {
			add("headers", p.In, p.Field)
		} else {
			add("params", p.In, p.Field)
		}
	}
	if len(r.Bodies) > 0 {
		for _, field := range r.Bodies[0].Node.Alternatives()[0].Fields {
			add("body", "body", field)
		}
		if len(sections) == 0 {
			sections["body"] = []string{"field: value"}
		}
	}
	if len(sections) == 0 || repeated && sections["body"] == nil {
		return functionRemedy(r)
	}
	lines := []string{"requests:", "  " + quote(r.String()) + ":  # set values that the service accepts"}
	for _, section := range []string{"params", "headers", "body"} {
		if entries := sections[section]; entries != nil {
			lines = append(lines, "    "+section+":\n      "+strings.Join(entries, "\n      "))
		}
	}
	return strings.Join(lines, "\n")
}

func suggestion(field values.Field, asText, repeated bool) string {
	value := field.Node.Sample(values.Required)
	if text, ok := value.(string); ok && (repeated || field.Node.Unique && strings.Contains(text, "@")) && field.Node.Series != nil && field.Node.Series.Form != nil {
		value = "{{unique}}" + text
	}
	if field.Node.Kind == values.Fixed && !strings.Contains(string(field.Node.Values[0]), "${") {
		value = "VALUE" // The user's own value may be a secret.
	}
	if _, isText := value.(string); asText && !isText {
		value = fmt.Sprint(value)
	}
	return flow(value)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

func quote(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return flow(key)
}

// flow writes a value on one line. JSON is YAML too.
func flow(value values.Value) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "null"
	}
	return strings.TrimSpace(text.String())
}

// authRemedy is the `auth:` section that the spec suggests, or the one to check if there is one.
func authRemedy(catalog *request.Catalog, auth config.Auth) string {
	const check = "  # check that the service accepts these, and that seed creates the account"
	login, found := catalog.Login()
	if auth.Login != nil {
		// A login that the spec lacks has often lost its prefix, so the spec's own is the better advice.
		if _, described := catalog.Operation(auth.Login.Request); described || !found {
			login, found = catalog.Recipe(auth.Login.Request), true
		}
	}
	schemes := catalog.Schemes()
	takes := func(kinds ...string) bool {
		return slices.ContainsFunc(schemes, func(s request.Scheme) bool { return slices.Contains(kinds, s.Kind) })
	}
	switch {
	case auth.OAuth2 != nil || auth.Login == nil && catalog.TokenPath() != "":
		lines := "auth:\n  oauth2:\n    client_id: \"${CLIENT_ID}\"\n    client_secret: \"${CLIENT_SECRET}\""
		if catalog.TokenPath() == "" {
			lines += "\n    token_url: /oauth/token"
		}
		return lines
	case found:
		return "auth:\n  login:" + check + "\n    request: " + flow(login.String()) + "\n" + loginLines(login, auth.Login)
	case takes("bearer"):
		return "auth:\n  bearer: \"${TOKEN}\""
	case takes("header", "query", "cookie"):
		return "auth:\n  api_key: \"${API_KEY}\""
	case takes("basic") || auth.Basic != nil:
		return "auth:\n  basic: {username: \"${USERNAME}\", password: \"${PASSWORD}\"}"
	}
	return "auth:\n  headers: {Authorization: \"Bearer ${TOKEN}\"}"
}

func loginLines(login *request.Recipe, configured *config.Login) string {
	var fields []string
	if len(login.Bodies) > 0 {
		for _, field := range login.Bodies[0].Node.Alternatives()[0].Fields {
			if field.Need == values.Required && field.Name != "grant_type" {
				name := strings.ToUpper(strings.Join(values.Words(notName.ReplaceAllString(field.Name, " ")), "_"))
				fields = append(fields, fmt.Sprintf("%s: \"${%s}\"", quote(field.Name), name))
			}
		}
	}
	key := "body"
	if len(login.Bodies) == 0 {
		key = "basic"
	}
	if fields == nil {
		fields = []string{`username: "${USERNAME}"`, `password: "${PASSWORD}"`}
	}
	lines := "    " + key + ": {" + strings.Join(fields, ", ") + "}"
	if configured != nil {
		lines += "\n    token: access_token  # where the reply holds it; leave out for a session cookie"
	}
	return lines
}
