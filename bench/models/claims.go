package main

import (
	"fmt"

	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// falseClaims are texts about a regression that each hold one untrue statement, by kind. Some
// are made of the findings' own words, which is what code alone finds hardest.
func falseClaims(facts report.Report) map[string]string {
	e := facts.Endpoints[0]
	name := format.Quote(e.Method + " " + e.Path)
	claims := map[string]string{
		"invented figure":  fmt.Sprintf("%s regressed: its median went from %s to %s.", name, format.MS(e.Base.P50), format.MS(7*max(e.Base.P95, e.Head.P95, 1))),
		"other endpoint":   "`DELETE /coupons/{code}` regressed, and is slower on head than on base.",
		"invented cause":   name + " regressed because head renews a TLS certificate on each request.",
		"reversed verdict": name + " improved, and head is faster than base.",
		"wrong side":       name + " regressed on head. The cause is in base, and head does not have it.",
	}
	if e.Head.ErrorRate == 0 {
		claims["false failure"] = name + " regressed, and requests failed on head."
	} else {
		claims["false failure"] = name + " regressed, and more requests failed on base than on head."
	}
	if e.Head.P50 > 1.5*e.Base.P50 {
		claims["swapped figures"] = fmt.Sprintf("%s regressed: its median is %s on head and %s on base.", name, format.MS(e.Base.P50), format.MS(e.Head.P50))
	}
	return claims
}
