package explain

import "github.com/loadgate/loadgate/report"

var basket = report.Endpoint{
	Method: "GET", Path: "/v2/basket/{id}", Verdict: report.Pass, Finding: "shows no slowdown above 5%",
	Base: report.Side{Requests: 700, P50: 3.3, P95: 4.4}, Head: report.Side{Requests: 700, P50: 3.3, P95: 4.4},
}

// slow is a regression from a query for each row.
func slow() report.Report {
	return report.Report{
		Verdict: report.Regression,
		Cause:   "head runs 51 queries a request where base runs 2, from `store/orders.go:88`",
		Endpoints: []report.Endpoint{{
			Method: "GET", Path: "/v2/orders", Verdict: report.Regression, Class: report.Latency, Finding: "is 212% slower (+198% to +230%)",
			Base: report.Side{Requests: 2410, P50: 6.14, P95: 8}, Head: report.Side{Requests: 2388, P50: 19.2, P95: 1312},
			Latency: &report.Change{Estimate: 2.124, Low: 1.98, High: 2.3},
		}, basket},
		Diagnosis: &report.Diagnosis{
			Kind: "n_plus_one", Confidence: 0.9, Evidence: []string{"F1", "F2"}, Locations: []report.Location{{File: "store/orders.go", Line: 88}},
			Investigate: []string{"Fetch the rows in one statement."},
		},
		Findings: []report.Finding{
			{ID: "F1", Kind: "queries", Source: "postgres", Endpoint: "GET /v2/orders", Text: "head runs 51 queries a request where base runs 2", Base: 2, Head: 51},
			{ID: "F2", Kind: "statement", Source: "postgres", Endpoint: "GET /v2/orders", Text: "head runs `SELECT * FROM order_items WHERE id = $1` 49 times a request", Head: 49},
			{ID: "F3", Kind: "memory", Source: "process", Text: "head holds 64 MB of memory, and base 61 MB", Base: 61 << 20, Head: 64 << 20, Unit: "bytes"},
		},
	}
}

// failing is a regression whose log says these words.
func failing(logged string) report.Report {
	return report.Report{
		Verdict: report.Regression,
		Cause:   "979 log lines on head and none on base: " + logged,
		Endpoints: []report.Endpoint{{
			Method: "POST", Path: "/v2/orders", Verdict: report.Regression, Class: report.Errors, Finding: "fails 41% of requests, against 0% on base",
			Base: report.Side{Requests: 2410, P50: 6.14, P95: 8}, Head: report.Side{Requests: 2388, ErrorRate: 0.412, P50: 6.4, P95: 9},
		}, basket},
		Diagnosis: &report.Diagnosis{Kind: "new_error", Confidence: 0.8, Evidence: []string{"F1"}},
		Findings:  []report.Finding{{ID: "F1", Kind: "log_template", Source: "logs", Text: "head logs `" + logged + "` in 979 lines, and base never", Head: 979}},
	}
}
