package request

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	// UniqueMark in a value becomes ten letters that differ on every request.
	UniqueMark     = "{{unique}}"
	mostValueBytes = 300
)

// Blank is a single value of a request that a model may choose.
type Blank struct {
	// Site is where it goes, such as query.sort or body.items[0].note.
	Site string
	Node *values.Node
	// Sent is set when the request holds it without any repair.
	Sent bool

	name string
	// needs are those of the fields that lead to it.
	needs []*values.Need
}

var (
	// notForModels matches the names of values that are credentials, or that a service may connect to.
	notForModels = regexp.MustCompile(`(^|_)(pass(word|wd|phrase)?|secret|token|api_key|url|uri|href|link|host(name)?|domain|ip|port|server|endpoint|callback|webhook|redirect|e_?mail|phone)s?(_|$)`)
	// address matches a URL, a host's name or address, or an email address.
	address = regexp.MustCompile(`(?i)//|\\\\|@|localhost|\d+(\.\d+){3}|::|[a-z\d]\.[a-z]{2,}|^[a-z][\w-]*:\S`)
	// freeText matches the names of values that a service stores, and does not act on.
	freeText    = regexp.MustCompile(`(^|_)(description|comment|notes?|text|body|content|message|summary|bio|remarks?|caption|review)$`)
	pathSegment = regexp.MustCompile(`^\w[\w .~-]*$`)
)

// Blanks lists the values of the query, the first body and a read's path that the spec describes.
// The user's own values, credentials, addresses and the ids of rows that a write touches are not among them.
func (r *Recipe) Blanks() []Blank {
	if r.Login || r.OwnAccount || r.Bare {
		return nil
	}
	var blanks []Blank
	var walk func(Blank)
	enter := func(b Blank, site string, field *values.Field) {
		walk(Blank{Site: site, Node: field.Node, Sent: b.Sent && field.Need <= values.Usual, name: field.Name, needs: append(slices.Clone(b.needs), &field.Need)})
	}
	walk = func(b Blank) {
		node := b.Node
		switch b.name = strings.Join(values.Words(b.name), "_"); {
		case node.Reference != nil && !r.Safe(), notForModels.MatchString(b.name):
		case node.Kind == values.Scalar:
			blanks = append(blanks, b)
		case len(node.Items) > 0:
			if b.Node = node.Items[0]; node.Kind == values.Array {
				b.Site += "[0]"
			}
			walk(b)
		default:
			for i := range node.Fields {
				if field := &node.Fields[i]; field.Need != values.ReadOnly {
					enter(b, b.Site+"."+field.Name, field)
				}
			}
		}
	}
	for i := range r.Parameters {
		if p := &r.Parameters[i]; p.In == openapi3.ParameterInQuery || p.In == openapi3.ParameterInPath && r.Safe() {
			enter(Blank{Sent: true}, p.In+"."+p.Name, &p.Field)
		}
	}
	if len(r.Bodies) > 0 {
		walk(Blank{Site: "body", Node: r.Bodies[0].Node, Sent: true})
	}
	return blanks
}

// IsFreeText reports whether the blank is prose in a body, for which the scaffold made up a word.
func (b Blank) IsFreeText() bool {
	n := b.Node
	return b.Sent && strings.HasPrefix(b.Site, "body.") && freeText.MatchString(b.name) &&
		n.MadeUp && !n.Unique && n.Type == openapi3.TypeString && n.Rules.Pattern == "" && n.Rules.Format == ""
}

// Accepts reports whether a value may fill the blank: a short scalar that fits the schema, and holds
// no address, no ${NAME} and no trace of a credential.
func (b Blank) Accepts(raw json.RawMessage) bool {
	var value values.Value
	if b.Node.Rules == nil || len(raw) > mostValueBytes || json.Unmarshal(raw, &value) != nil {
		return false
	}
	switch typed := value.(type) {
	case float64, bool:
		return b.Node.Accepts(value)
	case string:
		text := strings.ReplaceAll(typed, UniqueMark, "abcdefghij")
		harmless := !strings.Contains(text, "${") && !strings.Contains(text, redact.Mask) && !address.MatchString(text)
		return harmless && (!strings.HasPrefix(b.Site, "path.") || pathSegment.MatchString(text)) && b.Node.Accepts(text)
	}
	return false
}

// Fill puts a checked value in the blank, and has it sent.
func (b Blank) Fill(value json.RawMessage) {
	*b.Node = *fixed(value)
	for _, need := range b.needs {
		*need = values.Required
	}
}
