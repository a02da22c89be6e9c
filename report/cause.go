package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var number = regexp.MustCompile(`\d[\d,.]*\d|\d`)

// replies shows what the sides answered for the endpoint that decided the verdict.
func (l *layout) replies() {
	replies := l.decidingReplies(l.report.Verdict)
	if replies == nil {
		return
	}
	l.verbatim("text", "base: "+keepStart(oneLine(replies.Base), l.room.bytes)+"\nhead: "+keepStart(oneLine(replies.Head), l.room.bytes))
}

func (g groups) decidingReplies(v Verdict) *Replies {
	if deciding := g.deciding(v); v != Pass && len(deciding) > 0 {
		return deciding[0].Replies
	}
	return nil
}

// cause writes the cause with its line, and the strongest evidence that adds to it.
func (l *layout) cause() {
	r := l.report
	if reason := r.longReason(); reason != "" {
		l.verbatim("text", keepStart(reason, l.room.bytes))
	}
	if oneLine(r.Cause) != "" {
		l.paragraph(slices.Concat(bold("Cause:"), plain(" "), l.linkDeleted(l.causeSentence())))
	}
	if d := r.Diagnosis; d != nil {
		l.items(l.support(*d))
	}
	if oneLine(r.Log) != "" && oneLine(r.Cause) == "" {
		l.paragraph(bold("The log ends with:"))
		l.verbatim("text", keepEnd(r.Log, l.room.bytes))
	}
}

// quotedLog folds away a log from which the cause has already quoted what matters.
func (l *layout) quotedLog() {
	if r := l.report; oneLine(r.Log) != "" && oneLine(r.Cause) != "" {
		l.fold("The end of the log", func() { l.verbatim("text", keepEnd(r.Log, l.room.bytes)) })
	}
}

// ownWords starts what follows a colon when it is not the service's: a quotation, or a profile's share.
var ownWords = regexp.MustCompile("^`|^\\d+% of the (slowdown|leak)")

// deletedMark follows the place of a line that only base has.
const deletedMark = "(deleted)"

// linkDeleted makes the first mark of a deleted line a link to that line on base. GitHub resolves
// the address against the pull request's.
func (l *layout) linkDeleted(text line) line {
	d := l.report.Diagnosis
	at := slices.IndexFunc(text, func(s span) bool { return s.style == plainStyle && strings.Contains(s.text, deletedMark) })
	if at < 0 || d == nil || len(d.Locations) == 0 || !d.Locations[0].Deleted || l.report.BaseCommit == "" {
		return text
	}
	before, rest, _ := strings.Cut(text[at].text, deletedMark)
	target := "](../" + d.Locations[0].BlobPath(l.report.BaseCommit) + ")"
	link := line{{plainStyle, before + "("}, {linkStyle, "["}, {plainStyle, "deleted"}, {linkStyle, target}, {plainStyle, ")" + rest}}
	return slices.Concat(text[:at], link, text[at+1:])
}

// causeSentence shows what follows the first colon outside a quotation as code, since those are the
// service's own words.
func (l *layout) causeSentence() line {
	// The label has said "Cause" already.
	cause, quoted := strings.TrimPrefix(l.report.Cause, "The cause is "), false
	for at := range len(cause) {
		quoted = quoted != (cause[at] == '`')
		if words, ok := strings.CutPrefix(cause[at:], ": "); ok && !quoted && !ownWords.MatchString(words) {
			return slices.Concat(l.prose(cause[:at]), plain(": "), l.name(words))
		}
	}
	return l.prose(cause)
}

// support adds to the cause the strongest finding with something new, and its line if nothing else names it.
func (l *layout) support(d Diagnosis) []line {
	var lines []line
	var also string
	if l.brevity < withoutSupport {
		also = l.report.corroboration(d)
	}
	if len(d.Locations) > 0 {
		place, mark := fmt.Sprintf("%s:%d", d.Locations[0].File, d.Locations[0].Line), ""
		if d.Locations[0].Deleted {
			mark = " " + deletedMark
		}
		switch {
		case strings.Contains(l.report.Cause, place):
			also = strings.NewReplacer(
				"the change at `"+place+"`"+mark, "that line", "the change at "+place+mark, "that line", "the line "+place+" ", "that line ", " at "+place+" ", " ",
			).Replace(also)
		case !strings.Contains(also, place):
			lines = append(lines, l.linkDeleted(slices.Concat(plain("The changed line is "), l.name(place), plain(mark))))
		}
	}
	if also != "" {
		lines = append(lines, slices.Concat(plain("Also, "), l.linkDeleted(l.prose(also))))
	}
	return lines
}

// corroboration is the strongest finding that has a figure which the cause does not state.
func (r Report) corroboration(d Diagnosis) string {
	stated := number.FindAllString(r.Cause, -1)
	isNew := func(figure string) bool { return !slices.Contains(stated, figure) }
	for _, id := range after(d.Evidence, 1) { // The first is what the cause says.
		for _, f := range r.Findings {
			if f.ID == id && slices.ContainsFunc(number.FindAllString(f.Text, -1), isNew) {
				return f.Text
			}
		}
	}
	return ""
}
