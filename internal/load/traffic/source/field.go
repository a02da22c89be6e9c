package source

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

// field is a member of a type. One with no name embeds its kind.
type field struct {
	// notes are its tags, annotations and default.
	name, kind, notes string
	// presumed is set where a field is required unless it says otherwise.
	presumed bool
}

var (
	goField     = regexp.MustCompile("(?s)^(?:([A-Z]\\w*)\\s+)?([^`\\s].*?)\\s*(`[^`]*`)?$")
	javaField   = regexp.MustCompile(`(?s)^(?:(?:private|protected|public|final)\s+)*([\w.]+(?:<.*>)?(?:\[\])?)\s+(\w+)\s*(=.*)?$`)
	namedField  = regexp.MustCompile(`(?s)^(?:(?:public|readonly|declare)\s+)*["']?([A-Za-z][\w-]*)["']?([?!]?)\s*([:=])\s*(\S.*)`)
	wireName    = regexp.MustCompile(`(?:\bjson:|JsonProperty\((?:value\s*=\s*)?|SerializedName\(|\b(?:alias|data_key)\s*=\s*)["']([\w-]+)`)
	fieldCall   = regexp.MustCompile(`^(\w+\.)*[A-Za-z_]\w*\(`)
	strictField = regexp.MustCompile(`^(z|Type|serializers|models|forms)\s*\.`)

	saysRequired = regexp.MustCompile(`\brequired\s*($|[(,")]|=\s*[tT]rue)|Not(Null|Blank|Empty)\b|\bField\(\s*\.\.\.`)
	saysOptional = regexp.MustCompile(`[oO]ptional\s*\(|\bnullish\(|\bdefault(_factory)?\s*[=(]|required\s*=\s*(?i:false)|\b(blank|null)\s*=\s*True|\bField\(\s*[^\sa-z.]`)
	saysReadOnly = regexp.MustCompile(`\b(read_only|dump_only|auto_now(_add)?|primary_key)\s*=\s*True|editable\s*=\s*False|MethodField|ReadOnlyField|READ_ONLY|@(Id|GeneratedValue|JsonIgnore)\b`)
)

func parseField(l language, text, notes string) (f field, ok bool) {
	var match []string
	switch l {
	case golang:
		if match = goField.FindStringSubmatch(text); match == nil || match[1] == "" && strings.ContainsAny(match[2], " \t") {
			return f, false
		}
		f = field{name: match[1], kind: strings.TrimPrefix(match[2], "*"), notes: match[3]}
	case java:
		if match = javaField.FindStringSubmatch(text); match == nil {
			return f, false
		}
		f = field{name: match[2], kind: match[1], notes: notes}
	default:
		if match = namedField.FindStringSubmatch(text); match == nil {
			return f, false
		}
		f = field{name: match[1], kind: match[4], notes: notes}
		if match[3] == "=" && (!fieldCall.MatchString(f.kind) || f.name == "model_config") {
			return f, false
		}
		kind, fallback, hasDefault := strings.Cut(f.kind, " = ")
		if hasDefault && match[3] == ":" && !strings.Contains(kind, "{") {
			f.kind, f.notes = kind, notes+" "+fallback
		}
		isTyped := l == python && match[3] == ":" || strings.Contains(notes, "@Is")
		f.presumed = strictField.MatchString(f.kind) || isTyped && match[2] != "?" && (!hasDefault || strings.HasPrefix(fallback, "Field("))
	}
	if renamed := wireName.FindStringSubmatch(f.own()); renamed != nil {
		f.name = renamed[1]
	}
	return f, f.name != "-"
}

// own is what the field says of itself, without the fields of an object that is written in place.
func (f field) own() string {
	if at := inlineObject.FindStringIndex(masked(f.kind)); at != nil {
		_, after := enclosed(f.kind[at[1]-1:])
		return f.kind[:at[1]-1] + after + " " + f.notes
	}
	return f.kind + " " + f.notes
}

func (f field) isReadOnly() bool { return saysReadOnly.MatchString(f.own()) }

func (f field) isRequired() bool {
	own := f.own()
	return !f.isReadOnly() && (saysRequired.MatchString(own) || f.presumed && !saysOptional.MatchString(own))
}

// kinds are the words for each kind of scalar. The first that a field uses decides, so the narrow come first.
var kinds = []struct{ words, jsonType, format string }{
	{"email", openapi3.TypeString, "email"},
	{"url|uri|urlfield", openapi3.TypeString, "uri"},
	{"uuid|uuid4|guid|uuidfield", openapi3.TypeString, "uuid"},
	{"datetime|time|instant|timestamp|iso8601|date string", openapi3.TypeString, "date-time"},
	{"date", openapi3.TypeString, "date"},
	{"bool|boolean", openapi3.TypeBoolean, ""},
	{"int|integer|long|short|conint|int8|int16|int32|int64|uint|uint8|uint16|uint32|uint64", openapi3.TypeInteger, ""},
	{"number|float|float32|float64|double|decimal|confloat", openapi3.TypeNumber, ""},
	{"string|str|constr|char|text|slug|choice|regex|auto field", openapi3.TypeString, ""},
}

var (
	choices  = regexp.MustCompile(`(?:\b(?:enum|valid|oneOf|OneOf|IsIn)\(\s*\[?|\bLiteral\[|\bchoices\s*=\s*[(\[\s]*|^)(["'][^)\]]*)`)
	oneOfTag = regexp.MustCompile(`\boneof=([\w -]+)`)
	bound    = regexp.MustCompile(`(?i)\b(min|max|gte?|ge|lte?|le)(?:_?(?:length|len|value))?\s*[=(]\s*(\d+)`)
	lengths  = regexp.MustCompile(`\bLength\((\d+)(?:,\s*(\d+))?`)
	pattern  = regexp.MustCompile(`\b(?:regexp?|pattern)\s*=\s*r?"((?:[^"\\]|\\.)*)"|\b(?:regex|pattern|[mM]atches)\(/(.+?)/[a-z]*[,)]`)
	// ruleTag finds the rules in a Go tag, whose other parts hold names.
	ruleTag = regexp.MustCompile(`\b(?:validate|binding):"([^"]*)"`)
)

func scalar(kind, notes string) *openapi3.Schema {
	said := kind + " " + notes
	if listed := choices.FindStringSubmatch(said); listed != nil {
		return oneOf(texts(listed[1]))
	}
	if listed := oneOfTag.FindStringSubmatch(notes); listed != nil && strings.Contains(kind, "string") {
		return oneOf(strings.Fields(listed[1]))
	}
	words := " " + strings.Join(values.Words(masked(said)+" "+ruleTag.FindString(notes)), " ") + " "
	for _, k := range kinds {
		if slices.ContainsFunc(strings.Split(k.words, "|"), func(word string) bool { return strings.Contains(words, " "+word+" ") }) {
			schema := &openapi3.Schema{Type: &openapi3.Types{k.jsonType}, Format: k.format}
			constrain(schema, said)
			return schema
		}
	}
	return nil
}

func oneOf(options []string) *openapi3.Schema {
	schema := openapi3.NewStringSchema()
	for _, option := range options {
		schema.Enum = append(schema.Enum, option)
	}
	return schema
}

func constrain(schema *openapi3.Schema, said string) {
	limits := bound.FindAllStringSubmatch(said, -1)
	if both := lengths.FindStringSubmatch(said); both != nil {
		limits = append(limits, []string{"", "min", both[1]}, []string{"", "max", both[2]})
	}
	for _, limit := range limits {
		name := strings.ToLower(limit[1])
		n, err := strconv.ParseInt(limit[2], 10, 32)
		n += map[string]int64{"gt": 1, "lt": -1}[name]
		switch isLeast, isText := name == "min" || name[0] == 'g', schema.Type.Is(openapi3.TypeString); {
		case err != nil || n < 0:
		case isText && isLeast:
			schema.WithMinLength(n)
		case isText:
			schema.WithMaxLength(n)
		case isLeast:
			schema.WithMin(float64(n))
		default:
			schema.WithMax(float64(n))
		}
	}
	if found := pattern.FindStringSubmatch(said); found != nil {
		schema.Pattern = cmp.Or(strings.ReplaceAll(found[1], `\\`, `\`), found[2])
	}
}

// texts lists the contents of the strings in some code.
func texts(code string) (all []string) {
	for _, text := range quotedText.FindAllString(code, -1) {
		all = append(all, text[1:len(text)-1])
	}
	return all
}
