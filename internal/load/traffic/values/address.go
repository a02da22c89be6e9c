package values

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// Nowhere is the origin of every generated web address. Its domain is reserved and never resolves.
	// In a run, the k6 runtime puts loadgate's own listener in its place.
	Nowhere      = "https://" + nowhereHost
	nowhereHost  = "loadgate.invalid"
	reservedHost = "host.example.com"
)

var (
	origin         = regexp.MustCompile(`(?i)(\b[a-z][a-z\d+.-]*:|^)//[^\s/?#"'<>()\\]+`)
	mailDomain     = regexp.MustCompile(`(?i)[\w.+-]@[\p{L}\d-]+(\.[\p{L}\d-]+)*\.\p{L}{2,}`)
	reservedDomain = regexp.MustCompile(`(?i)(^|\.)(example\.(com|net|org)|example|test|invalid)$`)
	leadingHost    = regexp.MustCompile(`(?i)^(localhost|\d+(\.\d+){3}|\[[\da-f:]+\]|([a-z\d-]+\.)+[a-z]{2,})\b`)
	ipv4           = regexp.MustCompile(`^[\d.]+$`)
	namesHost      = ending(`url|uri|website|link|host(_?name)?|domain|server|endpoint|proxy|ip(_address)?`)
)

// harmless points the addresses in a text away from real systems. A spec's examples often name the
// team's own servers and mailboxes, which a service may call.
func harmless(text, name, format string) string {
	text = origin.ReplaceAllStringFunc(text, func(found string) string {
		scheme, _, _ := strings.Cut(strings.ToLower(found), "//")
		if slices.Contains([]string{"http:", "https:", ""}, scheme) {
			return Nowhere
		}
		return scheme + "//" + nowhereHost
	})
	text = mailDomain.ReplaceAllStringFunc(text, func(found string) string {
		local, domain, _ := strings.Cut(found, "@")
		if reservedDomain.MatchString(domain) {
			return found
		}
		return local + "@example.com"
	})
	host := leadingHost.FindString(text)
	isHost := namesHost.MatchString(snake(name)) || slices.Contains([]string{"uri", "hostname", "ipv4"}, format)
	switch {
	case host == "" || !isHost || reservedDomain.MatchString(host):
		return text
	case ipv4.MatchString(host):
		return samples["ipv4"][0] + text[len(host):]
	}
	return reservedHost + text[len(host):]
}

// harmlessForm is harmless for a series. It reports false when the varying part is in an address's
// host, which could then be anybody's.
func harmlessForm(form Form, name, format string) (Form, bool) {
	form = slices.Clone(form)
	for i := range form {
		form[i].Text = harmless(form[i].Text, name, format)
	}
	return form, form.Nth(1) == harmless(form.Nth(1), name, format)
}
