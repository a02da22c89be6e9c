package data

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

const (
	// suffixDigits is the width of the number that makes a text distinct.
	suffixDigits = 8
	// ownRange is where numbers start that the database does not hand out. A service that counts for itself,
	// or keeps a block of a sequence in memory, will not get there.
	ownRange = 100_000_000
)

var (
	dashedUUID = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	bareUUID   = regexp.MustCompile(`(?i)^[0-9a-f]{32}$`)
	// opaqueID is made by a generator, and may have to keep its length.
	opaqueID = regexp.MustCompile(`^\+?[0-9]{9,}$|^[0-9A-Za-z_-]{20,}$`)
	// textEnding stays after the suffix: an address's domain or a file's extension.
	textEnding = regexp.MustCompile(`@[^@/]+$|\.[a-z0-9]{2,4}$`)
	bareHost   = regexp.MustCompile(`://[^/]+$`)
)

func (s *side) distinct(t *table, c *column, own *Column, at place) string {
	switch {
	case own.Class == Timestamp || own.Class == Date:
		return s.time(t, c, own, at)
	case own.Class != Integer && own.Class != Decimal:
		if example, _ := s.example(t, own); isTime(own, example) {
			return s.time(t, c, own, at)
		}
		return s.cast(s.identifier(t, c, own, s.number(t, at, int64(t.first)), t.name+c.Name), own)
	case c.Serial || c.rule.kind == counting || c.room() < 2*ownRange:
		return s.cast(s.number(t, at, c.highest+1), own)
	}
	return s.cast(s.number(t, at, max(c.highest, ownRange)+1), own)
}

// identifier writes a different UUID, text or string of bytes for each number, in the form of those that
// the service wrote.
func (s *side) identifier(t *table, c *column, own *Column, number, saltName string) string {
	example, found := s.example(t, own)
	isBytes := own.Class == Binary || strings.HasPrefix(example.sql, "X'")
	isID := !found && c.rule.text == "" && idColumn.MatchString(c.stem)
	switch {
	case isBytes && (c.Length == 0 || c.Length >= 16):
		return fmt.Sprintf(s.dialect.unhex, s.uuid(number, saltName, ""))
	case c.Length > 0 && c.Length <= suffixDigits:
		// The service's own codes may be in the way, so each tactic starts elsewhere.
		lowest, start := 1<<(4*(c.Length-1)), s.salt(fmt.Sprint(saltName, t.tactic))
		short := fmt.Sprintf(s.dialect.hex, fmt.Sprintf("(%s + %d) %% %d + %d", number, start, 15*lowest, lowest))
		if c.rule.kind == lettered {
			return inLetters(short, c.rule.text)
		}
		return short
	case bareUUID.MatchString(example.text) && own.Class == Text, isID && c.Length == 32:
		return s.uuid(number, saltName, "")
	case own.Class == UUID, dashedUUID.MatchString(example.text), isID && (c.Length == 0 || c.Length >= 36):
		return s.uuid(number, saltName, "-")
	}
	suffix := fmt.Sprintf("(%s + 10000000)", number)
	if c.rule.kind == lettered {
		suffix = inLetters(concat("''", suffix), c.rule.text)
	}
	text := cmp.Or(c.rule.text, example.text, madeText(c.stem))
	if isBytes {
		text = "b"
	}
	if bareHost.MatchString(text) {
		text += "/"
	}
	if opaqueID.MatchString(text) && c.rule.text == "" {
		text = text[:len(text)-suffixDigits]
	}
	ending := textEnding.FindString(text)
	if c.Length > 0 && len(ending) >= c.Length-suffixDigits {
		ending = ""
	}
	start := strings.TrimSuffix(text, ending)
	if c.Length > 0 {
		start = clip(start, c.Length-suffixDigits-len(ending))
	}
	return concat(literal(start), suffix, literal(ending))
}

// uuid starts with scrambled digits, so that its order is as arbitrary as a random one's.
func (s *side) uuid(number, saltName, dash string) string {
	salt := s.salt(saltName)
	start := fmt.Sprintf(s.dialect.hex, fmt.Sprintf("%s %% 4026531840 + 268435456", scramble(number, salt)))
	middle := strings.ReplaceAll(fmt.Sprintf("-%04x-4%03x-8%03x-", salt>>16, salt>>4&0xfff, salt&0xfff), "-", dash)
	return concat(start, literal(middle), fmt.Sprintf("(%s + 100000000000)", number))
}

// inLetters replaces each digit with a letter, in the case of like.
func inLetters(text, like string) string {
	for digit := range 10 {
		text = fmt.Sprintf("replace(%s, '%d', '%c')", text, digit, 'g'+digit)
	}
	if like != strings.ToLower(like) {
		return "upper(" + text + ")"
	}
	return text
}

var madeTexts = []struct {
	column *regexp.Regexp
	text   string
}{
	{anyWord(`email`), "user@example.com"},
	{anyWord(`url|uri|link|website`), "https://example.invalid/page"}, // a service that fetches it reaches nobody
	{lastWord(`mime_type|content_type`), "text/plain"},
	{lastWord(`colou?r`), "#336699"},
	{lastWord(`timezone`), "UTC"},
	{lastWord(`currency`), "USD"},
	{lastWord(`language|lang|locale`), "en"},
	{lastWord(`ip|ip_address`), "192.0.2.1"},
	{lastWord(`status|state`), "active"},
	{jsonColumn, "{}"},
}

// madeText suits a column by the stem of its name.
func madeText(name string) string {
	for _, made := range madeTexts {
		if made.column.MatchString(name) {
			return made.text
		}
	}
	return cmp.Or(name[strings.LastIndex(name, "_")+1:], "text")
}

// clip takes a length of 0 for no limit.
func clip(text string, length int) string {
	if runes := []rune(text); length > 0 && len(runes) > length {
		return string(runes[:length])
	}
	return text
}
