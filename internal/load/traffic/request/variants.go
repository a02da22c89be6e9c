package request

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

// Variant is one optional query parameter, with the value that a client would give it.
type Variant struct {
	Parameter
	// Always is set on a list's largest page and on its search, which are asked for whatever the change touches.
	Always bool
	// Recorded is set on a mix of parameters that clients were seen to send.
	Recorded bool
	demand   Demand
	spare    bool
	// others are the rest of a recorded mix.
	others []Parameter
}

// VariantOf marks a recipe as a variant. Validation picks the first of its parameter's values that will do.
type VariantOf struct {
	// Recipe is the ordinary request's index, whose repairs the variant shares.
	Recipe    int    `json:"recipe"`
	Parameter string `json:"parameter"`
	Demand    Demand `json:"demand,omitempty"`
	// With names the other parameters that set it apart.
	With []string `json:"with,omitempty"`
	// Spare is set when the ordinary request has the parameter too. The variant is then needed only if
	// validation takes it out of there, for hiding rows.
	Spare bool `json:"spare,omitempty"`
}

// Demand is what a variant's reply must be, beyond a success.
type Demand string

// The demands.
const (
	IsList  Demand = "list"
	HasRows Demand = "rows"
)

const (
	largestPage = 1000
	// valuesOfAnEnum bounds the variants that one parameter gets.
	valuesOfAnEnum = 3
)

var (
	pageSizeName = exactly(`limit|size|pagesize|perpage|pagelimit|take|top|first|count|maxresults|maxitems|maxpagesize|itemsperpage`)
	offsetName   = exactly(`offset|skip|start|startat|startindex|pageoffset`)
	pageName     = exactly(`page|pagenumber|pageno|pagenum|pageindex`)
	sortName     = exactly(`sort|sortby|order|orderby|ordering|sortfield|sortkey`)
	// A client could pass these too, but they ask for something else than the operation's work.
	notAVariant = anyWord(`callback|jsonp|format|pretty|debug|token|key|secret|password|cursor|wait|watch|stream|follow|delay|sleep|timeout|delete|purge|refresh|url|uri|redirect`)
)

// Variants lists other ways to ask for a read, those that the change itself names first. It offers only
// parameters that both sides know, since a side that ignores one does other work.
func Variants(base, head *Catalog, ordinary *Recipe, code Code) []Variant {
	if ordinary.Function != "" || ordinary.Login {
		return nil
	}
	overridden := base.policy.RequestFor(ordinary.Endpoint).Params
	var all, searches []Variant
	usable := slices.DeleteFunc(sharedParameters(head, ordinary), func(p Parameter) bool {
		_, set := overridden[p.Name]
		return set || notAVariant.MatchString(phrase(p.Name))
	})
	for _, p := range usable {
		switch {
		case pageSizeName.MatchString(values.Fold(p.Name)) && isCount(p.Node):
			onHead, _ := head.draft(ordinary.Endpoint).query(p.Name)
			all = append(all, largestPageOf(p, onHead))
		case p.Need == values.Usual && p.Node.Alternatives()[0].Search:
			search := base.filterOf(p, p.Node.Alternatives()[0], ordinary)
			search.Always = true
			searches = append(searches, search)
		case code.mentions(p.Name):
			all = append(all, base.variantsOf(p, ordinary, code)...)
		}
	}
	// One page size is enough where a service takes several names for it.
	if first := slices.IndexFunc(all, func(v Variant) bool { return v.Always }); first >= 0 {
		name := all[first].Name
		all = slices.DeleteFunc(all, func(v Variant) bool { return v.Always && v.Name != name })
	}
	slices.SortStableFunc(all, func(a, b Variant) int { return cmp.Compare(code.distance(a.Name), code.distance(b.Name)) })
	return slices.Concat(base.recordedMixes(ordinary, usable), all, searches)
}

// sharedParameters are the query parameters of base's recipe that head knows too.
func sharedParameters(head *Catalog, ordinary *Recipe) []Parameter {
	var shared []Parameter
	onHead := head.draft(ordinary.Endpoint)
	for _, p := range ordinary.Parameters {
		if _, known := onHead.query(p.Name); known && p.In == openapi3.ParameterInQuery {
			shared = append(shared, p)
		}
	}
	return shared
}

func (r *Recipe) query(name string) (Parameter, bool) {
	i := slices.IndexFunc(r.Parameters, func(p Parameter) bool { return p.In == openapi3.ParameterInQuery && p.Name == name })
	if i < 0 {
		return Parameter{}, false
	}
	return r.Parameters[i], true
}

// isCount allows a string, as many specs type every query parameter.
func isCount(node *values.Node) bool {
	node = node.Alternatives()[0]
	return node.Kind == values.Scalar && node.Type != openapi3.TypeBoolean
}

// maximum is the largest value that a parameter's schema allows, up to a limit.
func maximum(p Parameter, limit int) int {
	if p.Node == nil || p.Node.Alternatives()[0].Rules == nil {
		return limit
	}
	rules := p.Node.Alternatives()[0].Rules
	if rules.Max != nil {
		limit = int(min(float64(limit), *rules.Max))
	}
	if below := rules.ExclusiveMax.Value; below != nil {
		limit = int(min(float64(limit), *below-1))
	}
	return limit
}

func largestPageOf(p, onHead Parameter) Variant {
	return Variant{Parameter: p.with(falling(maximum(onHead, maximum(p, largestPage)), 200, 100, 50)), Always: true, demand: IsList}
}

// falling offers a first number, and then those of the rest that are smaller.
func falling(first int, rest ...int) *values.Node {
	node := values.Constant(first)
	for _, number := range rest {
		if number < first {
			node.Values = append(node.Values, json.RawMessage(fmt.Sprint(number)))
		}
	}
	return node
}

func (p Parameter) with(node *values.Node) Parameter {
	p.Node, p.Need = node, values.Required
	return p
}

func (c *Catalog) variantsOf(p Parameter, ordinary *Recipe, code Code) []Variant {
	name, node := values.Fold(p.Name), p.Node.Alternatives()[0]
	element := node
	if node.Kind == values.Array && len(node.Items) > 0 {
		element = node.Items[0].Alternatives()[0]
	}
	switch {
	case offsetName.MatchString(name) && (node.Type == openapi3.TypeInteger || ordinary.Bare):
		return []Variant{{Parameter: p.with(falling(maximum(p, 10000), 900, 150, 20)), demand: HasRows}}
	case pageName.MatchString(name) && isCount(node):
		return []Variant{{Parameter: p.with(falling(maximum(p, 500), 40, 8, 2)), demand: HasRows}}
	case element.Kind != values.Scalar:
		return nil
	case element.Type == openapi3.TypeBoolean || element.Rules != nil && len(element.Rules.Enum) > 0:
		return eachValue(p, element, code)
	case p.Need == values.Required:
		return nil // The ordinary request has it.
	case sortName.MatchString(name):
		return []Variant{{Parameter: p.with(sortKeys(element)), spare: p.Need == values.Usual}}
	case element.Reference != nil:
		return []Variant{{Parameter: p.with(node), spare: p.Need == values.Usual}}
	}
	return []Variant{c.filterOf(p, element, ordinary)}
}

// filterOf asks for values that the rows hold.
func (c *Catalog) filterOf(p Parameter, element *values.Node, ordinary *Recipe) Variant {
	filter := *element
	if isSearch(p.Name) {
		filter.Varied, filter.Search = filter.Series, true
	}
	filter.Reference = c.seenValues(ordinary, p.Name, true)
	return Variant{Parameter: p.with(&filter), spare: p.Need == values.Usual}
}

// eachValue makes a variant of each value of a flag or an enumeration, but the one that is sent or
// assumed anyway. Those that the code names come first.
func eachValue(p Parameter, element *values.Node, code Code) []Variant {
	options := []values.Value{true, false}
	usual := values.Value(false)
	if rules := element.Rules; rules != nil && len(rules.Enum) > 0 {
		options, usual = slices.Clone(rules.Enum[:min(len(rules.Enum), 100)]), rules.Default
	} else if rules != nil && rules.Default != nil {
		usual = rules.Default
	}
	if p.Need <= values.Usual {
		usual = element.Sample(values.Required)
	}
	options = slices.DeleteFunc(options, func(option values.Value) bool { return option == nil || fmt.Sprint(option) == fmt.Sprint(usual) })
	slices.SortStableFunc(options, func(a, b values.Value) int {
		return cmp.Compare(code.distance(fmt.Sprint(a)), code.distance(fmt.Sprint(b)))
	})
	var all []Variant
	for _, option := range options[:min(len(options), valuesOfAnEnum)] {
		all = append(all, Variant{Parameter: p.with(values.Constant(option))})
	}
	return all
}

// sortKeys offers the spec's own value, and then the fields that most resources have.
func sortKeys(element *values.Node) *values.Node {
	node := &values.Node{Kind: values.Scalar}
	if !element.MadeUp {
		node.Values = slices.Clone(element.Values[:1])
	}
	for _, key := range []string{"name", "title", "created_at", "id", "desc"} {
		node.Values = append(node.Values, json.RawMessage(`"`+key+`"`))
	}
	return node
}

// Recipe is the ordinary recipe, whose index is given, with the variant's parameters.
func (v Variant) Recipe(ordinary *Recipe, index int) *Recipe {
	r := *ordinary
	r.Parameters = slices.Clone(r.Parameters)
	r.Variant = &VariantOf{Recipe: index, Parameter: v.Name, Demand: v.demand, Spare: v.spare}
	for i, own := range append([]Parameter{v.Parameter}, v.others...) {
		r.Parameters = append(slices.DeleteFunc(r.Parameters, func(p Parameter) bool { return p.In == own.In && p.Name == own.Name }), own)
		if i > 0 {
			r.Variant.With = append(r.Variant.With, own.Name)
		}
	}
	return &r
}

var notInAName = regexp.MustCompile(`[^\w.,:\[\]=…-]+`)

// VariantName spells a variant as a query, with … for a value that changes from request to request.
func (r *Recipe) VariantName() string {
	var pairs []string
	for _, name := range append([]string{r.Variant.Parameter}, r.Variant.With...) {
		p, _ := r.query(name)
		value := "…"
		if node := p.Node; node.Kind == values.Scalar && node.Reference == nil && node.Varied == nil {
			value = strings.Trim(string(node.Values[max(0, min(r.Tuning["pick:query."+p.Name], len(node.Values)-1))]), `"`)
		}
		pairs = append(pairs, notInAName.ReplaceAllString(p.Name+"="+value, "_"))
	}
	return strings.Join(pairs, "&")
}
