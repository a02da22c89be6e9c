package sandbox

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// destination is a host, by name or address, and a port.
type destination struct {
	host string
	port int
}

func (d destination) String() string { return net.JoinHostPort(d.host, strconv.Itoa(d.port)) }

// same takes the spellings of loopback for one host.
func (d destination) same(other destination) bool {
	return d.port == other.port && (d.host == other.host || d.isLoopback() && other.isLoopback())
}

func (d destination) isLoopback() bool {
	address, err := netip.ParseAddr(d.host)
	return d.host == "localhost" || err == nil && address.IsLoopback()
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ssh": "22", "git": "9418", "socks5": "1080", "socks5h": "1080"}

// parseDestination reads a URL, or host:port.
func parseDestination(text string) (destination, bool) {
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return destination{}, false
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), defaultPorts[parsed.Scheme]), 10, 16)
	return destination{strings.ToLower(parsed.Hostname()), int(port)}, err == nil && port > 0 && parsed.Hostname() != ""
}

var (
	urlPattern = regexp.MustCompile(`\b(?:https?|ssh|git|socks5h?)://[^\s"'<>,|/]+`)
	// splitProxy is how Maven's and Gradle's settings, and Java's options, name a proxy.
	splitProxy    = regexp.MustCompile(`(?:<host>|\.proxyHost *=)\s*([\w.-]+)(?s:.*?)(?:<port>|\.proxyPort *=)\s*(\d+)`)
	proxyVariable = regexp.MustCompile(`(?i)^(?:https?|all)_proxy=(.+)`)
)

// destinationsIn finds the hosts that a settings file or a variable names.
func destinationsIn(text string) (found []destination) {
	candidates := urlPattern.FindAllString(text, -1)
	for _, match := range splitProxy.FindAllStringSubmatch(text, -1) {
		candidates = append(candidates, match[1]+":"+match[2])
	}
	for _, candidate := range candidates {
		if d, ok := parseDestination(candidate); ok {
			found = append(found, d)
		}
	}
	return found
}

// proxiesIn also finds a proxy that is given with no scheme.
func proxiesIn(environ []string) (found []destination) {
	for _, entry := range environ {
		if match := proxyVariable.FindStringSubmatch(entry); match != nil {
			if d, ok := parseDestination(match[1]); ok {
				found = append(found, d)
			}
		}
	}
	return found
}
