package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"slices"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Trust returns the settings for reaching a host with a PEM file's certificates added to roots.
//
// A server's own certificate in the file is pinned: a server that shows exactly that one is trusted,
// whatever names it holds. Splunk's stock certificate holds none, so no authority can vouch for it.
func Trust(roots *x509.CertPool, file, host string) (*tls.Config, error) {
	certificates, err := readCertificates(file)
	if err != nil {
		return nil, err
	}
	for _, certificate := range certificates {
		roots.AddCert(certificate)
	}
	verify := func(connection tls.ConnectionState) error {
		shown := connection.PeerCertificates
		if slices.ContainsFunc(certificates, shown[0].Equal) {
			return nil
		}
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), DNSName: connection.ServerName}
		if options.DNSName == "" { // An address is never sent as a server's name.
			options.DNSName = host
		}
		for _, certificate := range shown[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := shown[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: shown, Err: err}
		}
		return nil
	}
	// The built-in check knows no pins, so verify replaces it.
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: verify}, nil
}

func readCertificates(file string) (certificates []*x509.Certificate, _ error) {
	text, err := os.ReadFile(file)
	if err == nil {
		text, err = textfile.Decode(text)
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	if err == nil && len(certificates) == 0 {
		err = errors.New("it holds no certificate in PEM form")
	}
	return certificates, err
}
