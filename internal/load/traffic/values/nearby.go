package values

import (
	"time"

	"github.com/getkin/kin-openapi/openapi3"
)

// Nearby is a series of other values that ask for about as much work as the scalar's first. It is nil
// where there is no telling which those are.
func (n *Node) Nearby() *Series {
	const many = 100_000
	bounded := n.Rules.Min != nil && n.Rules.Max != nil
	switch first := n.Sample(Required).(type) {
	case float64:
		if n.Type == openapi3.TypeInteger && bounded {
			return &Series{From: n.Series.From, Step: n.Series.Step, Count: min(n.Series.Count, many)}
		}
		// A latitude, say, within a tenth of a degree.
		if n.Type == openapi3.TypeNumber && n.Rules.MultipleOf == nil && numberFits(n.Rules, n.Type, first+0.1) {
			return &Series{From: first, Step: 0.1 / many, Count: many}
		}
	case string:
		if moment, err := time.Parse(time.RFC3339, first); err == nil {
			return &Series{From: float64(moment.Unix()), Step: 1, Count: 3600, Format: "moment"}
		}
		if n.Series.Form != nil {
			return n.Series
		}
	}
	return nil
}
