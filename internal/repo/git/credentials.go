package git

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// TokenSource gives a token that reads the repository at url, or "" to fetch it with none. revoke,
// which may be nil, is called after the fetch.
type TokenSource func(ctx context.Context, url string) (token string, revoke func(), err error)

// WithTokens returns r with a source of tokens for private submodules. It is asked only about URLs on
// the server that r was fetched from.
func (r *Repo) WithTokens(source TokenSource) *Repo {
	with := *r
	with.tokens = func(ctx context.Context, address string) (string, func(), error) {
		if server := webServer(address); server == "" || server != webServer(r.Origin(ctx)) {
			return "", nil, nil
		}
		return source(ctx, address)
	}
	return &with
}

// webServer returns the scheme, host and port of an HTTP URL, and "" for any other.
func webServer(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// sshURL matches ssh://git@host:22/path and git@host:path.
var sshURL = regexp.MustCompile(`^(?:(?:git\+)?ssh://(?:[^@/]+@)?([\w.-]+)(?::\d+)?/|[\w.-]+@([\w.-]+):/?)(.+)$`)

// addresses lists where to try a submodule. A server or a CI job has no SSH key, so an SSH URL is also
// tried over HTTPS: first, when that is how the parent came from the same host.
func addresses(origin, declared string) []string {
	address := resolveURL(origin, declared)
	match := sshURL.FindStringSubmatch(address)
	if match == nil {
		return []string{address}
	}
	host, path := match[1]+match[2], match[3]
	if parent, err := url.Parse(webServer(origin)); err == nil && strings.EqualFold(parent.Hostname(), host) {
		return []string{webServer(origin) + "/" + path, address}
	}
	return []string{address, "https://" + host + "/" + path}
}

// withToken makes git send the token as a header to that URL alone. In the environment it is in no
// command line and no file.
func withToken(env []string, address, token string) []string {
	credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
	return withSetting(env, "http."+address+".extraHeader", "Authorization: Basic "+credentials)
}

// withSetting adds to the config that the environment already gives git.
func withSetting(env []string, key, value string) []string {
	count := 0
	for _, entry := range env {
		if text, ok := strings.CutPrefix(entry, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(text)
		}
	}
	return append(slices.Clip(env), fmt.Sprintf("GIT_CONFIG_COUNT=%d", count+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
}
