package slashcmd

import (
	"strings"
	"testing"
)

func FuzzCommand(f *testing.F) {
	for _, seed := range []string{
		"", "/loadtest", "/LoadTest\tCANCEL, please", "\ufeff/loadtest accept it is\u00a0fine\r\n", "/loadtest " + strings.Repeat("aB12", 10),
		"> quoted\n/loadtest ask why", "```\n/loadtest\n```", "<!--\n/loadtest\n-->", "- a\n\n  /loadtest \x00\xff", "/loadtest " + strings.Repeat("word ", 2000),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		words, found := Find(comment)
		if !found {
			return
		}
		if fields := strings.Fields(words); words != strings.Join(fields, " ") || len(fields) > maxWords {
			t.Errorf("the words are not one short line: %q", words)
		}
		if command := Parse(words); command.Verb == Approve && !strings.Contains(strings.ToLower(words), command.Argument) {
			t.Errorf("%q approves %s", words, command.Argument)
		}
		quoted := "> " + strings.NewReplacer("\n", "\n> ", "\r", "\r> ").Replace(comment)
		if words, found := Find(quoted); found {
			t.Errorf("quoting left the command %q", words)
		}
	})
}
