package run

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/loadgate/loadgate/pipeline"
)

// ranScript is the script that k6 was given, which a later loadgate would write differently.
type ranScript struct {
	ScriptHash string `json:"script_sha256,omitempty"`
	// ScriptText is in one entry alone, that of the step which settled it: it outweighs all other facts.
	ScriptText string `json:"script_text,omitempty"`
}

func hashScript(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (f *facts) recordScripts(after pipeline.Action) {
	for _, s := range f.Subjects {
		s.ScriptText = ""
		settled := after == pipeline.RunTest || after == pipeline.ValidateScript && s.Validation == nil
		if !settled || s.Plan == nil {
			continue
		}
		text := s.Plan.Script()
		if hash := hashScript(text); hash != s.ScriptHash {
			s.ranScript = ranScript{hash, text}
		}
	}
}

// Rewritten reports whether Script is not the one that ran, since another version of loadgate wrote that.
func (s ServiceView) Rewritten() bool {
	return s.ScriptHash != "" && s.ScriptHash != hashScript(s.Script)
}

// RecallScripts replaces each rewritten script with the one that ran, if the entries hold it.
func (v *View) RecallScripts(entries []pipeline.Entry) {
	for _, e := range slices.Backward(entries) {
		if e.State.Stage != pipeline.ValidateScript && e.State.Stage != pipeline.RunTest {
			continue
		}
		if !slices.ContainsFunc(v.Services, ServiceView.Rewritten) {
			return
		}
		var recorded struct{ Subjects []ranScript }
		_ = json.Unmarshal(e.State.Facts, &recorded) // Facts that cannot be read hold no script.
		for i, service := range v.Services {
			holds := func(s ranScript) bool { return s.ScriptText != "" && s.ScriptHash == service.ScriptHash }
			if at := slices.IndexFunc(recorded.Subjects, holds); at >= 0 {
				v.Services[i].Script = recorded.Subjects[at].ScriptText
			}
		}
	}
}
