package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// probeTimeout moves on from a request that a starting service has dropped.
const probeTimeout = 10 * time.Second

// Probe is the request that asks whether a service is ready.
type Probe struct {
	Route string
	// Host, unless empty, is sent in place of the address.
	Host string
	// Redactor cleans the reply that an error quotes. It may be nil.
	Redactor *redact.Redactor
}

// proberOn counts a redirect as an answer, and never follows it to wherever it may lead.
func proberOn(network *sandbox.Network) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: network.Dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       probeTimeout,
	}
}

func (p Probe) accepts(status int) bool {
	if p.Route == "" {
		return status < http.StatusBadGateway || status > http.StatusGatewayTimeout
	}
	return status >= http.StatusOK && status < http.StatusBadRequest
}

func (p Probe) send(ctx context.Context, network *sandbox.Network, baseURL string) error {
	route := "/" + strings.TrimPrefix(p.Route, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(baseURL, "/")+route, nil)
	if err != nil {
		return fmt.Errorf("%q is not a route", route)
	}
	request.Host = cmp.Or(p.Host, request.Host)
	request.Header.Set("Accept", "*/*")
	response, err := proberOn(network).Do(request)
	if err != nil {
		return fmt.Errorf("GET %s got no answer: %w", route, cmp.Or(errors.Unwrap(err), err)) // without the URL, which may hold a password
	}
	defer response.Body.Close()
	if p.accepts(response.StatusCode) {
		return nil
	}
	const mostRead = 16 << 10
	body, _ := io.ReadAll(io.LimitReader(response.Body, mostRead))
	message := fmt.Sprintf("GET %s answered %d", route, response.StatusCode)
	words := p.wordsOf(body)
	if words != "" {
		message += " and said " + format.Quote(words)
	}
	return errors.New(message + "; " + probeRemedy(response.StatusCode, words))
}

var (
	markup    = regexp.MustCompile(`(?is)<(style|script)\b.*?(</(style|script)>|$)|<[^>]*>`)
	aboutHost = regexp.MustCompile(`(?i)\bhost(s|name)?\b|DisallowedHost|_HOSTS?\b`)
)

// wordsOf is a reply's text on one line.
func (p Probe) wordsOf(body []byte) string {
	text := cmp.Or(p.Redactor, redact.New()).String(strings.ToValidUTF8(string(body), ""))
	return strings.Join(strings.Fields(markup.ReplaceAllString(terminalEscapes.ReplaceAllString(text, ""), " ")), " ")
}

func probeRemedy(status int, words string) string {
	const nameHost = "name the Host that it wants, as in `auth: {headers: {Host: api.example.com}}`"
	switch {
	case status >= http.StatusInternalServerError:
		return "it has not finished starting, or something that it depends on has failed"
	case status == http.StatusMisdirectedRequest || aboutHost.MatchString(words):
		return nameHost
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "`ready` must name a route that needs no login"
	case status == http.StatusBadRequest:
		return "if it serves certain hosts alone, " + nameHost
	default:
		return "`ready` must name a route that answers GET with 2xx or 3xx"
	}
}

// HostIn returns the Host among the config's headers, filled in, or "".
func HostIn(headers map[string]string, lookup func(name string) (string, bool)) string {
	for name, value := range headers {
		if strings.EqualFold(name, "Host") {
			host, _ := config.Expand(value, lookup) // an unset variable is reported before anything starts
			return host
		}
	}
	return ""
}
