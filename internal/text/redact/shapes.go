package redact

import (
	"regexp"
	"slices"
	"strings"
)

// shape describes a credential that nobody told us about, such as the token that a login returned.
type shape struct {
	// clues spare the pattern's cost: it runs only on text whose lower case holds one of them.
	clues []string
	// pattern's first group that takes part in a match is the secret.
	pattern *regexp.Regexp
	// likely, when set, tells a secret from prose such as "token: expired".
	likely func(secret string) bool
}

const secretName = `(?i)(?:pass(?:word|wd|phrase)|[_.-]p(?:ass|wd)|secret|token|(?:api|access|secret|private|account|auth|signing|encryption)[_-]?key|session_?id|signature)`

// email also matches a URL's user and host, outside its group, so that those are not taken for an address.
const email = `://[^\s/"'@]*@[\w.-]+(?::\d+)?(?:[/\s"']|$)|\\[nrt]|([\p{L}\p{N}_][\p{L}\p{N}_.%+-]*(?:@|%40|\\u0040)(?:[\p{L}\p{N}-]+\.)+\p{L}{2,})`

var (
	nameClues = []string{"pass", "pwd", "secret", "token", "key", "session", "signature"}
	shapes    = []shape{
		{clues: []string{"private key"}, pattern: regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z))`)},
		{clues: []string{"eyj"}, pattern: regexp.MustCompile(`(eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)?)`)},
		{clues: []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_"}, pattern: regexp.MustCompile(`(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{30,})`)},
		{clues: []string{"akia", "asia", "aiza", "xox", "sk-", "k_live_", "k_test_"}, pattern: regexp.MustCompile(`\b(A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|xox[a-z]-[\w-]{10,}|sk-[\w-]{24,}|[sr]k_(?:live|test)_\w{10,})`)},
		{clues: []string{"hf_", "sg.", "whsec_", "hooks.slack"}, pattern: regexp.MustCompile(`\b(hf_[A-Za-z0-9]{30,}|SG\.[\w-]{20,}\.[\w-]{20,}|whsec_\w{20,})|hooks\.slack\.com/services/([\w/]+)`)},
		{clues: []string{"@", "%40", `\u0040`}, pattern: regexp.MustCompile(email), likely: notFile},
		{clues: []string{"://"}, pattern: regexp.MustCompile(`://[^\s:/"']*:([^\s/"']+)@|://([\w-]{20,})@`), likely: notPlaceholder},
		{clues: []string{"bearer ", "basic "}, pattern: regexp.MustCompile(`(?i)\b(?:bearer|basic) +([\w.~+/-]{8,}=*)`), likely: notWord},
		{clues: []string{"authorization"}, pattern: regexp.MustCompile(`(?i)authorization\\?["']?[:=] *\[?\\?["']?(?:[a-z]+ )?([\w.~+/:-]{6,}=*)`), likely: notWord},
		{clues: []string{"cookie"}, pattern: regexp.MustCompile(`(?i)cookie\\?["']?[:=] *\[?\\?["']?([\w.-]+=[^\s"'\\;\]]+(?:; *[\w.-]+=[^\s"'\\;\]]+)*)`)},
		{clues: nameClues, pattern: regexp.MustCompile(secretName + `\\?["']? *(?:=>|:=|[:=]) *(?:\\"([^"\\\n]+)|"((?:[^"\\\n]|\\.)+)|'([^'\n]+))`), likely: notPlaceholder},
		{clues: nameClues, pattern: regexp.MustCompile(secretName + `=([^\s"'\\&,;)\]}=][^\s"'\\&,;)\]}]*)`), likely: notPlaceholder},
		{clues: nameClues, pattern: regexp.MustCompile(secretName + `(?:"?:| =) *([^\s"'\\,;()\[\]{}]{6,})`), likely: notWord},
	}
)

// placeholder matches what advice shows where a secret would go: ${NAME}, $NAME, <value> or dots.
var placeholder = regexp.MustCompile(`^(\w+ )?(\$\{|\$[A-Z_]+$|<.*>$|\[redacted|[.…*]+$)`)

func notPlaceholder(secret string) bool { return !placeholder.MatchString(secret) }

// word matches prose, a path, and a dotted name such as data.access_token.
var word = regexp.MustCompile("^(/.*|`?[A-Za-z][a-z]*([._/-]?[A-Z]?[a-z]{2,})*`?[.:!?]?|[A-Z_]+)$")

func notWord(secret string) bool { return notPlaceholder(secret) && !word.MatchString(secret) }

// fileAfterAt matches a name such as logo@2x.png or getty@tty1.service.
var fileAfterAt = regexp.MustCompile(`@[^.]+\.(png|jpe?g|webp|svg|js|service)$`)

func notFile(address string) bool { return !fileAfterAt.MatchString(address) }

func shapeSpans(text string) []span {
	var spans []span
	lower := strings.ToLower(text)
	for _, s := range shapes {
		if !slices.ContainsFunc(s.clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
			continue
		}
		for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			for group := range slices.Chunk(match[2:], 2) {
				if group[0] >= 0 && (s.likely == nil || s.likely(text[group[0]:group[1]])) {
					spans = append(spans, span{group[0], group[1]})
				}
			}
		}
	}
	return spans
}
