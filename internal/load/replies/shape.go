package replies

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/format"
)

// Shape is what a few requests to one operation got. A fix is held to it, which is stricter than the
// comparison of base and head: a pull request may change a field, and a fix may not.
type Shape struct {
	Statuses []int
	// Fields are those of the successful replies, each a path and a type: `$.items[].id number`.
	Fields []string
	// Items is how many array elements such a reply holds on average.
	Items float64
}

// ShapeOf sends an operation to one side a few times. Sides that hold the same data give the same
// shapes, when players with the same seed ask for the same operations in the same order.
func ShapeOf(ctx context.Context, player *rounds.Player, op rounds.Operation, side rounds.Side) (Shape, error) {
	const requests = 6
	pair, err := player.Play(ctx, op, rounds.Order{Sides: []rounds.Side{side}, Users: 1, Requests: requests, Bodies: rounds.AllBodies})
	if err != nil {
		return Shape{}, err
	}
	var s Shape
	kept := pair.On(side).Kept
	for _, reply := range kept {
		if !slices.Contains(s.Statuses, reply.Status) {
			s.Statuses = append(s.Statuses, reply.Status)
		}
	}
	kept = successes(kept)
	for _, reply := range kept {
		if root, ok := parseJSON(strings.TrimSpace(reply.Body), reply.Dropped > 0); ok {
			s.add(root, "$", float64(reply.Size())/float64(len(reply.Body)*len(kept)))
		} else {
			s.addField("$ " + string(digestOf(reply).kind))
		}
	}
	return s, nil
}

// add counts each array element as weight.
func (s *Shape) add(n node, path string, weight float64) {
	if n.text == cutValue {
		return
	}
	s.addField(path + " " + n.kind)
	for _, child := range n.children {
		if n.kind == "array" {
			s.Items += weight
			s.add(child, path+"[]", weight)
		} else {
			s.add(child, path+"."+fieldName(child.key), weight)
		}
	}
}

func (s *Shape) addField(field string) {
	const most = 500
	if len(s.Fields) < most && !slices.Contains(s.Fields, field) {
		s.Fields = append(s.Fields, field)
	}
}

func succeeds(status int) bool { return rounds.Reply{Status: status}.Succeeded() }

func (s Shape) succeeded() bool { return slices.ContainsFunc(s.Statuses, succeeds) }

// Difference says how the patched head's replies differ from head's, as a clause, or is empty.
// Base stands in where head only fails. Failing less is no difference.
func Difference(base, head, patched Shape) string {
	model := head
	if !head.succeeded() {
		model = base
	}
	for _, status := range patched.Statuses {
		known := slices.Contains(model.Statuses, status) || !succeeds(status) && slices.Contains(slices.Concat(head.Statuses, base.Statuses), status)
		if !known && (model.succeeded() || !succeeds(status)) {
			return answers(status)
		}
	}
	if !model.succeeded() {
		return ""
	}
	if !patched.succeeded() {
		return "no longer succeeds"
	}
	if field := changedField(model.Fields, patched.Fields); field != "" {
		return field
	}
	// A list that head made longer may go back to base's length, as when a limit is restored.
	least := model.Items
	if base.Items > 0 {
		least = min(least, base.Items)
	}
	if patched.Items < least*0.9 {
		return fmt.Sprintf("returns %.0f items where it returned %.0f", patched.Items, model.Items)
	}
	return ""
}

func answers(status int) string {
	if status == 0 {
		return "gives no answer"
	}
	return fmt.Sprintf("answers %d, which it did not before", status)
}

func changedField(before, after []string) string {
	for _, field := range before {
		path, kind, _ := strings.Cut(field, " ")
		stays := slices.Contains(after, field) || kind == "null" && hasPath(after, path)
		if !stays {
			return fmt.Sprintf("no longer returns %s as %s", format.Quote(path), kind)
		}
	}
	for _, field := range after {
		path, _, _ := strings.Cut(field, " ")
		// Nothing is known of what lies under an array that was empty.
		if dot := strings.LastIndex(path, "."); dot > 0 && !strings.HasSuffix(path, "]") && !hasPath(before, path) && slices.Contains(before, path[:dot]+" object") {
			return "returns the new field " + format.Quote(path)
		}
	}
	return ""
}

func hasPath(fields []string, path string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, path+" ") })
}
