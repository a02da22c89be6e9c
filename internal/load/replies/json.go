package replies

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// deepest is how far into a reply's nesting is looked.
const deepest = 64

// cutValue stands for the value in which a long body was cut.
const cutValue = "\x00"

// node is a JSON value.
type node struct {
	// key is its name in the object that holds it.
	key string
	// kind is object, array, string, number, boolean or null.
	kind     string
	text     string
	children []node
}

// parseJSON reads an object, an array or null. Of a body that was cut, it reads what is there.
func parseJSON(body string, cut bool) (root node, ok bool) {
	if body != "null" && !strings.HasPrefix(body, "{") && !strings.HasPrefix(body, "[") || !cut && !json.Valid([]byte(body)) {
		return node{}, false
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	err := root.read(decoder, 0)
	return root, err == nil || len(root.children) > 0
}

func (n *node) read(decoder *json.Decoder, depth int) error {
	if depth == deepest {
		var rest json.RawMessage
		err := decoder.Decode(&rest)
		n.kind, n.text = "string", string(rest)
		return err
	}
	token, err := decoder.Token()
	switch value := token.(type) {
	case json.Delim:
		return n.readChildren(decoder, value == '{', depth)
	case string:
		n.kind, n.text = "string", strings.TrimSpace(value)
	case json.Number:
		n.kind, n.text = "number", string(value)
	case bool:
		n.kind, n.text = "boolean", fmt.Sprint(value)
	default:
		n.kind = "null"
	}
	if err != nil {
		n.kind, n.text = "string", cutValue
	}
	return err
}

func (n *node) readChildren(decoder *json.Decoder, isObject bool, depth int) error {
	if n.kind = "array"; isObject {
		n.kind = "object"
	}
	for decoder.More() {
		var child node
		if isObject {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			child.key, _ = key.(string)
		}
		err := child.read(decoder, depth+1)
		if n.children = append(n.children, child); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// weigh counts the scalars that are not null or blank, and their length.
func (n node) weigh() (values, text int) {
	if n.text != "" {
		return 1, len(n.text)
	}
	for _, child := range n.children {
		childValues, childText := child.weigh()
		values, text = values+childValues, text+childText
	}
	return values, text
}

// names matches a key in any case, with or without separators between its words.
func names(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^_?(` + strings.ReplaceAll(pattern, " ", `[_-]?`) + `)$`)
}

const outcomeWords = `ok|success|status|status code|code|message|msg|timestamp|(request|trace|correlation) id`

var (
	// envelopeKey names what surrounds a reply's content.
	envelopeKey = names(outcomeWords + `|(current|per|next|prev|last) page|pages?|page (size|info)|size|limit|offset|total\w*|count|` +
		`next|prev(ious)?|(next )?cursor|has (more|next)|links|meta|pagination|pageable|sort|first|last|empty|number( of elements)?|warnings`)
	errorKey = names(`err(ors?)?|(err|error) (message|msg)|exception`)
	// besideErrorKey names what an error may hold and still be no record.
	besideErrorKey = names(outcomeWords + `|error (code|description)|details?|reason|description|title|type|path|time|stack|trace|extensions|meta`)
	statusKey      = names(`ok|success|status|status code|code`)
	failedStatus   = regexp.MustCompile(`(?i)^(false|error|fail(ed|ure)?|[45]\d\d)$`)
	messageKey     = names(`message|msg|detail|reason`)
)

// noteErrors looks for signs of failure among a reply's own fields. It is an error only if it holds
// nothing else, since a record such as a job's may have an error among its fields.
func (d *digest) noteErrors(root node) {
	var hasError, hasFailed, hasMessage, hasMore bool
	for _, child := range root.children {
		switch values, _ := child.weigh(); {
		case child.key == "":
			return
		case errorKey.MatchString(child.key):
			d.mayComplain = true
			hasError = hasError || values > 0 && child.text != "false" && child.kind != "number"
		case values == 0:
		case besideErrorKey.MatchString(child.key):
			hasFailed = hasFailed || statusKey.MatchString(child.key) && failedStatus.MatchString(child.text)
			hasMessage = hasMessage || messageKey.MatchString(child.key)
		default:
			hasMore = true
		}
	}
	d.complains = hasError || hasFailed
	d.mayComplain = d.mayComplain || hasFailed
	if !hasMore && (hasError || hasFailed && hasMessage) {
		d.kind = kindError
	}
}

func (d *digest) addJSON(root node) {
	d.kind = kindJSON
	d.noteErrors(root)
	d.values, _ = root.weigh()
	if root.kind == "object" {
		root.children = slices.DeleteFunc(slices.Clone(root.children), func(child node) bool { return envelopeKey.MatchString(child.key) })
	}
	d.content, d.text = root.weigh()
	d.findLists(root, "$")
}

// findLists notes the lists that are in no other list.
func (d *digest) findLists(n node, path string) {
	const mostPaths = 64
	switch {
	case n.kind == "object":
		for _, child := range n.children {
			if child.text == "" {
				d.findLists(child, path+"."+fieldName(child.key))
			}
		}
	case len(n.children) == 0:
		if len(d.emptyLists) < mostPaths {
			d.emptyLists = append(d.emptyLists, path)
		}
	default:
		if values, _ := n.weigh(); 2*values > d.content {
			d.rows, d.list = len(n.children), path
		}
	}
}

// generatedKey matches an id or a date, which names a row and not a field.
var generatedKey = regexp.MustCompile(`\d{2}|^\d`)

var pathEscaper = strings.NewReplacer(" ", "_", ".", "_")

func fieldName(key string) string {
	const longest = 60
	if generatedKey.MatchString(key) {
		return "*"
	}
	return pathEscaper.Replace(strings.ToValidUTF8(key[:min(len(key), longest)], ""))
}
