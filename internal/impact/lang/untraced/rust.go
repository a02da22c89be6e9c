package untraced

import (
	"path"
	"regexp"
	"strings"
)

var (
	rustCall      = regexp.MustCompile(`(\.route|\bresource|\.at|\.nest|\bscope|\.mount)\(\s*"([^"]*)"`)
	rustAttribute = regexp.MustCompile(`^#\[(?:\w+::)?` + verbs + `\("([^"?]*)`)
	rustVerb      = regexp.MustCompile(`\b` + verbs + `\(`)
	rustItem      = regexp.MustCompile(`^(?:pub\S* )?(?:async )?(?:fn|let(?: mut)?) (\w+)`)
	rustNextItem  = regexp.MustCompile(`\bfn (\w+)`)
	// rustMounted is a router or a handler that is named where it is mounted.
	rustMounted = regexp.MustCompile(`\.(?:service|configure|merge)\(([\w:]+)`)
	rustNamed   = regexp.MustCompile(`^\s*,\s*(?:routes!\[([^\]]*)|([\w:]+))`)
	// rustAnyName is what every module calls its router, so that only the module's name tells them apart.
	rustAnyName = regexp.MustCompile(`^(routers?|routes|config(ure)?|init(_routes)?|scope|services?|app)$`)
	rustNextUse = regexp.MustCompile(`\.route\(\s*"|\.(at|nest|service|merge|layer)\(|;|\n\}`)
)

// readRust knows axum, actix-web, Rocket, Poem and Tide.
func readRust(l *listing, s source) {
	module := strings.TrimSuffix(strings.TrimSuffix(s.file, ".rs"), "/mod")
	l.open(wholeFile, l.mounts["mod "+path.Base(module)])
	l.each(s.text, func(line, rest string, indent int) {
		if prefix, mounted := l.mounts[group(rustItem, line)]; mounted {
			l.open(indent, prefix)
		}
		if match := rustAttribute.FindStringSubmatch(line); match != nil {
			if prefix, mounted := l.mounts[group(rustNextItem, rest)]; mounted {
				l.open(indent, prefix)
			}
			l.add(match[1], l.under(match[2]))
		}
		for _, at := range rustCall.FindAllStringSubmatchIndex(rest, -1) {
			if at[0] < len(line) {
				l.rustCall(rest[at[2]:at[3]], rest[at[4]:at[5]], rest[at[1]:], indent)
			}
		}
		for _, match := range rustMounted.FindAllStringSubmatch(line, -1) {
			l.mount(match[1])
		}
	})
}

func (l *listing) rustCall(function, route, after string, indent int) {
	if function == ".nest" || function == "scope" || function == ".mount" {
		l.open(indent, l.under(route))
		for name := range strings.SplitSeq(group(rustNamed, after), ",") {
			l.mount(strings.TrimSpace(name))
		}
		return
	}
	if end := rustNextUse.FindStringIndex(after); end != nil {
		after = after[:end[0]]
	}
	for _, verb := range rustVerb.FindAllStringSubmatch(after, -1) {
		l.add(verb[1], l.under(route))
	}
}

// mount gives the open prefix to what a path such as users::router names.
func (l *listing) mount(named string) {
	parts := strings.Split(named, "::")
	name, prefix := parts[len(parts)-1], l.under("")
	if len(parts) > 1 && rustAnyName.MatchString(name) {
		name = "mod " + parts[len(parts)-2]
	}
	if name != "" && name != "new" && name != "scope" && prefix != "/" && l.mounts[name] != prefix {
		l.mounts[name], l.moved = prefix, true
	}
}
