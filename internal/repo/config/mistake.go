package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Mistake is one thing wrong in a config. Its text never holds a value that could be a secret.
type Mistake struct {
	File string
	// Line is zero for a mistake of the whole file.
	Line int
	// Key is dotted, as in load.vus, and empty when no key is to blame.
	Key     string
	Message string
}

func (m *Mistake) Error() string {
	parts := []string{m.File}
	if m.Line > 0 {
		parts[0] = fmt.Sprintf("%s:%d", m.File, m.Line)
	}
	if m.Key != "" {
		parts = append(parts, m.Key)
	}
	return strings.Join(append(parts, m.Message), ": ")
}

const maxMistakesShown = 10

// joinMistakes gives one line per mistake, from the top of the file.
func joinMistakes(mistakes []*Mistake) error {
	slices.SortStableFunc(mistakes, func(a, b *Mistake) int { return cmp.Compare(a.Line, b.Line) })
	var shown []error
	for _, m := range mistakes[:min(len(mistakes), maxMistakesShown)] {
		shown = append(shown, m)
	}
	if hidden := len(mistakes) - len(shown); hidden > 0 {
		shown = append(shown, fmt.Errorf("and %d more", hidden))
	}
	return errors.Join(shown...)
}
