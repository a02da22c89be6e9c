package config

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// verbatim is a scalar as it was written, so 1.10, 007 and yes stay just that.
func (v value) verbatim() string {
	switch {
	case v.onlyAnchor:
		v.failf("put quotes around text that starts with &")
	case v.node == nil:
	case v.node.Kind != yaml.ScalarNode:
		v.failf("expected a single value, but found %s; put quotes around text that holds `: ` or starts with [ or {", describe(v.node))
	case v.node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(v.node.ShortTag(), "!!"):
		v.failf("put quotes around text that starts with !")
	case v.node.Style == 0 && curlyQuoted.MatchString(v.node.Value):
		v.failf("the value %s", straightQuotes)
	default:
		return v.node.Value
	}
	return ""
}

func (v value) text() string { return strings.TrimSpace(v.verbatim()) }

func (v value) texts() []string {
	var texts []string
	for _, item := range v.items() {
		if text := item.text(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// expected refuses a value. It quotes only a short one, as a long one may have swallowed the next line.
func (v value) expected(what string) {
	if text := v.text(); len(text) <= 24 && !strings.ContainsAny(text, ":=@") {
		v.failf("%q is not valid; expected %s", text, what)
		return
	}
	v.failf("expected %s", what)
}

func (v value) command() string {
	if v.node != nil && v.node.Kind == yaml.SequenceNode {
		v.failf("expected one shell command, but found a list; join commands with &&, or write them on lines of their own after |")
		return ""
	}
	return v.text()
}

func (v value) flag(fallback bool) bool {
	switch strings.ToLower(v.text()) {
	case "":
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	default:
		v.expected("true or false")
	}
	return fallback
}

// choice reads one of the valid words, in any case, or gives "".
func (v value) choice(valid ...string) string {
	text := v.text()
	if i := slices.IndexFunc(valid, func(word string) bool { return strings.EqualFold(word, text) }); i >= 0 {
		return valid[i]
	}
	if text == "" {
		return ""
	}
	what := "one of " + strings.Join(valid, ", ")
	if match, ok := nearest(text, valid); ok {
		what += fmt.Sprintf("; did you mean %q?", match)
	}
	v.expected(what)
	return ""
}

var decimal = regexp.MustCompile(`^\+?(\d{1,9}(\.\d*)?|\.\d+)$`)

// parseDecimal takes plain, unsigned numbers only: no NaN, hexadecimal or decimal comma.
func parseDecimal(text string) (float64, bool) {
	text = strings.TrimSpace(text)
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && decimal.MatchString(text)
}

func (v value) count(fallback, most int) int {
	text := v.text()
	if text == "" {
		return fallback
	}
	n, ok := parseDecimal(text)
	if !ok || n < 1 || n > float64(most) || n != float64(int(n)) {
		v.expected(fmt.Sprintf("a whole number from 1 to %d", most))
		return fallback
	}
	return int(n)
}

// positive reads a number above zero, which may end in unit. It gives zero when there is none.
func (v value) positive(unit, what string) float64 {
	text := v.text()
	n, ok := parseDecimal(strings.TrimSuffix(text, unit))
	if text != "" && (!ok || n == 0) {
		v.expected(what)
		return 0
	}
	return n
}

// percent reads "5%" as 0.05.
func (v value) percent(fallback float64) float64 {
	text := v.text()
	number, hasSign := strings.CutSuffix(text, "%")
	n, ok := parseDecimal(number)
	switch {
	case text == "":
	case !ok:
		v.expected("a percentage, such as 5% or 2.5%")
	case hasSign || n == 0:
		return n / 100
	case n < 1:
		v.failf("%s could mean %.6g%% or %.6g%%; write the one you mean, with the %% sign", text, n*100, n)
	default:
		v.failf("%s has no unit; write %s%% if you mean a percentage", text, text)
	}
	return fallback
}

var (
	unitWord = regexp.MustCompile(`[a-z]+`)
	units    = map[string]string{
		"millisecond": "ms", "msec": "ms", "microsecond": "us", "second": "s", "sec": "s",
		"minute": "m", "min": "m", "hour": "h", "hr": "h",
	}
)

// durationOrZero reads Go's notation, and also "90 s" or "2 minutes".
func (v value) durationOrZero(fallback time.Duration) time.Duration {
	text := v.text()
	if text == "" {
		return fallback
	}
	compact := unitWord.ReplaceAllStringFunc(strings.ToLower(text), func(word string) string {
		if unit, ok := units[strings.TrimSuffix(word, "s")]; ok {
			return unit
		}
		return word
	})
	d, err := time.ParseDuration(strings.Join(strings.Fields(compact), ""))
	if _, bare := parseDecimal(text); bare && err != nil {
		v.failf("%s has no unit; write %[1]sms, %[1]ss or %[1]sm", text)
		return fallback
	}
	if err != nil || d < 0 {
		v.expected("a time, such as 0.5ms, 30s or 2m")
		return fallback
	}
	return d
}

func (v value) duration(fallback time.Duration) time.Duration {
	const unset = -1
	d := v.durationOrZero(unset)
	if d == 0 {
		v.expected("a time above zero, such as 30s")
	}
	if d <= 0 {
		return fallback
	}
	return d
}

// route reads a path on the service.
func (v value) route() string {
	text := v.text()
	if text != "" && (!strings.HasPrefix(text, "/") || strings.ContainsAny(text, " \t\n")) {
		v.expected("a path that starts with a slash, such as /healthz, without the method or the host")
		return ""
	}
	return text
}

// file reads a path that is relative to dir and stays inside the repository.
func (v value) file(dir string) string {
	text := strings.ReplaceAll(v.text(), `\`, "/")
	whole := path.Join(dir, text)
	if path.IsAbs(text) || strings.Contains(text, ":/") || whole == ".." || strings.HasPrefix(whole, "../") {
		v.expected("a relative path that stays inside the repository")
		return ""
	}
	if text = path.Clean(text); text == "." {
		return ""
	}
	return text
}
