package values

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
)

const (
	longestText = 1 << 16
	// suffixLength letters give every request of a run its own value.
	suffixLength = 10
	hexDigits    = "0123456789abcdef"
	site         = Nowhere + "/"
	day          = 24 * 60 * 60
)

// samples are values by format. Hosts and addresses are those reserved for documentation.
var samples = map[string][]string{
	"date":          {"2024-01-15", "2035-01-15", "1990-01-15"},
	"date-time":     {"2024-01-15T10:00:00Z", "2035-01-15T10:00:00Z"},
	"end-date":      {"2024-01-16", "2035-01-16"},
	"end-date-time": {"2024-01-16T10:00:00Z", "2035-01-16T10:00:00Z"},
	"time":          {"10:00:00Z", "10:00:00"},
	"duration":      {"PT1H"},
	"email":         {"user@example.com", "a@b.test"},
	"hostname":      {reservedHost},
	"ipv4":          {"192.0.2.1"},
	"ipv6":          {"2001:db8::1"},
	"uri":           {site + "page"},
	"uri-reference": {"/page"},
	"json-pointer":  {"/name"},
	"regex":         {"^a+$"},
	"uuid":          {"3f2b8c1e-5d47-4a9b-8c6e-1f0a2b3c4d5e"},
	"byte":          {"bG9hZGdhdGU=", "bG9h"},
	"password":      {"Lg7!xKq2#Vw9", "Lg7!xKq2", "Lg7xKq2mVw9z"},
	"decimal":       {"1.00"},
	"integer":       {"1"},
	"phone":         {"+12025550123", "2025550123"},
	"currency":      {"USD"},
	"country":       {"US"},
	"language":      {"en"},
	"timezone":      {"UTC"},
	"postcode":      {"12345"},
	"color":         {"#336699"},
}

var formatAliases = map[string]string{
	"url": "uri", "iri": "uri", "uri-template": "uri", "iri-reference": "uri-reference", "idn-email": "email",
	"idn-hostname": "hostname", "uuid4": "uuid", "guid": "uuid", "datetime": "date-time", "base64": "byte",
	"int32": "integer", "int64": "integer", "double": "decimal", "float": "decimal", "number": "decimal",
}

// formatByName guesses a format that the spec leaves out from the last words of a name.
var formatByName = []struct {
	ending *regexp.Regexp
	format string
}{
	{ending(`e_?mail(_address)?`), "email"},
	{ending(`password(_?\d|_confirm\w*|_repeat)?|passphrase`), "password"},
	{ending(`url|uri|website|link`), "uri"},
	{ending(`uuid|guid`), "uuid"},
	{ending(`date|birthday|dob`), "date"},
	{ending(`at|timestamp`), "date-time"},
	{ending(`(tele)?phone(_number)?|mobile`), "phone"},
	{ending(`currency(_code)?`), "currency"},
	{ending(`country(_code)?`), "country"},
	{ending(`lang|language|locale`), "language"},
	{ending(`time_?zone`), "timezone"},
	{ending(`(zip|post|postal)_?code|zip`), "postcode"},
	{ending(`colou?r`), "color"},
	{ending(`price|amount`), "decimal"},
	{ending(`id`), "integer"},
}

func ending(words string) *regexp.Regexp { return regexp.MustCompile(`(^|_)(` + words + `)$`) }

var (
	endsPeriod = regexp.MustCompile(`(^|_)(ends?|to|until|out|before)(_|$)`)
	uuidShape  = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	notLetters = regexp.MustCompile(`[^a-z]`)
)

// textRules are what a string must satisfy.
type textRules struct {
	shortest, longest int
	pattern           *Pattern
	name, format      string
	// declared is set when format is the spec's and no guess.
	declared bool
}

func newTextRules(s *openapi3.Schema, name string) textRules {
	r := textRules{shortest: int(min(s.MinLength, longestText)), longest: longestText, name: name, format: s.Format}
	if s.MaxLength != nil {
		r.longest = int(min(*s.MaxLength, longestText))
	}
	if s.Pattern != "" {
		r.pattern, _ = Parse(s.Pattern)
	}
	if s.ContentEncoding == "base64" {
		r.format = "byte"
	}
	if alias, ok := formatAliases[r.format]; ok {
		r.format = alias
	}
	if _, r.declared = samples[r.format]; !r.declared {
		r.format = ""
		name = snake(name)
		for _, guess := range formatByName {
			if guess.ending.MatchString(name) {
				r.format = guess.format
				break
			}
		}
	}
	return r
}

func (r textRules) fits(value Value) bool {
	text, ok := value.(string)
	length := utf8.RuneCountInString(text)
	return ok && length >= r.shortest && length <= r.longest &&
		(r.pattern == nil || r.pattern.Match(text)) && (!r.declared || hasFormat(text, r.format))
}

func (r textRules) harmless(candidates []Value) []Value {
	all := slices.Clone(candidates)
	for i, candidate := range all {
		if text, ok := candidate.(string); ok {
			all[i] = harmless(text, r.name, r.format)
		}
	}
	return all
}

func hasFormat(text, format string) bool {
	var err error
	switch format {
	case "date":
		_, err = time.Parse(time.DateOnly, text)
	case "date-time":
		_, err = time.Parse(time.RFC3339, text)
	case "email":
		return strings.Contains(text, "@")
	case "uuid":
		return uuidShape.MatchString(text)
	}
	return err == nil
}

// texts gives candidates, and a series of distinct strings when there is one.
func (r textRules) texts(at Place) ([]Value, *Series) {
	word := notLetters.ReplaceAllString(Fold(at.Name), "")
	if len(word) < 3 {
		word = "sample"
	}
	known := samples[r.format]
	if later, ok := samples["end-"+r.format]; ok && endsPeriod.MatchString(snake(at.Name)) {
		known = later
	}
	var made []Value
	for _, text := range known {
		made = append(made, text)
	}
	// YAML reads a bare date as a time, which JSON then spells in full.
	for _, example := range at.Examples {
		if text, ok := coerce(example, openapi3.TypeString).(string); ok && r.format == "date" && strings.HasSuffix(text, "T00:00:00Z") {
			made = slices.Insert(made, 0, Value(strings.TrimSuffix(text, "T00:00:00Z")))
		}
	}
	if r.wantsMailbox() {
		for _, form := range r.mailboxes("user") {
			made = append(made, form.Nth(0))
		}
	}
	if !slices.ContainsFunc(made, r.fits) || !r.declared {
		long := word + strings.Repeat("x", max(0, r.shortest-len(word)))
		made = append(made, long[:min(len(long), r.longest)])
	}
	series := r.series(word, at.Examples)
	if series != nil && series.Form != nil {
		for i := range at.nth + 1 {
			made = append(made, series.Form.Nth(i))
		}
	} else if r.pattern != nil {
		made = append(made, r.pattern.Form(r.shortest, r.longest).Nth(0))
	}
	return made, series
}

func (r textRules) series(word string, examples []Value) *Series {
	example := ""
	if i := slices.IndexFunc(examples, r.fits); i >= 0 {
		example, _ = examples[i].(string)
	}
	if (r.format == "date" || r.format == "date-time") && r.fits(samples[r.format][0]) {
		from := float64(time.Date(2035, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
		return &Series{From: from, Step: day, Count: 2e6, Format: r.format}
	}
	forms := r.formatForms(example)
	if !r.declared || r.format == "password" {
		if example != "" && !strings.ContainsFunc(example, func(c rune) bool { return c < '0' || c > '9' }) {
			forms = append(forms, r.around("1", Digits, ""))
		}
		forms = append(forms, r.around(cmp.Or(example, word), Lower, ""))
	}
	if r.pattern != nil {
		forms = append(forms, r.pattern.Form(r.shortest, r.longest))
	}
	for _, form := range forms {
		const scattered = 0x5DEECE66D1234
		form, safe := harmlessForm(form, r.name, r.format)
		if safe && form.Nth(0) != form.Nth(1) && r.fits(form.Nth(0)) && r.fits(form.Nth(scattered)) && r.fits(form.Nth(scattered/7)) {
			return &Series{Form: form}
		}
	}
	return nil
}

func (r textRules) formatForms(example string) []Form {
	switch {
	case r.format == "uuid" || uuidShape.MatchString(example):
		hex := func(count int) Part { return Part{Alphabet: hexDigits, Count: count} }
		return []Form{{{Text: "3f2b8c1e-5d47-4a9b-8"}, hex(3), {Text: "-"}, hex(12)}}
	case r.format == "email" || strings.Contains(example, "@") || r.wantsMailbox():
		local, domain, ok := strings.Cut(example, "@")
		if !ok {
			return r.mailboxes("user")
		}
		return append([]Form{r.around(local, Lower, "@"+domain)}, r.mailboxes(local)...)
	case r.format == "uri":
		return []Form{append(Form{{Text: site}}, r.shorter(len(site)).around("", Lower, "")...)}
	case r.format == "hostname" || example == reservedHost:
		return []Form{r.around("", Lower, ".example.com")}
	case r.format == "phone":
		// The exchange 555 reaches no subscriber, in any of these area codes.
		return []Form{{{Text: "+120"}, {Alphabet: "12356789", Count: 1}, {Text: "555"}, {Alphabet: Digits, Count: 4}}}
	case r.format == "integer":
		return []Form{{{Text: "1"}, {Alphabet: Digits, Count: 8}}}
	case r.format == "password":
		return []Form{r.around("Lg7!", Lower, "")}
	}
	return nil
}

// wantsMailbox is true of a pattern for a mail address, whose own values could be at anybody's domain.
func (r textRules) wantsMailbox() bool {
	return r.pattern != nil && strings.Contains(r.pattern.Form(r.shortest, r.longest).Nth(0), "@")
}

func (r textRules) mailboxes(local string) []Form {
	var forms []Form
	for _, domain := range []string{"@example.com", "@example.org", "@example.net", "@b.test"} {
		forms = append(forms, r.around(local, Lower, domain))
	}
	return forms
}

func (r textRules) shorter(by int) textRules {
	r.shortest, r.longest = r.shortest-by, r.longest-by
	return r
}

// around puts varying characters between two texts, cutting the first where length is short.
func (r textRules) around(prefix, alphabet, suffix string) Form {
	room := max(0, r.longest-utf8.RuneCountInString(suffix))
	count := min(suffixLength, room)
	start := []rune(prefix)
	start = start[:min(len(start), room-count)]
	count = max(count, r.shortest-len(start)-utf8.RuneCountInString(suffix))
	return Form{{Text: string(start)}, {Alphabet: alphabet, Count: count}, {Text: suffix}}
}

func isUpload(mediaType string) bool {
	return !strings.HasPrefix(mediaType, "text/") && !strings.Contains(mediaType, "json")
}
