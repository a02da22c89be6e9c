package recorded

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// deepestValue bounds the nesting of a body.
const deepestValue = 12

var (
	// origin is a scheme and a host, or the variable that stands for them.
	origin = regexp.MustCompile(`^(?:([A-Za-z][\w+.-]*)://)?(?:([^/?#]*)@)?([^/?#]*)`)
	asset  = regexp.MustCompile(`(?i)\.(m?js|css|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|otf|eot|mp[34]|webmanifest)$`)
	// bodyToken finds what keeps a body from being JSON: variables, comments, no-break spaces and last commas.
	// It passes over strings.
	bodyToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\{\{[^{}]*\}\}|//[^\n]*|/\*(?s:.*?)\*/|\x{a0}|,\s*[}\]]`)
)

func isMethod(name string) bool {
	return slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, strings.ToUpper(name))
}

// parts is a written request taken apart.
type parts struct {
	Request
	host string
}

// withoutSecrets first gathers every secret, since one file may use in a URL what another sends in a header.
func withoutSecrets(captures []*capture) []Request {
	known := secrets{}
	files := make([][]parts, len(captures))
	for i, c := range captures {
		known.add(c.secrets...)
		for _, w := range c.requests {
			if p, ok := takeApart(w, known); ok {
				files[i] = append(files[i], p)
			}
		}
	}
	var all []Request
	for _, file := range files {
		for i := range file {
			r := &file[i].Request
			r.Path = pathTemplate(r.Path, known)
			r.Query = slices.DeleteFunc(r.Query, func(p Pair) bool { return known.withholds(p.Name, p.Value) || known.inName(p.Name) })
			if r.Body != nil {
				r.Body = known.blank("", gjson.ParseBytes(r.Body), 0)
			}
		}
		main := mainHost(file)
		for _, p := range file {
			p.Elsewhere = p.host != main && p.host != ""
			all = append(all, p.Request)
		}
	}
	return all
}

// takeApart notes the request's secrets, and reports false for one that is no call to an API.
func takeApart(w written, known secrets) (parts, bool) {
	address, _, _ := strings.Cut(strings.TrimSpace(w.url), "#")
	found := origin.FindStringSubmatch(address)
	scheme, user, host := strings.ToLower(found[1]), found[2], strings.ToLower(found[3])
	path, query, _ := strings.Cut(address[len(found[0]):], "?")
	_, password, _ := strings.Cut(user, ":")
	hostname, _, _ := strings.Cut(host, ":")
	known.add(append(headerSecrets(w.headers), password)...)
	if strings.Contains(hostname, ".") {
		known.add(hostname)
	}
	if variable.MatchString(host) {
		host = ""
	}
	p := parts{Request{Method: strings.ToUpper(strings.TrimSpace(w.method)), Path: path, Query: pairs(query)}, host}
	for _, parameter := range p.Query {
		if isCredential(parameter.Name) {
			known.add(parameter.Value)
		}
	}
	if p.Method != http.MethodGet && p.Method != http.MethodHead {
		p.Body, p.MediaType = w.body()
		known.gather("", gjson.ParseBytes(p.Body), 0)
	}
	return p, isMethod(p.Method) && slices.Contains([]string{"", "http", "https"}, scheme) && !asset.MatchString(path)
}

// pairs reads a query or a form, in order. People type these, so a wrong escape stays as it is.
func pairs(text string) (all []Pair) {
	unescape := func(text string) string {
		if plain, err := url.QueryUnescape(text); err == nil {
			text = plain
		}
		return strings.TrimSpace(text)
	}
	for pair := range strings.SplitSeq(text, "&") {
		if name, value, _ := strings.Cut(pair, "="); unescape(name) != "" {
			all = append(all, Pair{unescape(name), unescape(value)})
		}
	}
	return all
}

func (w written) body() (body json.RawMessage, mediaType string) {
	text := bodyToken.ReplaceAllStringFunc(w.text, func(token string) string {
		return map[byte]string{'"': token, '{': `"{{}}"`, ',': token[len(token)-1:]}[token[0]]
	})
	if json.Valid([]byte(text)) && strings.IndexAny(strings.TrimSpace(text), "{[") == 0 {
		return json.RawMessage(text), JSON
	}
	form, mediaType := w.form, Form
	switch declared := strings.ToLower(w.mediaType); {
	case strings.HasPrefix(declared, Multipart):
		mediaType = Multipart
	case strings.HasPrefix(declared, Form) && w.text != "":
		form = pairs(w.text)
	}
	if len(form) == 0 {
		return nil, ""
	}
	fields := map[string]string{}
	for _, field := range form {
		fields[field.Name] = field.Value
	}
	body, _ = json.Marshal(fields) // Texts always marshal.
	return body, mediaType
}

// within names a value by its key, unless it lies inside a credential.
func within(outer string, key gjson.Result) string {
	if isCredential(outer) || key.Type != gjson.String {
		return outer
	}
	return key.Str
}

func (s secrets) gather(name string, value gjson.Result, depth int) {
	if value.Type != gjson.JSON {
		if isCredential(name) {
			s.add(value.String())
		}
	} else if depth < deepestValue {
		value.ForEach(func(key, inner gjson.Result) bool {
			s.gather(within(name, key), inner, depth+1)
			return true
		})
	}
}

// blank puts null in place of each value that is withheld, and drops the fields that were null.
func (s secrets) blank(name string, value gjson.Result, depth int) json.RawMessage {
	if value.Type != gjson.JSON || depth == deepestValue {
		if depth == deepestValue || value.Type != gjson.True && value.Type != gjson.False && s.withholds(name, value.String()) {
			return json.RawMessage("null")
		}
		return json.RawMessage(value.Raw)
	}
	var members []string
	value.ForEach(func(key, inner gjson.Result) bool {
		if inner.Type == gjson.Null || s.inName(key.Str) {
			return true
		}
		member := string(s.blank(within(name, key), inner, depth+1))
		if value.IsObject() {
			member = key.Raw + ":" + member
		}
		members = append(members, member)
		return true
	})
	if value.IsObject() {
		return json.RawMessage("{" + strings.Join(members, ",") + "}")
	}
	return json.RawMessage("[" + strings.Join(members, ",") + "]")
}

// inName is `in` for a field's name or a path's segment, which may be "password" even if somebody's password is.
func (s secrets) inName(name string) bool {
	return !slices.Contains([]string{"password", "secret"}, name) && (variable.MatchString(name) || s.in(name))
}

var (
	namedSegment = regexp.MustCompile(`^(?::(\w+)|\{\{?\s*(\w+)\s*\}\}?)$`)
	idSegment    = regexp.MustCompile(`^\d+$|^[\da-fA-F-]{12,}$|^\d{4}-\d\d-\d\d$|[{}]`)
)

func pathTemplate(path string, known secrets) string {
	segments := strings.Split(strings.TrimLeft(path, "/"), "/")
	taken := map[string]int{}
	for i, segment := range segments {
		name := "id"
		plain, err := url.PathUnescape(segment)
		if match := namedSegment.FindStringSubmatch(segment); match != nil {
			name = match[1] + match[2]
		} else if err == nil && !idSegment.MatchString(plain) && !known.inName(plain) && !strings.ContainsAny(plain, " ;*") && plain != ".." {
			continue
		}
		if taken[name]++; taken[name] > 1 {
			name = fmt.Sprint(name, taken[name])
		}
		segments[i] = "{" + name + "}"
	}
	return "/" + strings.Join(segments, "/")
}

// mainHost is the one with the most endpoints. It is empty when that is a variable.
func mainHost(file []parts) string {
	endpoints, seen := map[string]int{}, map[[3]string]bool{}
	for _, p := range file {
		if key := [3]string{p.host, p.Method, p.Path}; !seen[key] {
			seen[key] = true
			endpoints[p.host]++
		}
	}
	main := ""
	for _, host := range slices.Sorted(maps.Keys(endpoints)) {
		if endpoints[host] > endpoints[main] {
			main = host
		}
	}
	return main
}
