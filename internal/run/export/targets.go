// Package export sends finished runs and their steps to Splunk's HTTP Event Collector, and to an
// OTLP receiver as traces.
package export

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadgate/loadgate/internal/host/httpclient"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Targets are where runs are sent. The zero value sends nothing.
type Targets struct {
	hec, otlp *target
	index     string
	redactor  *redact.Redactor
	// patience bounds a whole Send, retries included, so that a dead collector costs a run no more.
	patience time.Duration
}

type target struct {
	// variable names the target in errors, since its URL may hold a credential.
	variable string
	url      string
	header   http.Header
	client   *http.Client
}

// FromEnv reads the LOADGATE_HEC_ and LOADGATE_OTLP_ variables, and names every mistake in them.
func FromEnv(lookup func(string) (string, bool)) (Targets, error) {
	v, err := settings.Read[settings.Export](lookup)
	t := Targets{index: v.HECIndex, redactor: redact.New(), patience: 3 * time.Second}
	if err := errors.Join(err, t.readHEC(v), t.readOTLP(v)); err != nil || t.hec == nil && t.otlp == nil {
		return Targets{}, err
	}
	if err := cmp.Or(t.hec.connect(v.CAFile, v.HECURL), t.otlp.connect(v.CAFile, v.OTLPURL)); err != nil {
		return Targets{}, fmt.Errorf("LOADGATE_EXPORT_CA_FILE: %w", err)
	}
	return t, nil
}

// connect makes the client of a target, which may be nil.
func (t *target) connect(caFile string, address settings.URL) (err error) {
	if t == nil {
		return nil
	}
	var trusted *tls.Config
	if caFile != "" {
		roots, _ := x509.SystemCertPool()
		trusted, err = httpclient.Trust(cmp.Or(roots, x509.NewCertPool()), caFile, address.Parsed().Hostname())
	}
	// A request is repeated only when the target says that it took nothing.
	t.client = httpclient.New(trusted, 2, func(status int) bool {
		return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout
	})
	return err
}

func (t *Targets) readHEC(v settings.Export) error {
	const variable = "LOADGATE_HEC_URL"
	token := strings.TrimPrefix(v.HECToken, "Splunk ")
	switch {
	case v.HECURL == "" && token == "":
		return nil
	case token == "" || !httpguts.ValidHeaderFieldValue(token):
		return errors.New("LOADGATE_HEC_URL is set, so set LOADGATE_HEC_TOKEN to the collector's token")
	case v.HECURL == "":
		return errors.New("LOADGATE_HEC_TOKEN is set, so set LOADGATE_HEC_URL to the collector's URL")
	}
	address := v.HECURL.Parsed()
	if !strings.Contains(address.Path, "/services/collector") {
		address = address.JoinPath("services/collector/event")
	}
	t.redactor.Add(token)
	t.hec = &target{variable: variable, url: address.String(), header: http.Header{"Authorization": {"Splunk " + token}, "Content-Type": {"application/json"}}}
	return nil
}

func (t *Targets) readOTLP(v settings.Export) error {
	const variable = "LOADGATE_OTLP_URL"
	switch {
	case v.OTLPURL == "" && v.OTLPHeaders == "":
		return nil
	case v.OTLPURL == "":
		return errors.New("LOADGATE_OTLP_HEADERS is set, so set LOADGATE_OTLP_URL to the receiver's URL")
	}
	address := v.OTLPURL.Parsed()
	if !strings.HasSuffix(address.Path, "/v1/traces") {
		address = address.JoinPath("v1/traces")
	}
	t.otlp = &target{variable: variable, url: address.String(), header: http.Header{"Content-Type": {"application/x-protobuf"}}}
	for pair := range strings.FieldsFuncSeq(v.OTLPHeaders, func(r rune) bool { return r == ',' }) {
		name, encoded, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if name = strings.TrimSpace(name); !found || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return errors.New("LOADGATE_OTLP_HEADERS is not valid; its form is NAME=VALUE,NAME=VALUE, with values percent-encoded")
		}
		t.redactor.Add(value, value[strings.LastIndex(value, " ")+1:])
		t.otlp.header.Add(name, value)
	}
	return nil
}
