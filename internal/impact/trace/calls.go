package trace

import (
	"regexp"
	"slices"
	"strings"
)

// callText matches a line that uses an HTTP client, or the client of a cache or a broker.
var callText = regexp.MustCompile(`\b(requests|httpx|aiohttp|axios|got|superagent|ky|resty)[.(]|\b(urlopen|fetch|HTTPS?Connection|create_connection)\(|` +
	`\bhttps?\.(Get|Post\w*|Head|NewRequest\w*|get|request)\(|\bHttpRequest\.|(?i:(client|redis|restTemplate|httpService|producer|stub)\.\w+\()`)

// quotedURL gives the host of a URL that starts a string.
var quotedURL = regexp.MustCompile("[\"'`]https?://(?:[^/@\\s\"'`]*@)?([a-zA-Z][\\w-]*(?:\\.[\\w-]+)*)[:/?\"'`]")

// CalledHosts lists the hosts that some code names in URLs, if it also uses a client. Nothing is looked up.
func CalledHosts(code string) []string {
	if !callText.MatchString(code) {
		return nil
	}
	var hosts []string
	for _, match := range quotedURL.FindAllStringSubmatch(code, -1) {
		hosts = append(hosts, strings.ToLower(match[1]))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
