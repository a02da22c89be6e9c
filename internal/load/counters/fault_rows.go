package counters

import (
	"fmt"
	"regexp"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/sqltext"
)

var (
	limited = regexp.MustCompile(`(?i)\blimit \?|\bfetch (first|next)\b`)
	// keyList fetches the children of rows that another statement has chosen, and so is bounded by those.
	keyList = regexp.MustCompile("(?i)(id|key|name|slug|code|\\))[\"`]? ?(in ?\\(+(\\?|values)|= ?any ?\\()")
)

// fewestRows is the growth in rows fetched that counts.
const fewestRows = 50

// tooManyRows finds a statement that fetches all there is. The reply tells what became of the rows.
func (c comparison) tooManyRows() *Fault {
	const beyondAnyPage = 1000
	if !c.priced() || !c.heavier(rows) {
		return nil
	}
	for _, fingerprint := range c.suspects(rows) {
		own := c.head.growth(rows, only(fingerprint))
		if writes(fingerprint) || own.rise() < fewestRows || c.head.large.Statements[fingerprint].Calls >= fewestRepeats {
			continue
		}
		onBase, onHead := c.counterpart(fingerprint)
		bounded := limited.MatchString(fingerprint) && own.large < beyondAnyPage || keyList.MatchString(fingerprint)
		outgrows := c.head.growth(rows, onHead).outgrows(c.base.growth(rows, onBase), fewestRows)
		if outgrows && !bounded || c.lostItsLimit(fingerprint) {
			return c.rowsFault(fingerprint)
		}
	}
	return nil
}

// lostItsLimit reports whether the statement replaces one that read fewer rows of the same table, up
// to a limit. Beside a long page, the rows of this test may be too few to have grown several times faster.
func (c comparison) lostItsLimit(fingerprint string) bool {
	for earlier, s := range c.base.large.Statements {
		at := limited.FindStringIndex(earlier)
		if at == nil || !c.baseAlone(earlier) || limited.MatchString(fingerprint) || c.head.large.Statements[fingerprint].Rows < 1.3*s.Rows {
			continue
		}
		if earlier[:at[0]] == fingerprint+" " || !keyList.MatchString(fingerprint) && firstTable(earlier) == firstTable(fingerprint) {
			return true
		}
	}
	return false
}

func firstTable(fingerprint string) string {
	if tables := sqltext.Tables(fingerprint); len(tables) > 0 {
		return tables[0].Name
	}
	return ""
}

func (c comparison) rowsFault(fingerprint string) *Fault {
	base, head := c.base.large, c.head.large
	fault := &Fault{Statement: fingerprint, Base: base.total(all).Rows, Head: head.total(all).Rows, Unit: "rows"}
	fetches := fmt.Sprintf("fetches %s on base; %s on head", format.Count(int(fault.Base), "row"), count(fault.Head))
	if head.ReplyBytes >= 1.5*base.ReplyBytes && head.ReplyBytes-c.head.small.ReplyBytes >= fault.Head-fault.Base {
		fault.Kind = UnboundedList
		fault.Clause = fmt.Sprintf("%s, and its reply grows with the data, to %s against %s", fetches, format.Bytes(head.ReplyBytes), format.Bytes(base.ReplyBytes))
	} else {
		fault.Kind, fault.Clause = AppPaging, fetches+", which grows with the data though the reply does not"
	}
	return fault
}

// longerReply finds a list with no limit where the statements cannot be seen. It must be longer than a page would be.
func (c comparison) longerReply() *Fault {
	const longestUsualPage = 200
	base, head := growth{c.base.small.ReplyItems, c.base.large.ReplyItems}, growth{c.head.small.ReplyItems, c.head.large.ReplyItems}
	if base.large == 0 || head.large <= longestUsualPage || !head.outgrows(base, fewestRepeats) {
		return nil
	}
	clause := fmt.Sprintf("returns %s on base; %s on head, which grows with the data", format.Count(int(base.large), "item"), count(head.large))
	return &Fault{Kind: UnboundedList, Clause: clause, Base: base.large, Head: head.large, Unit: "items"}
}
