package replies

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

func succeeds(status int) bool { return status >= http.StatusOK && status < http.StatusBadRequest }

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
