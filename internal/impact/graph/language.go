package graph

import (
	"context"
	"path"
	"slices"
)

// Language is a front end.
type Language struct {
	Name       string
	extensions []string
	start      func(files int) Summaries
}

// Summaries holds parsed files in numbered slots, hiding the front end's own type.
type Summaries interface {
	// Parse fills a slot. Different slots may be filled at once.
	Parse(ctx context.Context, slot int, path string, src []byte) error
	Link(b *Builder, slots []int)
}

// NewLanguage joins the two halves of a front end. Extensions have their dot. For a file with a
// syntax error, parse returns the error together with whatever it could make out, or nil.
func NewLanguage[F any](name string, extensions []string,
	parse func(ctx context.Context, path string, src []byte) (*F, error), link func(b *Builder, files []*F),
) *Language {
	return &Language{Name: name, extensions: extensions, start: func(files int) Summaries {
		return &summaries[F]{parse: parse, link: link, slots: make([]*F, files)}
	}}
}

// Owns reports whether the file is written in the language.
func (l *Language) Owns(file string) bool { return slices.Contains(l.extensions, path.Ext(file)) }

// Start makes room for that many files.
func (l *Language) Start(files int) Summaries { return l.start(files) }

type summaries[F any] struct {
	parse func(context.Context, string, []byte) (*F, error)
	link  func(*Builder, []*F)
	slots []*F
}

func (s *summaries[F]) Parse(ctx context.Context, slot int, path string, src []byte) (err error) {
	s.slots[slot], err = s.parse(ctx, path, src)
	return err
}

func (s *summaries[F]) Link(b *Builder, slots []int) {
	files := make([]*F, 0, len(slots))
	for _, slot := range slots {
		if file := s.slots[slot]; file != nil {
			files = append(files, file)
		}
	}
	s.link(b, files)
}
