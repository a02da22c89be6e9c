package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Declaration says which tools of an MCP server to call, and how to read their replies.
type Declaration struct {
	// Parameters are what the operator sets under `with`.
	Parameters []Parameter
	Reads      []Read
	Ticket     *Ticket
	// Credentials is a clause for the operator, on which credentials the server takes.
	Credentials string
}

// Parameter is a value that a Declaration takes. One with no Default is required.
type Parameter struct {
	Name, Meaning string
	Default       json.RawMessage
	// List means that a single value serves as a list of one. Any other value is text.
	List bool
}

// Call is a tool with its arguments, in whose strings {{name}} is filled in.
type Call struct {
	// Tool has the tool's name in each release of the server, the preferred one first.
	Tool      []string
	Arguments json.RawMessage
	// ArgumentsFor replaces Arguments for those of the tool's names that take others.
	ArgumentsFor map[string]json.RawMessage
	// Post is a path of a JSON API to send the arguments to, for a vendor with no MCP tool that only reads.
	Post string
	// ReadOnly is the operator's word for a tool whose annotations leave that open.
	ReadOnly bool
}

// Read is a call whose reply holds rows, each of which becomes a finding. Its paths are GJSON's.
type Read struct {
	Call
	// Require gives the text that each path must have in a reply that succeeded.
	Require map[string]string
	// Rows is the path of the rows. Empty: the reply is the list, or the one row.
	Rows string
	// Text words a row, with {{path}} for its fields.
	Text string
	// Subject, Value, Side and Time are paths in a row, and all optional.
	Subject, Value, Side, Time string
	Unit                       string
}

// Ticket is the call that fetches a ticket by its key.
type Ticket struct {
	Call
	// Match recognises the keys of this source. Its group, if it has one, is what {{key}} stands for.
	Match *regexp.Regexp
	// Title and Text are paths in the reply.
	Title, Text string
}

// Placeholder matches {{name}} in a Declaration.
var Placeholder = regexp.MustCompile(`\{\{ *([^{} ]+) *\}\}`)

var (
	runValues    = []string{"service", "start", "end", "start_epoch", "end_epoch", "base", "head"}
	ticketValues = []string{"key", "key_number"}
)

// ParseDeclaration reads a file that holds one Declaration.
func ParseDeclaration(name string, data []byte) (Declaration, error) {
	r := &reader{file: name}
	top := r.top(data)
	var parameters []Parameter
	var names []string
	for _, entry := range top.get("parameters").entries() {
		s := entry.section()
		parameter := Parameter{Name: entry.name, Meaning: s.get("meaning").text(), List: s.get("list").flag(false)}
		if fallback := s.get("default"); s.get("optional").flag(false) || fallback.node != nil {
			parameter.Default = fallback.json()
		}
		parameters, names = append(parameters, parameter), append(names, entry.name)
	}
	declaration := readCalls(top, names)
	declaration.Parameters, declaration.Credentials = parameters, top.get("credentials").text()
	return declaration, r.finish()
}

func readCalls(s *section, parameters []string) Declaration {
	var d Declaration
	slices.Sort(parameters)
	reads, ticket := s.get("reads"), s.get("ticket")
	if !ticket.given() {
		reads.require("list the tools to call, each with `tool`, `arguments` and `text`")
	}
	for _, item := range reads.items() {
		entry := item.section()
		read := Read{
			Call: readCall(entry, slices.Concat(runValues, parameters)), Rows: entry.get("rows").text(),
			Text:    entry.get("text").require("word one row, as in \"{{count}} slow queries on {{table}}\"").text(),
			Subject: entry.get("subject").text(), Value: entry.get("value").text(), Unit: entry.get("unit").text(),
			Side: entry.get("side").text(), Time: entry.get("time").text(),
		}
		for _, required := range entry.get("require").entries() {
			read.Require = put(read.Require, required.name, required.text())
		}
		d.Reads = append(d.Reads, read)
	}
	if ticket.given() {
		d.Ticket = readTicket(ticket.section(), slices.Concat(ticketValues, parameters))
	}
	return d
}

func readTicket(s *section, values []string) *Ticket {
	match := s.get("match").require("set it to a regular expression for this source's keys, such as '[A-Z]+-[0-9]+'")
	pattern, err := regexp.Compile("^(?:" + match.text() + ")$")
	if err != nil {
		match.failf("%v", err)
	}
	return &Ticket{
		Call: readCall(s, values), Match: pattern,
		Title: s.get("title").require("set it to the path of the title in the reply").text(), Text: s.get("text").text(),
	}
}

func readCall(s *section, values []string) Call {
	call := Call{Arguments: readArguments(s.get("arguments"), values), ReadOnly: s.get("read_only").flag(false), Post: s.get("post").text()}
	if call.Post != "" {
		return call
	}
	tool := s.get("tool").require("name a read-only tool of the server")
	if call.Tool = tool.texts(); len(call.Tool) == 0 && tool.node != nil {
		tool.failf("name a read-only tool of the server")
	}
	call.ArgumentsFor = map[string]json.RawMessage{}
	for _, entry := range s.get("arguments_for").entries() {
		if !slices.Contains(call.Tool, entry.name) {
			entry.failf("is not among the names under `tool`")
		}
		call.ArgumentsFor[entry.name] = readArguments(entry, values)
	}
	return call
}

func readArguments(arguments value, values []string) json.RawMessage {
	if arguments.node == nil {
		return json.RawMessage("{}")
	}
	data := arguments.json()
	if data[0] != '{' {
		arguments.failf("expected the tool's arguments as keys and values")
	}
	for _, found := range Placeholder.FindAllSubmatch(data, -1) {
		if !slices.Contains(values, string(found[1])) {
			arguments.failf("%s stands for nothing; valid here: %s, and what `with` sets", found[0], strings.Join(values, ", "))
		}
	}
	return data
}

// Name is what a message calls it.
func (c Call) Name() string {
	if c.Post != "" {
		return c.Post
	}
	return c.Tool[0]
}
