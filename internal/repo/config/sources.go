package config

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The kinds of source that are built in. Any other is the name of a shipped Declaration.
const (
	KindSplunk        = "splunk"
	KindPrometheus    = "prometheus"
	KindElasticsearch = "elasticsearch"
	KindOpenSearch    = "opensearch"
	KindMCP           = "mcp"
)

// Source is one entry of the operator's sources file, with ${NAME} filled in.
type Source struct {
	Name, Kind string
	// Repositories, Services, Indexes and AllowedFields are patterns that limit who may read what.
	// Repositories and Indexes allow nothing when empty, and the others anything.
	Repositories, Services, Indexes, AllowedFields []string
	Fields                                         Fields
	// Timeout bounds one attempt, and Wait the time that late data is waited for.
	Timeout, Wait time.Duration

	// URL and Headers reach a server over HTTP. Headers holds the credentials too.
	URL     string
	Headers map[string]string
	CAFile  string
	// Insecure accepts any certificate.
	Insecure bool
	// Command and Env start an MCP server on standard input and output instead.
	Command string
	Env     map[string]string

	Declaration Declaration
	// Accounts has one unnamed entry at least, for a source with a Declaration.
	Accounts []Account
	// Secrets lists the values that no output may show.
	Secrets []string
}

// Account is one set of values for a Declaration's parameters.
type Account struct {
	Name string
	With map[string]json.RawMessage
}

// ParseSources reads the operator's file. Shipped holds the declarations that `kind` may name.
func ParseSources(name string, data []byte, shipped map[string]Declaration, lookup func(string) (string, bool)) ([]Source, error) {
	r := &reader{file: name}
	list := r.top(data).get("sources").require("list each source by name under `sources:`, with its kind and url")
	var sources []Source
	for _, entry := range list.entries() {
		if !serviceName.MatchString(entry.name) {
			entry.failf("a source's name is made of letters, digits, dots, - and _")
		}
		sources = append(sources, (&sourceReader{section: entry.section(), lookup: lookup}).read(shipped))
	}
	if err := r.finish(); err != nil {
		return nil, err
	}
	return sources, nil
}

type sourceReader struct {
	*section
	lookup  func(string) (string, bool)
	secrets []string
}

var repositoryPattern = regexp.MustCompile(`^[\w.-]+/[\w.*-]+$`)

func (s *sourceReader) read(shipped map[string]Declaration) Source {
	kinds := append([]string{KindSplunk, KindPrometheus, KindElasticsearch, KindOpenSearch, KindMCP}, slices.Sorted(maps.Keys(shipped))...)
	source := Source{
		Name:         s.name,
		Kind:         s.get("kind").require("set it to one of " + strings.Join(kinds, ", ")).choice(kinds...),
		Repositories: s.limit("repositories", repositoryPattern, "OWNER/NAME or OWNER/*"),
		Services:     s.limit("services", namePattern, "a service's name, with * as a wildcard"),
		Timeout:      s.get("timeout").duration(20 * time.Second),
		Wait:         s.get("wait").durationOrZero(20 * time.Second),
	}
	switch source.Kind {
	case "":
		// Which keys are valid depends on the kind, so one mistake would otherwise show as many.
		s.found = slices.DeleteFunc(s.found, func(v value) bool { match, _ := nearest(v.name, []string{"kind"}); return match == "" })
		return source
	case KindSplunk, KindElasticsearch, KindOpenSearch:
		source.Indexes = s.limit("indexes", namePattern, "an index's name, with * as a wildcard")
		if s.get("indexes").require("list the indexes that may be read; the first is the default"); len(source.Indexes) > 0 && !ValidIndex(source.Indexes[0]) {
			s.get("indexes").failf("the first is the default, so it cannot start with *")
		}
		fallthrough
	case KindPrometheus:
		source.Fields = readFields(s.get("fields").section())
		source.AllowedFields = s.limit("allowed_fields", namePattern, "a field's name, with * as a wildcard")
	default:
		s.readDeclared(&source, shipped[source.Kind])
	}
	s.readAddress(&source)
	source.Secrets = slices.DeleteFunc(s.secrets, func(secret string) bool { return secret == "" })
	return source
}

var namePattern = regexp.MustCompile(`^[\w.*@][\w.*:/@ -]*$`)

// limit reads a list that restricts. An empty one is refused, since it would lift the restriction.
func (s *sourceReader) limit(key string, shape *regexp.Regexp, what string) []string {
	v := s.get(key)
	for _, item := range v.items() {
		if text := item.text(); text != "" && !shape.MatchString(text) {
			item.expected(what + ", each an item of a list")
		}
	}
	patterns := v.texts()
	if len(patterns) == 0 && slices.ContainsFunc(s.found, func(found value) bool { return found.name == key }) {
		v.failf("is empty; list what is allowed, or remove the key")
	}
	return patterns
}

func (s *sourceReader) readAddress(source *Source) {
	address, remedy := s.get("url"), "set it to the server's address"
	if source.Kind != KindPrometheus && source.Kind != KindElasticsearch && source.Kind != KindOpenSearch {
		remedy = "set it to the MCP server's address, or set `command:` to what starts the server"
		source.Command = s.get("command").command()
		for _, entry := range s.get("env").entries() {
			if !variableName.MatchString(entry.name) {
				s.reader.fail(entry.line, s.key+".env", "a variable's name is made of letters, digits and _")
			}
			source.Env = put(source.Env, entry.name, s.filled(entry, entry.looksSecret()))
		}
	}
	switch {
	case source.Command == "":
		address.require(remedy)
	case address.given():
		address.failf("cannot be used together with command; keep one of them")
	}
	source.URL = s.filled(address, false)
	if parsed, err := url.Parse(source.URL); source.URL != "" && (err != nil || !isWebURL(source.URL)) {
		address.failf("expected a whole URL that starts with http:// or https://")
	} else if err == nil && parsed.User != nil {
		address.failf("take the user and the password out of the URL, and set username and password")
	}
	source.CAFile, source.Insecure = s.filled(s.get("ca_file"), false), s.get("insecure").flag(false)
	source.Headers = s.readCredentials()
}

var (
	secretName = regexp.MustCompile(`(?i)key|secret|token|pass|auth|cookie|signature`)
	publicName = regexp.MustCompile(`(?i)(^|[_-])(region|profile|path|home|file|dir|user(name)?|orgid)$`)
)

// looksSecret judges a header or a variable. Hiding every value, such as "true" or a tenant that is
// named like the service, would garble reports.
func (v value) looksSecret() bool {
	return !publicName.MatchString(v.name) && (secretName.MatchString(v.name) || v.node != nil && strings.Contains(v.node.Value, "${"))
}

func (s *sourceReader) readCredentials() map[string]string {
	var headers map[string]string
	for _, entry := range s.get("headers").entries() {
		headers = put(headers, entry.name, s.filled(entry, entry.looksSecret()))
		if entry.looksSecret() {
			s.secrets = append(s.secrets, credentialsIn(headers[entry.name])...)
		}
	}
	var ways []string
	if token := s.filled(s.get("token"), true); token != "" {
		ways = append(ways, "Bearer "+strings.TrimPrefix(token, "Bearer "))
	}
	if key := s.filled(s.get("api_key"), true); key != "" {
		ways = append(ways, "ApiKey "+key)
	}
	if basic := (&Basic{s.filled(s.get("username"), false), s.filled(s.get("password"), true)}); basic.Username != "" {
		ways = append(ways, "Basic "+basic.secrets()[1])
	} else if basic.Password != "" {
		s.get("username").require("a password needs it")
	}
	if len(ways) > 1 {
		s.failf("set only one of token, api_key and username")
	}
	for _, way := range ways {
		_, credential, _ := strings.Cut(way, " ")
		headers, s.secrets = put(headers, "Authorization", way), append(s.secrets, credential)
	}
	return headers
}

// filled reads text, and fills in each ${NAME} from the environment.
func (s *sourceReader) filled(v value, secret bool) string {
	written := v.template()
	text, err := Expand(written, s.lookup)
	text = strings.TrimSpace(text)
	if unset, ok := errors.AsType[*UnsetError](err); ok {
		v.failf("the variable %s is not set; export it where loadgate runs", unset.Names[0])
		return ""
	}
	if text == "" && strings.TrimSpace(written) != "" {
		v.failf("the variable that it names is empty; give it a value where loadgate runs")
	}
	if secret {
		s.secrets = append(s.secrets, text)
	}
	return text
}
