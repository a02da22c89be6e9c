package report

import "regexp"

// mostWords is how many a comment should have above its fold, beside tables and code.
const mostWords = 120

var word = regexp.MustCompile(`\S*\w\S*`)

// wordCounter is a page that only counts.
type wordCounter struct{ words int }

func (c *wordCounter) paragraph(l line)  { c.words += len(word.FindAllStringIndex(l.String(), -1)) }
func (c *wordCounter) heading(l line)    { c.paragraph(l) }
func (c *wordCounter) list(items []line) { c.paragraph(join(" ", items)) }

func (*wordCounter) table([]column, []row) {}
func (*wordCounter) verbatim(_, _ string)  {}
func (*wordCounter) fold(string, func())   {}
func (*wordCounter) footer(line)           {}
