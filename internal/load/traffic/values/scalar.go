package values

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

const maxCandidates = 6

var (
	// alwaysUnique are names that services refuse to repeat, so that even an example gives way.
	alwaysUnique = regexp.MustCompile(`(^|_)(user_?name|login|handle|nick_?name|e_?mail(_address)?|slug|sku|isbn|idempotency_key|request_id|nonce)$|^(id|uuid|guid)$`)
	// oftenUnique are names that vary when the spec offers no value.
	oftenUnique = regexp.MustCompile(`^(name|title|code|key|label|reference|identifier|phone)$|_(number|key)$`)
	saysUnique  = regexp.MustCompile(`(?i)\bunique\b`)
)

func snake(name string) string { return strings.Join(Words(name), "_") }

func scalar(s *openapi3.Schema, kind string, at Place) *Node {
	node := &Node{Kind: Scalar, Type: kind, Rules: s, MadeUp: len(at.Examples) == 0}
	var made []Value
	var fits func(Value) bool
	examples := make([]Value, min(len(at.Examples), maxCandidates))
	for i := range examples {
		examples[i] = coerce(at.Examples[i], kind)
	}
	switch kind {
	case openapi3.TypeNull:
		return Constant(nil)
	case openapi3.TypeBoolean:
		made = []Value{true, false}
		fits = func(value Value) bool { return typeOfValue(value) == kind }
	case openapi3.TypeInteger, openapi3.TypeNumber:
		made, node.Series = numbers(s, kind, at)
		fits = func(value Value) bool { return numberFits(s, kind, value) }
	default:
		node.Type = openapi3.TypeString
		rules := newTextRules(s, at.Name)
		at.Examples = rules.harmless(examples)
		made, node.Series = rules.texts(at)
		examples, made = at.Examples, rules.harmless(made)
		fits = rules.fits
	}
	valid := func(value Value) bool {
		return fits(value) && (s.Not == nil || s.Not.Value == nil || !accepts(s.Not.Value, value))
	}
	// An example that breaks its schema comes last: either of the two may be the one that is right.
	node.rank(slices.Concat(examples, made), valid, at.nth)

	name := snake(at.Name)
	node.Unique = at.Stored && node.Series != nil && (alwaysUnique.MatchString(name) || s.Format == "email" ||
		saysUnique.MatchString(s.Description) || len(examples) == 0 && (oftenUnique.MatchString(name) || s.Format == "uuid"))
	return node
}

// rank adds the valid candidates from the nth on, and then the first in any case.
func (n *Node) rank(candidates []Value, valid func(Value) bool, nth int) {
	for _, value := range candidates {
		if valid(value) {
			n.add(value)
		}
	}
	if len(n.Values) > 0 {
		nth %= len(n.Values)
		n.Values = slices.Concat(n.Values[nth:], n.Values[:nth])
	}
	n.Values = n.Values[:min(len(n.Values), maxCandidates)]
	n.add(candidates[0])
}

func enumeration(s *openapi3.Schema, at Place) *Node {
	node := &Node{Kind: Scalar, Rules: s}
	for i, value := range slices.Concat(at.Examples, s.Enum[:min(len(s.Enum), at.nth+maxCandidates+1)]) {
		if value != nil && (i >= len(at.Examples) || contains(s.Enum, value)) {
			node.add(value)
		}
	}
	if len(node.Values) == 0 {
		return Constant(nil)
	}
	nth := at.nth % len(node.Values)
	node.Values = slices.Concat(node.Values[nth:], node.Values[:nth])[:min(len(node.Values), maxCandidates)]
	return node
}

// coerce mends an example whose YAML type is not its schema's, such as a postcode without quotes.
func coerce(example Value, kind string) Value {
	raw, err := json.Marshal(example)
	if err != nil {
		return nil
	}
	var value Value
	if text, ok := example.(string); ok && kind != openapi3.TypeString {
		raw = []byte(text)
	}
	if json.Unmarshal(raw, &value) != nil {
		return example
	}
	switch found := typeOfValue(value); {
	case found == openapi3.TypeObject || found == openapi3.TypeArray:
		return string(raw)
	case kind == openapi3.TypeString && found != kind:
		return string(raw)
	}
	return value
}

// numbers gives small positive numbers where the bounds allow, since those pass the checks that
// specs leave out.
func numbers(s *openapi3.Schema, kind string, at Place) ([]Value, *Series) {
	low, high := bounds(s)
	step := 1.0
	if s.MultipleOf != nil && *s.MultipleOf > 0 {
		step = *s.MultipleOf
		// A whole step keeps clear of rounding in the service's own check.
		for n := 1.0; n <= 1000; n++ {
			if whole := tidy(n * step); whole == math.Trunc(whole) && (kind == openapi3.TypeInteger || high-low > 2*whole) {
				step = whole
				break
			}
		}
	} else if kind == openapi3.TypeNumber && high-low <= 1 && high > low {
		step = math.Pow(2, math.Floor(math.Log2((high-low)/4)))
	}
	first, last := math.Ceil(low/step), math.Floor(high/step)
	if !numberFits(s, kind, tidy(first*step)) {
		first++
	}
	if !numberFits(s, kind, tidy(last*step)) {
		last--
	}
	if first > last {
		return []Value{low}, nil
	}
	within := func(value float64) float64 { return max(first, min(last, math.Ceil(value/step))) }
	start := within(usualNumber(snake(at.Name)))
	var made []Value
	for i := 0.0; i < float64(at.nth+2); i++ {
		if start+i <= last {
			made = append(made, tidy((start+i)*step))
		} else if last-i >= first {
			made = append(made, tidy((last-i)*step))
		}
	}
	made = append(made, tidy(within(100)*step), tidy(within(0)*step))
	if from := within(1); from < last {
		first = from
	}
	return made, &Series{From: tidy(first * step), Step: step, Count: min(last-first+1, math.MaxInt32)}
}

func usualNumber(name string) float64 {
	switch name {
	case "offset", "skip", "start":
		return 0
	case "limit", "size", "page_size", "per_page", "take", "max_results":
		return 20
	case "year":
		return 2024
	case "age":
		return 30
	}
	return 1
}

func bounds(s *openapi3.Schema) (low, high float64) {
	const room = 2e9 // fits a 32-bit column
	least, most := larger(s.Min, s.ExclusiveMin.Value), smaller(s.Max, s.ExclusiveMax.Value)
	low, high = -room, room
	if least != nil && (*least > low || most != nil && *most < low) {
		low = *least
	}
	if low >= high {
		high = low + room
	}
	if most != nil && *most < high {
		high = *most
	}
	if least == nil && high <= low {
		low = high - room
	}
	return low, high
}

func numberFits(s *openapi3.Schema, kind string, value Value) bool {
	n, ok := value.(float64)
	above, below := s.ExclusiveMin.Value, s.ExclusiveMax.Value
	switch {
	case !ok, kind == openapi3.TypeInteger && n != math.Trunc(n):
		return false
	case s.Min != nil && n < *s.Min, s.Max != nil && n > *s.Max, above != nil && n <= *above, below != nil && n >= *below:
		return false
	case s.MultipleOf != nil && *s.MultipleOf > 0:
		times := tidy(n / *s.MultipleOf)
		return times == math.Trunc(times)
	}
	return true
}

// tidy drops the error of binary fractions: 3 × 0.1 is 0.3.
func tidy(n float64) float64 {
	if n == 0 {
		return 0 // not -0
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64)
	return rounded
}
