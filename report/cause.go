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
		l.paragraph(slices.Concat(bold("Cause:"), plain(" "), l.causeSentence()))
	}
	if d := r.Diagnosis; d != nil {
		l.items(slices.Concat(l.place(*d), l.corroboration(*d)))
	}
	if oneLine(r.Log) != "" {
		l.paragraph(bold("The log ends with:"))
		l.verbatim("text", keepEnd(r.Log, l.room.bytes))
	}
}

// causeSentence shows what follows the first colon outside a quotation as code, since those are the
// service's own words.
func (l *layout) causeSentence() line {
	cause, quoted := l.report.Cause, false
	for at := range len(cause) {
		quoted = quoted != (cause[at] == '`')
		if words, ok := strings.CutPrefix(cause[at:], ": "); ok && !quoted && !strings.HasPrefix(words, "`") {
			return slices.Concat(l.prose(cause[:at]), plain(": "), l.name(words))
		}
	}
	return l.prose(cause)
}

// place names the likeliest line, unless the cause already does.
func (l *layout) place(d Diagnosis) []line {
	if len(d.Locations) == 0 {
		return nil
	}
	place := fmt.Sprintf("%s:%d", d.Locations[0].File, d.Locations[0].Line)
	if strings.Contains(l.report.Cause, place) {
		return nil
	}
	return []line{slices.Concat(plain("The likeliest changed line is "), l.name(place))}
}

// corroboration is the strongest finding that has a figure which the cause does not state.
func (l *layout) corroboration(d Diagnosis) []line {
	stated := number.FindAllString(l.report.Cause, -1)
	isNew := func(figure string) bool { return !slices.Contains(stated, figure) }
	for _, id := range after(d.Evidence, 1) { // The first is what the cause says.
		for _, f := range l.report.Findings {
			if f.ID == id && slices.ContainsFunc(number.FindAllString(f.Text, -1), isNew) {
				return []line{slices.Concat(plain("Also, "), l.prose(f.Text))}
			}
		}
	}
	return nil
}
