// Package wire reaches a source over HTTP or MCP, with the operator's credentials, and words failures
// without its address, since they end up on a pull request.
package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/host/httpclient"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/text/redact"
)

const maxReply = 16 << 20

// TLS returns the settings by which the source's certificate is judged.
func TLS(cfg config.Source) (*tls.Config, error) {
	if cfg.CAFile == "" || cfg.Insecure {
		return &tls.Config{InsecureSkipVerify: cfg.Insecure}, nil
	}
	return httpclient.Trust(x509.NewCertPool(), cfg.CAFile, settings.URL(cfg.URL).Parsed().Hostname())
}

// StatusError is an answer that is no success.
type StatusError struct {
	Status int
	// Reason is the server's own, quoted, and may be empty.
	Reason string
	// credentials says which the server takes, and may be empty.
	credentials string
}

func (e *StatusError) Error() string {
	text := strings.TrimSuffix(fmt.Sprintf("it answered %d: %s", e.Status, e.Reason), ": ")
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		return text + strings.TrimSuffix("; its operator should check its credentials: "+e.credentials, ": ")
	case e.Status/100 == 3:
		return text + ", a redirect; its operator should set `url` to where that leads"
	default:
		return text
	}
}

// transport adds the credentials, bounds the reply, and makes an error of any answer but a success.
// So no redirect is followed, and the credentials go nowhere else.
type transport struct {
	source.Scribe
	cfg  config.Source
	next *http.Transport
	// broken is why no request can be made.
	broken error
}

func newTransport(cfg config.Source, redactor *redact.Redactor) *transport {
	redactor.Add(cfg.Secrets...)
	t := &transport{Scribe: source.Scribe{Source: cfg.Name, Redactor: redactor}, cfg: cfg}
	trusted, err := TLS(cfg)
	if err != nil {
		t.broken = source.Lastingf("its `ca_file` cannot be read")
	}
	t.next = httpclient.Transport(trusted)
	return t
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.broken != nil {
		return nil, t.broken
	}
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "loadgate")
	for name, value := range t.cfg.Headers {
		request.Header.Set(name, value)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, unreachable(err)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status says enough without it.
	failure := &StatusError{Status: response.StatusCode, Reason: t.reason(body), credentials: t.cfg.Declaration.Credentials}
	if status := failure.Status; status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return nil, failure
	}
	return nil, source.Lastingf("%w", failure)
}

// reason finds the message in the error bodies of Elasticsearch, JSON-RPC, MCP and Prometheus.
func (t *transport) reason(body []byte) string {
	for _, path := range []string{"error.root_cause.0.reason", "error.reason", "error.message", "result.content.0.text", "error", "message"} {
		if found := gjson.GetBytes(body, path); found.Type == gjson.String {
			return t.Quote(found.Str)
		}
	}
	return ""
}

// ErrTimeout is the error of a source that did not answer before the context ended.
var ErrTimeout = errors.New("it did not answer in time")

func unreachable(err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return ErrTimeout
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("it refused the connection")
	case errors.As(err, new(*net.DNSError)):
		return errors.New("its host's name does not resolve")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return source.Lastingf("its certificate is not trusted; its operator should set `ca_file` to its authority's certificate, or to its own to pin that")
	case errors.As(err, new(tls.RecordHeaderError)):
		return source.Lastingf("it does not speak TLS; its operator should check its `url`")
	case errors.As(err, new(*http.MaxBytesError)):
		return source.Lastingf("its reply is larger than %d MiB", maxReply>>20)
	default:
		return errors.New("the connection to it failed")
	}
}

// HTTP calls a source's JSON API.
type HTTP struct {
	source.Scribe
	transport *transport
}

// NewHTTP makes the source's secrets known to the redactor.
func NewHTTP(cfg config.Source, redactor *redact.Redactor) *HTTP {
	t := newTransport(cfg, redactor)
	return &HTTP{Scribe: t.Scribe, transport: t}
}

// Get asks for a path, with its query, under the source's URL.
func (h *HTTP) Get(ctx context.Context, path string) (gjson.Result, error) {
	return h.call(ctx, http.MethodGet, path, nil)
}

// Post sends JSON.
func (h *HTTP) Post(ctx context.Context, path string, body []byte) (gjson.Result, error) {
	return h.call(ctx, http.MethodPost, path, body)
}

func (h *HTTP) call(ctx context.Context, method, path string, body []byte) (_ gjson.Result, err error) {
	var reply []byte
	defer func(started time.Time) {
		h.Record(ctx, started, strings.TrimSpace(method+" "+path+" "+string(body)), reply, err)
	}(time.Now())
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(h.transport.cfg.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, source.Lastingf("its `url` is not valid")
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := h.transport.RoundTrip(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	if reply, err = io.ReadAll(response.Body); err != nil {
		return gjson.Result{}, unreachable(err)
	}
	if !gjson.ValidBytes(reply) {
		return gjson.Result{}, source.Lastingf("its reply is not JSON; its operator should check its `url`")
	}
	return gjson.ParseBytes(reply), nil
}

// Close drops the connections that were kept open.
func (h *HTTP) Close() error {
	h.transport.next.CloseIdleConnections()
	return nil
}
