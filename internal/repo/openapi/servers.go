package openapi

import (
	"path"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

var (
	localHost = regexp.MustCompile(`^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:|$)`)
	// A first segment that stands for a host, although no scheme comes before it.
	bareHost = regexp.MustCompile(`^(localhost|\$?\{.*\}|.*:(\d+|\{.*\})|[^.].*\.[A-Za-z]{2,}|\d+(\.\d+){3})$`)
)

// basePath is the path of the server's URL, with no trailing slash. A local server is preferred to
// the first, since the others may sit behind a gateway that adds a prefix.
func basePath(servers openapi3.Servers, folder string) string {
	var chosen string
	for i, server := range servers {
		host, prefix := splitServer(expand(server), folder)
		if localHost.MatchString(host) {
			return prefix
		}
		if i == 0 {
			chosen = prefix
		}
	}
	return chosen
}

func expand(server *openapi3.Server) string {
	return placeholder.ReplaceAllStringFunc(strings.TrimSpace(server.URL), func(match string) string {
		variable := server.Variables[match[1:len(match)-1]]
		switch {
		case variable == nil:
			return match
		case variable.Default == "" && len(variable.Enum) > 0:
			return variable.Enum[0]
		}
		return variable.Default
	})
}

// splitServer does not use net/url, which refuses the placeholders that hosts often hold.
func splitServer(address, folder string) (host, prefix string) {
	address, _, _ = strings.Cut(address, "#")
	address, _, _ = strings.Cut(address, "?")
	first, rest, _ := strings.Cut(address, "/")
	switch {
	case address == "":
	case (first == "" || strings.HasSuffix(first, ":")) && strings.HasPrefix(rest, "/"):
		host, prefix, _ = strings.Cut(rest[1:], "/")
	case first == "" || bareHost.MatchString(first):
		host, prefix = first, rest
	default:
		prefix = path.Join(folder, address)
	}
	return host, strings.TrimSuffix(path.Clean("/"+prefix), "/")
}
