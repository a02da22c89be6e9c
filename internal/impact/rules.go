package impact

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// pickAlways ranks what is named exactly first, so that the time budget never leaves it out. What a
// wildcard adds comes after the diff's picks.
func (c *chooser) pickAlways() {
	requested := map[endpoint.Endpoint]bool{}
	for _, pattern := range c.Rules.Always {
		matches := c.matching(pattern)
		literal, isLiteral := pattern.Literal()
		asked, notes := request{known: len(matches) > 0}, len(c.result.Notes)
		switch {
		case asked.known:
		case isLiteral && c.removed[literal.Key()]:
			c.note("endpoints.always names %s, which the change removes. Take it out of the list.", pattern)
		case isLiteral:
			c.note("endpoints.always names %s, which is in neither the OpenAPI document nor the routes that were found. It is tested as written.", pattern)
			matches, asked.guess = append(matches, literal), literal
		default:
			c.note("endpoints.always has %s, which matches no known endpoint. Paths are whole, with the server's base path.", pattern)
		}
		c.record(asked, notes)
		for _, e := range matches {
			c.pick(e, chain("endpoints.always", e))
			requested[e] = requested[e] || isLiteral
		}
	}
	var first, rest []Pick
	for _, pick := range c.result.Picks {
		if pick.Requested = requested[pick.Endpoint]; pick.Requested {
			first = append(first, pick)
		} else {
			rest = append(rest, pick)
		}
	}
	c.result.Picks = slices.Concat(first, rest)
}

func (c *chooser) matching(pattern endpoint.Pattern) []endpoint.Endpoint {
	var matches []endpoint.Endpoint
	for _, e := range c.available() {
		if !pattern.Match(e) {
			continue
		}
		// A route that takes any method is sent a GET, so a pick of it already covers that.
		if e.Method == endpoint.Any && (pattern.Method != http.MethodGet || !c.picked[e]) {
			e.Method = pattern.Method
		}
		matches = append(matches, e)
	}
	return matches
}

func (c *chooser) dropNever() {
	c.result.Picks = slices.DeleteFunc(c.result.Picks, func(pick Pick) bool {
		pattern, forbidden := c.never(pick.Endpoint)
		if forbidden {
			c.result.LeftOut = append(c.result.LeftOut, LeftOut{pick.Endpoint, fmt.Sprintf("endpoints.never has %s", pattern)})
		}
		return forbidden
	})
}

func (c *chooser) never(e endpoint.Endpoint) (endpoint.Pattern, bool) {
	for _, pattern := range c.Rules.Never {
		if pattern.Covers(asSent(e)) {
			return pattern, true
		}
	}
	return endpoint.Pattern{}, false
}

func asSent(e endpoint.Endpoint) endpoint.Endpoint {
	if e.Method == endpoint.Any {
		e.Method = http.MethodGet
	}
	return e
}
