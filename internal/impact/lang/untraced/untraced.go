// Package untraced lists the routes of Rust, Ruby and PHP services, whose code is not traced. It goes by the
// look of the text: a prefix applies to the lines that are indented below it.
package untraced

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

// These bound the work on a large repository.
const (
	mostFiles  = 5000
	mostRoutes = 2000
)

var (
	readers   = map[string]func(*listing, source){".rs": readRust, ".rb": readRuby, ".ru": readRuby, ".php": readPHP}
	notServed = regexp.MustCompile(`(^|/)(vendor|node_modules|target|tests?|spec|features|examples?|benches|docs?)/|_(test|spec)\.\w+$|Test\.php$`)
	comment   = regexp.MustCompile(`(?m)^[ \t]*(//|#[^[]|\*|/\*).*$|(?s)#\[cfg\(test\)\]\s*mod \w+ \{.*`)
	plainPath = regexp.MustCompile(`^(/([\w.~-]|\{\w+\})*)+$`)
)

type source struct{ file, text string }

// Routes reads the files, whose names are relative to the service's folder.
func Routes(ctx context.Context, files []string, read func(file string) string) []endpoint.Endpoint {
	var sources []source
	for _, file := range files {
		if readers[path.Ext(file)] != nil && !notServed.MatchString(file) && len(sources) < mostFiles && ctx.Err() == nil {
			sources = append(sources, source{file, comment.ReplaceAllString(read(file), "")})
		}
	}
	// A router may be mounted in a file that is read later, or in one that is itself mounted.
	const mostNested = 4
	l := &listing{mounts: map[string]string{}}
	for range mostNested {
		l.routes, l.moved = nil, false
		for _, s := range sources {
			l.scopes, l.appendsRoot = nil, strings.Contains(s.text, "actix_web")
			readers[path.Ext(s.file)](l, s)
		}
		if !l.moved || ctx.Err() != nil {
			break
		}
	}
	slices.SortFunc(l.routes, endpoint.Compare)
	return slices.CompactFunc(l.routes, func(a, b endpoint.Endpoint) bool { return a.Key() == b.Key() })
}

type listing struct {
	routes []endpoint.Endpoint
	// mounts gives the prefix of a router by the name of its function, variable or module.
	mounts map[string]string
	moved  bool
	scopes []scope
	// appendsRoot marks a file whose framework reads "/" under "/books" as "/books/".
	appendsRoot bool
}

// scope is a prefix for what is indented further than the line that opened it.
type scope struct {
	indent int
	prefix string
	// collection and member are the paths of the resource that opened it, if one did.
	collection, member string
}

// wholeFile is the indentation of a scope that no line closes.
const wholeFile = -1

// each visits the lines that are not blank, with the text from there on.
func (l *listing) each(text string, visit func(line, rest string, indent int)) {
	const lookAhead = 400
	at := 0
	for line := range strings.Lines(text) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		rest := text[at+indent : min(len(text), at+len(line)+lookAhead)]
		if at += len(line); strings.TrimSpace(line) == "" || strings.TrimSpace(line) == "{" {
			continue
		}
		for len(l.scopes) > 0 && l.inner().indent >= indent {
			l.scopes = l.scopes[:len(l.scopes)-1]
		}
		visit(strings.TrimSpace(line), rest, indent)
	}
}

func (l *listing) inner() scope {
	if len(l.scopes) == 0 {
		return scope{}
	}
	return l.scopes[len(l.scopes)-1]
}

// under puts the prefixes that are open before a path. It keeps a slash at the end, which most routers insist on.
func (l *listing) under(route string) string {
	joined := path.Join("/", l.inner().prefix, route)
	if joined != "/" && strings.HasSuffix(route, "/") && (route != "/" || l.appendsRoot) {
		return joined + "/"
	}
	return joined
}

func (l *listing) open(indent int, prefix string) {
	const mostOpen, longestPrefix = 32, 1000
	if len(l.scopes) < mostOpen && len(prefix) < longestPrefix {
		l.scopes = append(l.scopes, scope{indent: indent, prefix: prefix})
	}
}

func (l *listing) add(method, route string) {
	if route = graph.Template(route); plainPath.MatchString(route) && len(l.routes) < mostRoutes {
		l.routes = append(l.routes, endpoint.Endpoint{Method: strings.ToUpper(method), Path: route})
	}
}

var (
	onlyActions   = regexp.MustCompile(`\bonly\b(?:\W|%i)*?(?:\[([^\]]*)|\(([^)]*)|:(\w+))`)
	exceptActions = regexp.MustCompile(`\bexcept\b(?:\W|%i)*?(?:\[([^\]]*)|\(([^)]*)|:(\w+))`)
)

// addResource adds the routes that Rails and Laravel make for a resource, less those that its options leave out.
func (l *listing) addResource(collection, member, options string) {
	only, except := group(onlyActions, options), group(exceptActions, options)
	for _, action := range []struct{ name, method, route string }{
		{"index", "GET", collection}, {"create|store", "POST", collection},
		{"show", "GET", member}, {"update", "PUT", member}, {"destroy", "DELETE", member},
	} {
		named := func(list string) bool {
			return slices.ContainsFunc(strings.Split(action.name, "|"), func(name string) bool { return strings.Contains(list, name) })
		}
		if (only == "" || named(only)) && !named(except) && (action.name != "index" || member != collection) {
			l.add(action.method, action.route)
		}
	}
}

// group is the first group of the pattern's first match that is not empty.
func group(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

const verbs = `(get|post|put|patch|delete)`
