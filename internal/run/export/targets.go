// Package export sends finished runs and their steps to Splunk's HTTP Event Collector, and to an
// OTLP receiver as traces.
package export

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Targets are where runs are sent. The zero value sends nothing.
type Targets struct {
	hec, otlp *target
	index     string
	client    *http.Client
	redactor  *redact.Redactor
	// patience bounds a whole Send, retries included, so that a dead collector costs a run no more.
	patience time.Duration
}

type target struct {
	// variable names the target in errors, since its URL may hold a credential.
	variable string
	url      string
	header   http.Header
}

type variables func(string) (string, bool)

func (v variables) get(name string) string {
	value, _ := v(name)
	return strings.TrimSpace(value)
}

// FromEnv reads the LOADGATE_HEC_ and LOADGATE_OTLP_ variables, and names every mistake in them.
func FromEnv(lookup func(string) (string, bool)) (Targets, error) {
	v := variables(lookup)
	t := Targets{index: v.get("LOADGATE_HEC_INDEX"), redactor: redact.New(), patience: 3 * time.Second}
	if err := errors.Join(t.readHEC(v), t.readOTLP(v)); err != nil || t.hec == nil && t.otlp == nil {
		return Targets{}, err
	}
	if err := t.readClient(v); err != nil {
		return Targets{}, err
	}
	return t, nil
}

func (t *Targets) readHEC(v variables) error {
	const variable = "LOADGATE_HEC_URL"
	token := strings.TrimPrefix(v.get("LOADGATE_HEC_TOKEN"), "Splunk ")
	switch {
	case v.get(variable) == "" && token == "":
		return nil
	case token == "" || !httpguts.ValidHeaderFieldValue(token):
		return errors.New("LOADGATE_HEC_URL is set, so set LOADGATE_HEC_TOKEN to the collector's token")
	}
	address, err := v.url(variable, "https://splunk.example.com:8088")
	if err != nil {
		return err
	}
	if !strings.Contains(address.Path, "/services/collector") {
		address = address.JoinPath("services/collector/event")
	}
	t.redactor.Add(token)
	t.hec = &target{variable, address.String(), http.Header{"Authorization": {"Splunk " + token}, "Content-Type": {"application/json"}}}
	return nil
}

func (t *Targets) readOTLP(v variables) error {
	const variable = "LOADGATE_OTLP_URL"
	headers := v.get("LOADGATE_OTLP_HEADERS")
	if v.get(variable) == "" && headers == "" {
		return nil
	}
	address, err := v.url(variable, "http://localhost:4318")
	if err != nil {
		return err
	}
	if !strings.HasSuffix(address.Path, "/v1/traces") {
		address = address.JoinPath("v1/traces")
	}
	t.otlp = &target{variable, address.String(), http.Header{"Content-Type": {"application/x-protobuf"}}}
	for pair := range strings.FieldsFuncSeq(headers, func(r rune) bool { return r == ',' }) {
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

func (v variables) url(name, example string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimRight(v.get(name), "/"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("set %s to an http or https URL, such as %s", name, example)
	}
	return address, nil
}

func (t *Targets) readClient(v variables) error {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	// A redirect would turn the POST into a GET that succeeds, or take the headers elsewhere.
	t.client = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	path := v.get("LOADGATE_EXPORT_CA_FILE")
	if path == "" {
		return nil
	}
	certificates, err := os.ReadFile(path)
	if err == nil {
		certificates, err = textfile.Decode(certificates)
	}
	if err != nil {
		return fmt.Errorf("LOADGATE_EXPORT_CA_FILE: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("LOADGATE_EXPORT_CA_FILE: %s holds no PEM certificate", path)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return nil
}
