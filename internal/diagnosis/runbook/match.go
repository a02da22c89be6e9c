package runbook

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

const maxCited = 3

// classWords are what people call each class, in a title, a tag or a trigger.
var classWords = map[report.Class][]string{
	report.Crash:      {"crash", "crashes", "crashing", "crashloop", "panic", "panics"},
	report.Throttling: {"throttling", "throttled", "429", "rate limit", "rate limits", "rate limiting"},
	report.Timeouts:   {"timeouts", "timeout", "time out", "time outs", "504"},
	report.Errors:     {"errors", "error rate", "5xx"},
	report.Memory:     {"memory", "oom"},
	report.Growth:     {"growth"},
	report.Latency:    {"latency", "slow", "slowdown", "slowness"},
	report.Scaling:    {"scaling", "n+1", "slow query", "slow queries", "missing index", "full scan"},
	memory.Unjudged:   {"inconclusive"},
}

// Cite returns the runbooks that match the report's regressions, the closest first. When none of the
// repository's does, it returns the built-in one for the worst regression's class.
func Cite(books []Runbook, rep report.Report, now time.Time) []report.Runbook {
	regressions := memory.Signatures(rep, nil)
	if len(regressions) == 0 {
		return nil
	}
	var hits []hit
	for _, book := range books {
		best := hit{}
		for i, s := range regressions {
			said := s.Error
			if i == 0 {
				said += "\n" + rep.Cause
			}
			if h := book.match(s, said); h.score > best.score {
				best = h
			}
		}
		if best.score > 0 {
			hits = append(hits, best)
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return b.score - a.score })

	var cited []report.Runbook
	for _, h := range hits[:min(len(hits), maxCited)] {
		cited = append(cited, report.Runbook{
			Title: h.book.title(), File: h.book.file, Summary: h.book.summary(),
			Match: "matches " + strings.Join(h.reasons, " and ") + h.book.caveat(now),
		})
	}
	if fallback, ok := builtIn(regressions[0].Class); ok && len(cited) == 0 {
		return []report.Runbook{fallback}
	}
	return cited
}

type hit struct {
	book    Runbook
	score   int
	reasons []string
}

// match goes by the front matter where that says what the runbook is for, and otherwise by its title
// and text. The error's own words count wherever they stand. said is all that the service said.
func (b Runbook) match(s memory.Signature, said string) hit {
	errors, endpoints := b.declared("error", "errors"), b.declared("endpoint", "endpoints")
	classes := b.declared("class", "classes")
	labels := slices.Concat(classes, b.Values("tags"), b.Values("triggers"), b.Values("triggers", "metrics"))
	patterns := slices.Concat(endpoints, b.Values("tags"))
	if len(errors)+len(endpoints)+len(classes) == 0 {
		labels = append(labels, b.title(), path.Base(b.file), labelledClass.FindString(b.Body))
		patterns = append(patterns, mentionedEndpoints(b.Value("title")+"\n"+b.Value("description")+"\n"+b.Body)...)
	}

	h, complete := hit{book: b}, true
	weigh := func(matches, declared bool, score int, reason string) {
		if matches {
			h.score, h.reasons = h.score+score, append(h.reasons, reason)
		}
		complete = complete && (matches || !declared)
	}
	weigh(anyWithin(errors, said) || b.quotes(s.Error), len(errors) > 0, 4, "the error")
	name := firstMatch(patterns, s.Endpoints)
	weigh(name != "", len(endpoints) > 0, 2, format.Quote(name))
	names := append(slices.Clone(classWords[s.Class]), s.Kind)
	weigh(slices.ContainsFunc(labels, func(label string) bool { return anyWithin(names, label) }), len(classes) > 0, 1, "the class "+string(s.Class))
	if !complete && strings.EqualFold(cmp.Or(b.Value("match"), b.Value("triggers", "match")), "all") {
		return hit{}
	}
	return h
}

func (b Runbook) declared(keys ...string) (values []string) {
	for _, key := range keys {
		values = slices.Concat(values, b.Values(key), b.Values("triggers", key), b.Values("match", key))
	}
	return values
}

var (
	labelledClass = regexp.MustCompile(`(?im)^[\s*_-]*class(es)?[*_]*:.*$`)
	quotation     = regexp.MustCompile("`[^`\n]+`|\"[^\"\n]+\"")
	// mention is a path, with or without its method, that is no part of a URL or a file's name.
	mention = regexp.MustCompile("(?:^|[\\s`\"'(*|])((?:(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) +)?/[\\w{:<][\\w{}:<>./~-]*)")
)

// quotes reports whether the runbook holds a telling part of the error, or quotes a phrase of it.
func (b Runbook) quotes(message string) bool {
	phrases := append(quotation.FindAllString(b.Body, -1), b.Values("tags")...)
	phrases = slices.DeleteFunc(phrases, func(phrase string) bool { return !isTelling(phrase) || strings.Contains(phrase, "/") })
	clauses := strings.FieldsFunc(message, endsClause)
	clauses = slices.DeleteFunc(clauses, func(clause string) bool { return len(strings.Fields(memory.Gist(clause))) < 3 })
	if gist := memory.Gist(message); isTelling(gist) {
		clauses = append(clauses, gist)
	}
	clauses = append(clauses, phrasesOf(message)...)
	return anyWithin(clauses, b.title()+"\n"+b.Value("description")+"\n"+b.Body) || anyWithin(phrases, message)
}

var linkingWords = strings.Fields("for with not no could cannot can on at from by and or while when be been are this that it")

// phrasesOf returns each three words in a row that start and end with a telling one, so that
// "database is locked" is found in "database is locked for order 12".
func phrasesOf(message string) (phrases []string) {
	tells := func(word string) bool { return memory.Gist(word) != "" && !slices.Contains(linkingWords, word) }
	for _, clause := range strings.FieldsFunc(message, endsClause) {
		all := strings.Fields(words(clause))
		for i := 0; i+3 <= len(all); i++ {
			if tells(all[i]) && tells(all[i+2]) {
				phrases = append(phrases, strings.Join(all[i:i+3], " "))
			}
		}
	}
	return phrases
}

func endsClause(r rune) bool { return strings.ContainsRune(":;,()[]{}\"", r) }

// isTelling keeps out a single word, which too many errors hold.
func isTelling(phrase string) bool {
	return len(strings.Fields(words(phrase))) > 1 && memory.Gist(phrase) != ""
}

func mentionedEndpoints(text string) (patterns []string) {
	for _, found := range mention.FindAllStringSubmatch(text, -1) {
		patterns = append(patterns, strings.TrimRight(found[1], ".:"))
	}
	return patterns
}

func firstMatch(patterns, endpoints []string) string {
	for _, text := range patterns {
		pattern, err := endpoint.ParsePattern(text)
		if err != nil {
			continue
		}
		for _, name := range endpoints {
			if method, path, _ := strings.Cut(name, " "); pattern.Match(endpoint.Endpoint{Method: method, Path: path}) {
				return name
			}
		}
	}
	return ""
}

// anyWithin compares whole words, whatever their case and the punctuation between them.
func anyWithin(phrases []string, text string) bool {
	if len(phrases) == 0 {
		return false
	}
	text = words(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		phrase = words(phrase)
		return strings.TrimSpace(phrase) != "" && strings.Contains(text, phrase)
	})
}

func words(text string) string {
	apart := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), apart), " ") + " "
}

// caveat passes on what the front matter says against trusting the runbook.
func (b Runbook) caveat(now time.Time) string {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, b.Value("stale_after")); err == nil && !now.Before(at) {
			return ", but is marked as stale"
		}
	}
	if strings.EqualFold(b.Value("status"), "draft") {
		return ", but is a draft"
	}
	return ""
}
