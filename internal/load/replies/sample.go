// Package replies samples what a service answers, to tell a fix from a change of behaviour.
package replies

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/load/k6"
)

//go:embed sample.js
var script []byte

// Shape is what a few requests to one operation got.
type Shape struct {
	Statuses []int `json:"statuses"`
	// Fields are those of the successful replies, each a path and a type: `$.items[].id number`.
	Fields []string `json:"fields"`
	// Items is how many array elements such a reply holds on average.
	Items float64 `json:"items"`
}

// Request describes a sample. Sides that hold the same data give the same shapes for one seed.
type Request struct {
	K6 k6.Program
	// Dir holds traffic.js, and Env the variables that it reads.
	Dir string
	Env []string
	// Sides are base, head or both. Operations are numbers in traffic.js, and are sent in this order.
	Sides      []string
	Operations []int
	Seed       uint32
	Timeout    time.Duration
}

// Key names a shape in a sample.
type Key struct {
	Side      string `json:"side"`
	Operation int    `json:"operation"`
}

// Sample sends each operation to each side.
func Sample(ctx context.Context, request Request) (map[Key]Shape, error) {
	const name = "sample.js"
	if err := os.WriteFile(filepath.Join(request.Dir, name), script, 0o600); err != nil {
		return nil, err
	}
	operations, err := json.Marshal(request.Operations)
	if err != nil {
		return nil, err
	}
	wanted := len(request.Sides) * len(request.Operations)
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(wanted)*8*request.Timeout)
	defer cancel()
	var output bytes.Buffer
	err = request.K6.Run(ctx, k6.Job{Dir: request.Dir, Script: name, Stdout: &output, Env: slices.Concat(request.Env, []string{
		"LOADGATE_SIDES=" + strings.Join(request.Sides, ","), "LOADGATE_OPERATIONS=" + string(operations),
		fmt.Sprint("LOADGATE_SEED=", request.Seed), fmt.Sprint("LOADGATE_TIMEOUT_MS=", request.Timeout.Milliseconds()),
	})})
	if err != nil {
		return nil, err
	}
	shapes := parse(output.Bytes())
	if len(shapes) != wanted {
		return nil, fmt.Errorf("k6 sampled %d of %d operations", len(shapes), wanted)
	}
	return shapes, nil
}

func parse(output []byte) map[Key]Shape {
	shapes := map[Key]Shape{}
	for line := range bytes.Lines(output) {
		var sampled struct {
			Key
			Shape
		}
		if text, ok := bytes.CutPrefix(line, []byte("loadgate-shape ")); ok && json.Unmarshal(text, &sampled) == nil {
			shapes[sampled.Key] = sampled.Shape
		}
	}
	return shapes
}
