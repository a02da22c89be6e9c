package config

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
)

// credentialName is narrower than secretName, since a project_key or an author is no secret.
var credentialName = regexp.MustCompile(`(?i)((api|access|app)[_-]?key|secret|token|password)$`)

func (s *sourceReader) readDeclared(source *Source, shipped Declaration) {
	source.Declaration = shipped
	shared := s.readWith(s.get("with"), shipped)
	for _, entry := range s.get("accounts").entries() {
		with := maps.Clone(shared)
		maps.Copy(with, s.readWith(entry, shipped))
		source.Accounts = append(source.Accounts, Account{Name: entry.name, With: with})
	}
	if len(source.Accounts) == 0 {
		source.Accounts = []Account{{With: shared}}
	}
	if source.Kind == KindMCP {
		source.Declaration = readCalls(s.section, slices.Collect(maps.Keys(source.Accounts[0].With)))
	}
	for _, account := range source.Accounts {
		for _, parameter := range source.Declaration.Parameters {
			if account.With[parameter.Name] != nil {
				continue
			}
			account.With[parameter.Name] = parameter.Default
			if parameter.Default == nil {
				s.get("with").child(parameter.Name).require(parameter.Meaning)
			}
		}
	}
}

func (s *sourceReader) readWith(v value, shipped Declaration) map[string]json.RawMessage {
	with, section := map[string]json.RawMessage{}, v.section()
	for _, parameter := range shipped.Parameters {
		section.get(parameter.Name)
	}
	for _, entry := range section.found {
		if shipped.Parameters == nil {
			section.get(entry.name)
		}
		data, err := ExpandJSON(entry.parameter(shipped), s.lookup)
		if unset, ok := errors.AsType[*UnsetError](err); ok {
			entry.failf("the variable %s is not set; export it where loadgate runs", unset.Names[0])
		}
		if entry.node != nil {
			with[entry.name] = data
		}
		if text := ""; credentialName.MatchString(entry.name) && json.Unmarshal(data, &text) == nil {
			s.secrets = append(s.secrets, text)
		}
	}
	return with
}

// parameter reads a value as the type that the tool takes, so that `project: 42` is still text.
func (v value) parameter(shipped Declaration) json.RawMessage {
	i := slices.IndexFunc(shipped.Parameters, func(p Parameter) bool { return p.Name == v.name })
	if i < 0 {
		return v.json()
	}
	if !shipped.Parameters[i].List {
		return jsonString(v.text())
	}
	list, _ := json.Marshal(v.texts()) // Strings always encode.
	return list
}
