package slashcmd

import (
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	commands := map[string]string{
		"/loadtest":                             "",
		"/LoadTest":                             "",
		"  /loadtest  \r\n":                     "",
		"\ufeff/loadtest":                       "",
		"/loadtest\tCANCEL":                     "CANCEL",
		"/loadtest\u00a0the   checkout\x00flow": "the checkout flow",
		"/loadtest *all* of `orders`":           "*all* of `orders`",
		"Looks good.\r\n/loadtest help\r\nBye":  "help",
		"Looks good.\n     /loadtest":           "",
		"> quoted\n/loadtest":                   "",
		"> quoted\n\n/loadtest":                 "",
		"```\ncode\n```\n/loadtest":             "",
		"- one\n- two\n/loadtest":               "",
		"/loadtest\n---\nSent from my phone":    "",
		"/loadtest first\n/loadtest second":     "first",
	}
	for comment, want := range commands {
		if got, ok := Find(comment); !ok || got != want {
			t.Errorf("Find(%q) = %q, %v; want %q", comment, got, ok, want)
		}
	}
	for _, comment := range []string{
		"", "please /loadtest", "/loadtests", "/loadtest/x", "`/loadtest`", "# /loadtest", "- /loadtest",
		"> /loadtest", " >/loadtest", "> quoted\n> /loadtest", "- item\n  > /loadtest",
		"```\n/loadtest\n```", "~~~sh\n/loadtest\n~~~", "````\n```\n/loadtest\n````", "```\n/loadtest",
		"Try:\n\n    /loadtest", "1. Try:\n   ```\n   /loadtest\n   ```", "`a\n/loadtest b`",
		"<!--\n/loadtest\n-->", "text <!--\n/loadtest\n-->", "<pre>\n/loadtest\n</pre>", "<blockquote>\n/loadtest\n</blockquote>",
	} {
		if got, ok := Find(comment); ok {
			t.Errorf("Find(%q) = %q; want no command", comment, got)
		}
	}
}

func TestParse(t *testing.T) {
	sha := strings.Repeat("ab12", 10)
	for words, want := range map[string]Command{
		"":                   {Run, ""},
		"the checkout flow":  {Run, "the checkout flow"},
		"cancel an order":    {Run, "cancel an order"},
		"help articles":      {Run, "help articles"},
		"facade":             {Run, "facade"},
		"fixtures":           {Run, "fixtures"},
		"Cancel":             {Cancel, ""},
		"cancel, please":     {Cancel, ""},
		"HELP":               {Help, ""},
		strings.ToUpper(sha): {Approve, sha},
		"`" + sha + "` lgtm": {Approve, sha},
		sha[:7]:              {Approve, sha[:7]},
		"accept it is fine":  {Accept, "it is fine"},
		"Ask: why?":          {Ask, "why?"},
		"fix":                {Fix, ""},
		"LEARN The `Pool`":   {Learn, "The `Pool`"},
		"confirm 1a2b3c4d5e": {Confirm, "1a2b3c4d5e"},
		"forget":             {Forget, ""},
	} {
		if got := Parse(words); got != want {
			t.Errorf("Parse(%q) = %v, want %v", words, got, want)
		}
	}
}
