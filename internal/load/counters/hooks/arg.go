package hooks

import (
	"database/sql"
	"encoding/json"
)

// Arg is a value that was bound to a statement. With none of Text, Number and Blob, it is NULL.
type Arg struct {
	// Name is empty for a parameter that is known by its position.
	Name   string      `json:"name"`
	Text   *string     `json:"text"`
	Number json.Number `json:"number"`
	Blob   []byte      `json:"blob"`
}

// Bindable is the value as database/sql takes it.
func (a Arg) Bindable() sql.NamedArg {
	if a.Text != nil {
		return sql.Named(a.Name, *a.Text)
	}
	if a.Blob != nil {
		return sql.Named(a.Name, a.Blob)
	}
	if whole, err := a.Number.Int64(); err == nil {
		return sql.Named(a.Name, whole)
	}
	if fraction, err := a.Number.Float64(); err == nil {
		return sql.Named(a.Name, fraction)
	}
	return sql.Named(a.Name, nil)
}
