package report

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/text/format"
)

// noValue stands in a cell for a number that was not measured.
const noValue = "–"

func duration(ms float64) string {
	if ms <= 0 {
		return noValue
	}
	return format.MS(ms)
}

// failed never rounds some failures to none, or most to all.
func failed(s Side) string {
	switch {
	case s.Requests == 0:
		return noValue
	case s.ErrorRate > 0 && s.ErrorRate < 0.001:
		return "< 0.1%"
	case s.ErrorRate < 1 && s.ErrorRate > 0.99:
		return "> 99%"
	default:
		return format.Percent(s.ErrorRate)
	}
}

func (c Change) relative() (estimate, interval string) {
	return format.Signed(c.Estimate), fmt.Sprintf(" (%s to %s)", format.Signed(c.Low), format.Signed(c.High))
}

func (c Change) points() (estimate, interval string) {
	return format.Points(c.Estimate) + " points", fmt.Sprintf(" (%s to %s)", format.Points(c.Low), format.Points(c.High))
}

func (c *Change) rose() bool { return c != nil && c.Low > 0 }
func (c *Change) fell() bool { return c != nil && c.High < 0 }
