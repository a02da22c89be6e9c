package config

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v4"
)

// json reads any YAML value as JSON, keeping the order of keys and the digits of numbers.
func (v value) json() json.RawMessage {
	if v.node == nil {
		return json.RawMessage("null")
	}
	var parts []string
	switch v.node.Kind {
	case yaml.MappingNode:
		for _, entry := range v.entries() {
			parts = append(parts, string(jsonString(entry.name))+":"+string(entry.json()))
		}
		return json.RawMessage("{" + strings.Join(parts, ",") + "}")
	case yaml.SequenceNode:
		for _, item := range v.items() {
			parts = append(parts, string(item.json()))
		}
		return json.RawMessage("[" + strings.Join(parts, ",") + "]")
	}
	text, tag := v.template(), v.node.ShortTag()
	switch {
	case tag == "!!bool" && json.Valid([]byte(strings.ToLower(text))):
		return json.RawMessage(strings.ToLower(text))
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(text)):
		return json.RawMessage(text)
	default: // also 007, +4412345 and 2024-01-31, which are not numbers to their writer
		return jsonString(text)
	}
}

// body reads a request's body, written as YAML or as JSON inside a string.
func (v value) body() json.RawMessage {
	if v.node == nil {
		return nil
	}
	data, text := v.json(), strings.TrimSpace(v.node.Value)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return data
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil {
		v.failf(`the text is not valid JSON; write the body as keys and values, with "${NAME}" in quotes`)
	}
	return compact.Bytes()
}

func jsonString(s string) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return bytes.TrimSpace(out.Bytes())
}

// jsonObject is one level of a JSON object.
type jsonObject map[string]json.RawMessage

// mergeJSON lays over on top of under. Objects merge key by key; anything else is replaced.
func mergeJSON(under, over json.RawMessage) json.RawMessage {
	if len(over) == 0 {
		return under
	}
	var lower, upper jsonObject
	if json.Unmarshal(under, &lower) != nil || json.Unmarshal(over, &upper) != nil || lower == nil || upper == nil {
		return over
	}
	for key, data := range upper {
		lower[key] = mergeJSON(lower[key], data)
	}
	merged, err := json.Marshal(lower)
	if err != nil {
		return over
	}
	return merged
}
