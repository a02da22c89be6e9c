package untraced

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

const rubyName = `\(?\s*(?::(\w+)|["']([^"']*)["'])`

var (
	rubyRoute    = regexp.MustCompile(`^(?:app\.)?` + verbs + `\b` + rubyName)
	rubyPrefix   = regexp.MustCompile(`^(?:namespace|scope)\b` + rubyName + `|^scope\b.*\bpath: *["':]([\w/-]+)`)
	rubyResource = regexp.MustCompile(`^(resources?)\b` + rubyName)
	rubyBlock    = regexp.MustCompile(`\bdo\b|\{`)
	rubyParam    = regexp.MustCompile(`\bparam: *:(\w+)`)
)

// readRuby knows Rails' routes file and Sinatra.
func readRuby(l *listing, s source) {
	isRails := strings.Contains(s.file, "config/routes")
	l.each(s.text, func(line, _ string, indent int) {
		route, resource, inner := rubyRoute.FindStringSubmatch(line), rubyResource.FindStringSubmatch(line), l.inner()
		switch {
		case route != nil && !isRails && !rubyBlock.MatchString(line):
		case route != nil && strings.Contains(line, "on: :collection"):
			l.add(route[1], path.Join(inner.collection, route[2]+route[3]))
		case route != nil:
			l.add(route[1], l.under(route[2]+route[3]))
		case rubyPrefix.MatchString(line):
			l.open(indent, l.under(group(rubyPrefix, line)))
		case !isRails:
		case strings.HasPrefix(line, "collection "):
			l.open(indent, inner.collection)
		case strings.HasPrefix(line, "member "):
			l.open(indent, inner.member)
		case resource != nil:
			name := resource[2] + resource[3]
			opened := scope{indent, l.under(name), l.under(name), l.under(name)}
			if param := cmp.Or(group(rubyParam, line), "id"); resource[1] == "resources" {
				opened.member += "/{" + param + "}"
				opened.prefix += "/{" + strings.TrimSuffix(name, "s") + "_" + param + "}"
			}
			l.addResource(opened.collection, opened.member, line)
			l.open(indent, opened.prefix)
			l.scopes[len(l.scopes)-1] = opened
		}
	})
}
