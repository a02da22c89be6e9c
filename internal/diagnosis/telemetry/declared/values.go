package declared

import (
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/repo/config"
)

var (
	// plainWord has no quote, backslash, space, wildcard or comment mark. The query language of a
	// declared tool is unknown, so a value that needs escaping is not sent at all.
	plainWord   = regexp.MustCompile(`^\w+([./:-]\w+)*$`)
	plainNumber = regexp.MustCompile(`^-?\d{1,18}(\.\d{1,18})?$`)
)

// values holds what each placeholder stands for, as JSON.
type values map[string]json.RawMessage

func (v values) setWord(name, word string) {
	if plainWord.MatchString(word) && len(word) <= 200 {
		v[name] = text(word)
	}
}

func text(s string) json.RawMessage {
	encoded, _ := json.Marshal(s) // A string always encodes.
	return encoded
}

func runValues(q source.Query) values {
	from, to := q.Seconds()
	v := values{
		"start": text(time.Unix(from, 0).UTC().Format(time.RFC3339)), "start_epoch": strconv.AppendInt(nil, from, 10),
		"end": text(time.Unix(to, 0).UTC().Format(time.RFC3339)), "end_epoch": strconv.AppendInt(nil, to, 10),
	}
	v.setWord("service", q.Identity.Service)
	v.setWord("base", q.Base.Commit)
	v.setWord("head", q.Head.Commit)
	return v
}

func ticketValues(key string) values {
	v := values{}
	v.setWord("key", key)
	if number, err := strconv.ParseUint(key, 10, 53); err == nil {
		v["key_number"] = strconv.AppendUint(nil, number, 10)
	}
	return v
}

// with adds the operator's values, which may themselves hold the run's placeholders.
func (v values) with(account config.Account) values {
	all := maps.Clone(v)
	for name, data := range account.With {
		// One that cannot be filled in stays absent, which matters only to a call that uses it.
		if filled, err := v.fill(gjson.ParseBytes(data)); err == nil {
			all[name] = filled
		}
	}
	return all
}

// fill replaces the placeholders in every string. A string that is one placeholder takes its
// value's type, and a key whose value is then null is left out.
func (v values) fill(node gjson.Result) (json.RawMessage, error) {
	switch {
	case node.IsObject():
		object := map[string]json.RawMessage{}
		for key, child := range node.Map() {
			filled, err := v.fill(child)
			if err != nil {
				return nil, err
			}
			if string(filled) != "null" {
				object[key] = filled
			}
		}
		return json.Marshal(object)
	case node.IsArray():
		list := []json.RawMessage{}
		for _, child := range node.Array() {
			filled, err := v.fill(child)
			if err != nil {
				return nil, err
			}
			list = append(list, filled)
		}
		return json.Marshal(list)
	case node.Type == gjson.String:
		return v.fillString(node.Str)
	default:
		return json.RawMessage(node.Raw), nil
	}
}

func (v values) fillString(template string) (json.RawMessage, error) {
	for _, found := range config.Placeholder.FindAllStringSubmatch(template, -1) {
		value, known := v[found[1]]
		if !known {
			return nil, source.Lastingf("it needs `%s`, which has no value here that is safe in a query; a service's name may hold letters, digits and _ . / : -", found[1])
		}
		if found[0] == template {
			return value, nil
		}
	}
	return text(config.Placeholder.ReplaceAllStringFunc(template, func(found string) string {
		return gjson.ParseBytes(v[config.Placeholder.FindStringSubmatch(found)[1]]).String()
	})), nil
}
