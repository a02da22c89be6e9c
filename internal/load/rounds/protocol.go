package rounds

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
)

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
	Lists     string  `json:"lists,omitempty"`
}

type result struct {
	Shortfalls map[Side]shortfall `json:"shortfalls"`
	Latencies  microseconds       `json:"latencies"`
	Resent     microseconds       `json:"resent"`
	Failures   []int              `json:"failures"`
	TimedOut   int                `json:"timedOut"`
	Failed     *Reply             `json:"failed"`
	Kept       []Reply            `json:"kept"`
	Lists      string             `json:"lists"`
}

// shortfall says why a user has fewer requests for a side than it was asked to make.
type shortfall struct {
	Problem string `json:"problem"`
	Stalled bool   `json:"stalled"`
}

type microseconds []uint32

// inMilliseconds appends the times to latencies.
func (times microseconds) inMilliseconds(latencies []float64) []float64 {
	for _, time := range times {
		latencies = append(latencies, float64(time)/1000)
	}
	return latencies
}

// readResult refuses what the statistics could not take. A user's function runs in the same k6, and
// may return a made-up response.
func readResult(body io.Reader) (result, error) {
	var handedIn result
	if err := json.NewDecoder(body).Decode(&handedIn); err != nil {
		return result{}, err
	}
	if slices.Contains(handedIn.Latencies, 0) || slices.Contains(handedIn.Resent, 0) || handedIn.TimedOut < 0 || handedIn.TimedOut > len(handedIn.Failures) ||
		slices.ContainsFunc(handedIn.Kept, func(reply Reply) bool { return reply.Dropped < 0 }) {
		return result{}, errors.New("its figures are impossible")
	}
	return handedIn, nil
}
