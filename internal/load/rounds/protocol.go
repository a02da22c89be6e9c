package rounds

// command and result are the Command and Result of harness.js, which describes their fields.
type command struct {
	Kind      string  `json:"kind"`
	Sides     []Side  `json:"sides,omitempty"`
	Operation int     `json:"operation"`
	Serial    int     `json:"serial"`
	Count     int     `json:"count"`
	TimeoutMS int64   `json:"timeoutMs"`
	LimitMS   int64   `json:"limitMs"`
	FirstMS   float64 `json:"firstMs"`
	EveryMS   float64 `json:"everyMs"`
	KeepFrom  int     `json:"keepFrom"`
	Keep      int     `json:"keep"`
	Fresh     bool    `json:"fresh"`
	Address   string  `json:"address"`
}

type result struct {
	Shortfalls map[Side]shortfall `json:"shortfalls"`
	Latencies  []float64          `json:"latencies"`
	Resent     []float64          `json:"resent"`
	Failures   []int              `json:"failures"`
	TimedOut   int                `json:"timedOut"`
	Failed     *Reply             `json:"failed"`
	Kept       []Reply            `json:"kept"`
}

// shortfall says why a user has fewer requests for a side than it was asked to make.
type shortfall struct {
	Problem string `json:"problem"`
	Stalled bool   `json:"stalled"`
}
