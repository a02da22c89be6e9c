package untraced

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

const phpText = `\s*["']([^"']*)["']`

var (
	phpRoute    = regexp.MustCompile(`^(?:Route::(?:\w+\([^)]*\)->)*|Flight::|\$(?:app|group|router|r)->)` + verbs + `\(` + phpText + `\s*,`)
	phpPrefix   = regexp.MustCompile(`(?:\bprefix\(|["']prefix["']\s*=>|->group\(|->mount\()` + phpText)
	phpResource = regexp.MustCompile(`^Route::(?:apiR|r)esource\(` + phpText)
	// symfonyRoute is an attribute of a method or, when it is not indented, of its class.
	symfonyRoute   = regexp.MustCompile(`^#\[Route\((?:path:)?` + phpText)
	symfonyMethods = regexp.MustCompile(`methods: *(\[[^\]]*|\S+)`)
	upperVerb      = regexp.MustCompile(strings.ToUpper(verbs))
	phpOptional    = strings.NewReplacer("?}", "}", "[/]", "")
)

// readPHP knows Laravel, Lumen, Slim and Symfony's attributes.
func readPHP(l *listing, s source) {
	if s.file == "routes/api.php" {
		l.open(wholeFile, "/api")
	}
	l.each(s.text, func(line, rest string, indent int) {
		switch route := phpRoute.FindStringSubmatch(line); {
		case route != nil:
			l.add(route[1], l.under(phpOptional.Replace(route[2])))
		case phpResource.MatchString(line):
			collection := l.under(group(phpResource, line))
			options, _, _ := strings.Cut(rest, ";")
			l.addResource(collection, path.Join(collection, "{id}"), options)
		case phpPrefix.MatchString(line):
			l.open(indent, l.under(group(phpPrefix, line)))
		case symfonyRoute.MatchString(line) && indent == 0:
			l.open(wholeFile, group(symfonyRoute, line))
		case symfonyRoute.MatchString(line):
			for _, method := range upperVerb.FindAllString(cmp.Or(group(symfonyMethods, line), "GET"), -1) {
				l.add(method, l.under(group(symfonyRoute, line)))
			}
		}
	})
}
