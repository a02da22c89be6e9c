package logs

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// NewLine is a kind of log line that head prints and base hardly does.
type NewLine struct {
	// Message is one such line, without its time and level.
	Message string `json:"message"`
	// Base and Head count them in the whole run, and Here in the rounds of the endpoint that was asked about.
	Base int `json:"base"`
	Head int `json:"head"`
	Here int `json:"here"`
	// Estimated means that the counts come from a sample of the log.
	Estimated bool `json:"estimated,omitempty"`
	// Alarming is true when it reads as an error.
	Alarming bool      `json:"alarming,omitempty"`
	Frames   []Frame   `json:"frames,omitempty"`
	First    time.Time `json:"first,omitzero"`
}

var (
	alarming = regexp.MustCompile(`error|exception|panic|fatal|fail|timeout|timed out|deadline|refused|denied|locked|exhausted|exceeded|too many|out of memory|unavailable|cannot|can't|could not|unable`)
	// harmless is a setting or a counter that only has an alarming name.
	harmless = regexp.MustCompile(`\b(errors?|fail\w*)"?(: ?|=)(<nil>|nil|null|none|false|0|"")([\s,;}]|$)|(timeout|deadline)\w*=[\d.]+|\b(0|no|without) (errors?|failures?)\b`)
	// gravely is the level of a structured line, as a word or as the number that Node's loggers use.
	gravely = regexp.MustCompile(`"?(level|levelname|severity|lvl)"?(: ?|=)"?(err|fatal|crit|panic|[56]0\b)`)
	// grave is the level of a plain line, where that is no alarming word.
	grave = regexp.MustCompile(`\b(ERR|ERRO|FTL|CRIT|CRITICAL|SEVERE)\b`)
	// raised is a line that names an error and gives its message, rather than announcing one.
	raised = regexp.MustCompile(`(Error|Exception)(\s*\[\w+\])?: \S|^panic\b|panic serving|fatal error:`)
	// thrown is how an exception of any name is written beside its stack trace.
	thrown = regexp.MustCompile(`^[\w.$]+(: \S|$)`)
	fatal  = regexp.MustCompile(`(?i)^(panic:|fatal\b)|\bfatal(:| error)|out ?of ?memory`)
	// scenery is a stack frame, the lines around one, or an access log's line.
	scenery = regexp.MustCompile(`^(\s+\S|at \S|Traceback \(|goroutine \d+ \[|created by |The above exception|During handling|\(Background on|-{5}|[\w./*()\[\]-]+\(.*\)$)|` +
		`HTTP/\d(\.\d)?\\?"? +(- )?\d{3}\b|^(\S+ +){0,4}(GET|POST|PUT|PATCH|DELETE) +/\S* +(\S+ +)?\d{3}( +[\d.]+ ?\S*s\b.*)?$`)
	// echo is a framework's note that a request failed, which says no more than the status does.
	echo = regexp.MustCompile(`(Internal Server Error|Service Unavailable|Bad Gateway): /\S*$|^request errored: failed with status code \d+$`)
)

// Comparison is the kinds of line that are new on head.
type Comparison struct {
	candidates []candidate
	died       bool
}

type candidate struct {
	NewLine
	*template
	// weight is how much each of its lines counts towards being the one to quote.
	weight float64
}

// Compare finds head's new lines. With died, its last words count for more than its most frequent ones.
func Compare(base, head *Digest, died bool) Comparison {
	c := Comparison{died: died}
	kin := kinshipOf(base, head)
	onBase := kin.counts(base)
	for key, t := range kin.merged(head) {
		line := NewLine{Base: round(onBase[key]), Head: round(t.count), First: t.first}
		line.Estimated = head.sampled || base.sampled || head.forgetful && head.templates[key] == nil
		if shape := kin[t].shape; shape != 0 {
			line.Base = max(line.Base, round(onBase[shape]))
		}
		if line.Head > 3*line.Base && (died || t.count > t.early) {
			c.candidates = append(c.candidates, candidate{NewLine: line, template: t})
		}
	}
	c.shortlist()
	return c
}

// shortlist reads the most frequent and the latest candidates, since reading thousands would be slow.
func (c *Comparison) shortlist() {
	const most = 400
	slices.SortFunc(c.candidates, func(a, b candidate) int {
		if c.died {
			return cmp.Compare(b.last, a.last)
		}
		return cmp.Or(cmp.Compare(b.Head, a.Head), cmp.Compare(b.last, a.last))
	})
	var kept []candidate
	for _, candidate := range c.candidates {
		if len(kept) < most && candidate.read(c.died) {
			kept = append(kept, candidate)
		}
	}
	c.candidates = kept
}

// read weighs the candidate's words, and reports whether it has any.
func (c *candidate) read(died bool) bool {
	start := c.example[:min(len(c.example), shortExample)]
	if scenery.MatchString(start) {
		return false
	}
	c.Message, c.weight = message(c.example), 1
	c.Message = cutAtWord([]byte(c.Message), 2*shortExample)
	lower := strings.ToLower(start)
	structured := strings.HasPrefix(start, "{") || isLogfmt([]byte(start))
	alarms := func(text string) bool { return alarming.MatchString(harmless.ReplaceAllString(text, "")) }
	exception := c.frames != nil && thrown.MatchString(c.Message)
	c.Alarming = exception || alarms(strings.ToLower(c.Message)) || gravely.MatchString(lower) || !structured && (alarms(lower) || grave.MatchString(start))
	if c.Alarming = c.Alarming && statementIn(c.Message) == ""; c.Alarming {
		c.weight *= 1e6
	}
	if exception = exception || raised.MatchString(c.Message); exception {
		c.weight *= 3
	}
	deadly := died && fatal.MatchString(c.Message)
	if deadly {
		c.weight *= 10
	}
	// What head said as it started, and then lived with, did not kill it.
	startUp := c.count <= c.early && !deadly && c.frames == nil
	return c.Message != "" && !startUp && !echo.MatchString(c.Message)
}

// Best lists up to most lines, the one that best explains how head differs on the endpoint first.
// failures is how many of the endpoint's requests failed on head, or 0 where that is not the symptom.
func (c Comparison) Best(endpoint string, failures float64, most int) []NewLine {
	score := func(candidate candidate) float64 {
		if c.died {
			return candidate.weight
		}
		lines := candidate.byEndpoint[endpoint]
		// A line that comes far more often than requests fail also comes with those that succeed.
		if enough := 1.25 * failures; failures > 0 && lines > enough {
			lines = enough * enough * enough / (lines * lines)
		}
		// A service that buffers its output prints some of it in another endpoint's round.
		return candidate.weight * (lines + float64(candidate.Head-candidate.Base)/1000)
	}
	ranked := slices.SortedFunc(slices.Values(c.candidates), func(a, b candidate) int {
		if c.died {
			return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(b.last, a.last))
		}
		// Of one failure's lines, the first is nearest to its root.
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(a.last, b.last))
	})
	var lines []NewLine
	for _, candidate := range ranked[:min(len(ranked), most)] {
		line := candidate.NewLine
		line.Here, line.Frames = round(candidate.byEndpoint[endpoint]), candidate.allFrames()
		lines = append(lines, line)
	}
	return lines
}

func round(count float64) int { return int(math.Round(count)) }
