// Package values turns a schema into a template of valid values, which the k6 runtime fills in.
package values

import (
	"encoding/json"

	"github.com/getkin/kin-openapi/openapi3"
)

// Kind says how a node gets its value.
type Kind string

// The kinds of node.
const (
	// Scalar is one of Values, or a member of Series.
	Scalar Kind = "scalar"
	// Object is made of Fields.
	Object Kind = "object"
	// Array is made of Items.
	Array Kind = "array"
	// Choice is one of Items.
	Choice Kind = "choice"
	// File is an upload.
	File Kind = "file"
	// Fixed is the user's own value, in Values, which no repair changes.
	Fixed Kind = "fixed"
)

// Node is the template of one value.
type Node struct {
	Kind Kind `json:"kind"`
	// Type is a scalar's JSON type, or a file's media type.
	Type string `json:"type,omitempty"`
	// Values are the candidates, best first.
	Values []json.RawMessage `json:"values,omitempty"`
	Series *Series           `json:"series,omitempty"`
	// Unique takes the value from Series even before a service has refused a repeat.
	Unique bool `json:"unique,omitempty"`
	// Varied gives most requests a value that no cache has seen.
	Varied *Series `json:"varied,omitempty"`
	// Search marks what a client searches for, which varies even if new values find nothing.
	Search bool    `json:"search,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	Items  []*Node `json:"items,omitempty"`
	// Schema is the name of an object's schema among the spec's components.
	Schema    string     `json:"-"`
	Reference *Reference `json:"reference,omitempty"`
	// Rules is a scalar's schema, and MadeUp says that the spec offers no value for it. Like Schema,
	// they are lost when a plan is stored.
	Rules  *openapi3.Schema `json:"-"`
	MadeUp bool             `json:"-"`
}

// Accepts reports whether a scalar's schema allows the value.
func (n *Node) Accepts(value Value) bool {
	if text, ok := value.(string); ok && n.Type == openapi3.TypeString && !newTextRules(n.Rules, "").fits(text) {
		return false
	}
	return accepts(n.Rules, value)
}

// Need says when a field or a parameter is sent. A request sends those up to some need.
type Need int

// The needs, from always sent to sent as a last resort.
const (
	Required Need = iota
	Usual
	Optional
	ReadOnly
)

// Field is a property of an object.
type Field struct {
	Name string `json:"name"`
	Need Need   `json:"need"`
	Node *Node  `json:"node"`
}

// Series is a run of distinct valid values: the strings of Form, or Count numbers from From.
type Series struct {
	Form  Form    `json:"form,omitempty"`
	From  float64 `json:"from,omitempty"`
	Step  float64 `json:"step,omitempty"`
	Count float64 `json:"count,omitempty"`
	// Format is set when the numbers are seconds since 1970: "date", "date-time" for a fixed hour of the day, or "moment".
	Format string `json:"format,omitempty"`
}

// Reference marks a value that must name something the service holds.
type Reference struct {
	// Slot is the path up to a path parameter, which is how nested requests agree on their parents.
	Slot string `json:"slot,omitempty"`
	// Names are the folded names under which another resource would refer to this one.
	Names []string `json:"names,omitempty"`
	// Keys are the folded names under which the resource itself may hold the value, best first.
	Keys []string `json:"keys,omitempty"`
	// Word takes single words of the values that a Seen source gives.
	Word bool `json:"word,omitempty"`
	// Account is set where the value must not be the logged-in account's.
	Account bool     `json:"account,omitempty"`
	Sources []Source `json:"sources"`
}

// Way is how a source gets a value.
type Way string

// The ways to get a value.
const (
	// List takes turns among the rows that a request lists.
	List Way = "list"
	// Create makes one resource for each user and keeps it.
	Create Way = "create"
	// Fresh makes a resource for each request.
	Fresh Way = "fresh"
	// Seen takes turns among the values that a list shows on both sides.
	Seen Way = "seen"
	// Literal uses the node's own value.
	Literal Way = "literal"
)

// Source is one way to a real value.
type Source struct {
	Way Way `json:"way"`
	// Request is the endpoint that lists or creates. Empty with Create or Fresh: make a value up.
	Request string `json:"request,omitempty"`
	// Within is the folded name of the field of each listed row that holds the wanted rows.
	Within string `json:"within,omitempty"`
	// Link is the runtime expression of the spec's link, such as $response.body#/id.
	Link string `json:"link,omitempty"`
	// Lookup is the list in which to find a created row when the reply holds no id.
	Lookup string `json:"lookup,omitempty"`
	// Then is an endpoint to call with the value before it is used, as follow is before unfollow.
	Then string `json:"then,omitempty"`
}

// Field finds an object's field.
func (n *Node) Field(name string) *Field {
	for i := range n.Fields {
		if n.Fields[i].Name == name {
			return &n.Fields[i]
		}
	}
	return nil
}

// Alternatives are the nodes that a choice stands for, or else the node itself.
func (n *Node) Alternatives() []*Node {
	if n.Kind != Choice {
		return []*Node{n}
	}
	var all []*Node
	for _, item := range n.Items {
		all = append(all, item.Alternatives()...)
	}
	return all
}

// Sample is the node's first value, with the fields up to a need.
func (n *Node) Sample(upTo Need) Value {
	switch n.Kind {
	case Object:
		object := map[string]Value{}
		for _, field := range n.Fields {
			if field.Need <= upTo {
				object[field.Name] = field.Node.Sample(upTo)
			}
		}
		return object
	case Array:
		array := []Value{}
		for _, item := range n.Items {
			array = append(array, item.Sample(upTo))
		}
		return array
	case Choice:
		return n.Items[0].Sample(upTo)
	case File:
		return "file"
	default:
		var value Value
		_ = json.Unmarshal(n.Values[0], &value) // Values are marshalled here or by the config.
		return value
	}
}

// Value is a decoded JSON value, as kin-openapi holds examples.
type Value = any

// Constant is a node with a single value.
func Constant(value Value) *Node {
	node := &Node{Kind: Scalar}
	node.add(value)
	return node
}

func (n *Node) add(value Value) {
	raw, err := json.Marshal(value)
	if err != nil {
		raw = json.RawMessage("null") // YAML has NaN and infinities; JSON does not.
	}
	for _, known := range n.Values {
		if string(known) == string(raw) {
			return
		}
	}
	n.Values = append(n.Values, raw)
}
