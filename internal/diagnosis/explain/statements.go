package explain

import (
	"regexp"
	"slices"
	"strings"
)

// statement is a sentence, with what it names taken out of its text.
type statement struct {
	// text has a placeholder for each endpoint, name and quotation.
	text                         string
	endpoints, cited, quotations []string
	// held is what each placeholder of the whole text stands for.
	held []piece
}

// piece is a part of a text that is checked whole, and not as prose. One of its fields is set, or
// none for a known name.
type piece struct{ endpoint, cited, quotation string }

const (
	// firstPlaceholder starts a private-use plane, whose characters no screened text holds.
	firstPlaceholder   = 0xF0000
	mostQuotationWords = 24
)

var (
	quotation       = regexp.MustCompile("`[^`\n]+`|\"[^\"\n]+\"|“[^”\n]+”")
	endpointPattern = regexp.MustCompile("\\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE|ANY) /[^\\s`]*")
	pathPattern     = regexp.MustCompile(`(?:^|[\s(])/[\w{]\S*`)
	citation        = regexp.MustCompile(`[\[(]F\d+(?:(?:[,;] ?| and )F\d+)*[\])]|\bF\d+\b`)
	citedID         = regexp.MustCompile(`F\d+`)
	// lateCitation is one that follows its sentence's full stop.
	lateCitation = regexp.MustCompile(`\.((?: ?\[F\d+(?:, ?F\d+)*\])+)(\s*$|\s+[A-Z` + "`" + `])`)
	sentenceEnd  = regexp.MustCompile(`[.!?]\s+|\n+`)
	abbreviation = strings.NewReplacer(" vs. ", " vs ", "e.g. ", "such as ", "i.e. ", "that is ")
)

// parse splits the text into statements, and objects to any endpoint, id or quotation that the evidence lacks.
func (s *screening) parse(text string) []statement {
	var held []piece
	hold := func(p piece) string {
		held = append(held, p)
		return string(rune(firstPlaceholder + len(held) - 1))
	}
	text = quotation.ReplaceAllStringFunc(text, func(quoted string) string {
		inner := []rune(quoted)
		return hold(s.readQuotation(string(inner[1 : len(inner)-1])))
	})
	for _, pattern := range []*regexp.Regexp{endpointPattern, pathPattern} {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			rest := strings.TrimLeft(match, " \n(")
			name := strings.TrimRight(rest, `.,;:)"'…`)
			p, known := s.readName(name)
			if !known && (pattern == endpointPattern || !s.mentions(name)) {
				s.object(WrongName, name)
			}
			return match[:len(match)-len(rest)] + hold(p) + rest[len(name):]
		})
	}
	text = citation.ReplaceAllStringFunc(lateCitation.ReplaceAllString(text, "$1.$2"), func(match string) (placeholders string) {
		for _, id := range citedID.FindAllString(match, -1) {
			if !slices.ContainsFunc(s.facts, func(f *fact) bool { return f.id == id }) {
				s.object(WrongName, id)
			}
			placeholders += hold(piece{cited: id})
		}
		return placeholders
	})

	var statements []statement
	for _, text := range sentenceEnd.Split(abbreviation.Replace(text), -1) {
		if text = strings.Trim(text, " ."); text != "" {
			statements = append(statements, newStatement(text, held))
		}
	}
	return statements
}

func newStatement(text string, held []piece) statement {
	st := statement{text: text, held: held}
	for _, r := range text {
		if r < firstPlaceholder {
			continue
		}
		switch p := held[r-firstPlaceholder]; {
		case p.endpoint != "":
			st.endpoints = append(st.endpoints, p.endpoint)
		case p.cited != "":
			st.cited = append(st.cited, p.cited)
		case p.quotation != "":
			st.quotations = append(st.quotations, p.quotation)
		}
	}
	return st
}

// readName recognises an endpoint, by its path alone too, or a file or a service.
func (s *screening) readName(name string) (piece, bool) {
	if s.endpoints[name] {
		return piece{endpoint: name}, true
	}
	for _, e := range s.report.Endpoints {
		if e.Path == name {
			return piece{endpoint: unquoted(nameOf(e))}, true
		}
	}
	return piece{}, s.names[name]
}

func (s *screening) readQuotation(text string) piece {
	trimmed := strings.TrimRight(strings.TrimSpace(text), ".,")
	for _, name := range []string{text, trimmed} {
		if p, known := s.readName(name); known {
			return p
		}
	}
	isEndpoint := endpointPattern.FindString(trimmed) == trimmed
	if isEndpoint || !s.mentions(trimmed) || len(wordsOf(text)) > mostQuotationWords {
		s.object(WrongName, text)
	}
	return piece{quotation: text}
}

// mentions reports whether the words stand whole in one of the facts.
func (s *screening) mentions(words string) bool {
	whole, err := regexp.Compile(`(?i)(^|[^\p{L}\p{N}_])` + regexp.QuoteMeta(words) + `($|[^\p{L}\p{N}_])`)
	return err == nil && slices.ContainsFunc(s.facts, func(f *fact) bool { return whole.MatchString(f.text) })
}
