package httpclient

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// issue makes a certificate, which is an authority when it has no issuer.
func issue(t *testing.T, issuer *tls.Certificate, addresses ...net.IP) *tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "server"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: addresses,
		BasicConstraintsValid: true, IsCA: issuer == nil,
	}
	if issuer == nil {
		template.Subject.CommonName, issuer = "authority", &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, public, issuer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(raw)
	return &tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: private, Leaf: leaf}
}

func TestAPinnedCertificateNeedsNoName(t *testing.T) {
	t.Parallel()
	authority := issue(t, nil)
	stock, named := issue(t, authority), issue(t, authority, net.IPv4(127, 0, 0, 1))
	for name, c := range map[string]struct {
		inFile, shown *tls.Certificate
		trusted       bool
	}{
		"pinned":                        {stock, stock, true},
		"another of the same authority": {stock, named, false},
		"no name and no pin":            {authority, stock, false},
		"named":                         {authority, named, true},
		"another host's name":           {authority, issue(t, authority, net.IPv4(127, 0, 0, 2)), false},
		"another authority":             {issue(t, nil), named, false},
	} {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{*c.shown}}, log.New(io.Discard, "", 0)
		server.StartTLS()
		file := filepath.Join(t.TempDir(), "trusted.pem")
		if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.inFile.Leaf.Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := Trust(x509.NewCertPool(), file, "127.0.0.1")
		if err != nil {
			t.Fatal(err)
		}
		connection, err := (&tls.Dialer{Config: settings}).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if err == nil {
			connection.Close()
		}
		if (err == nil) != c.trusted {
			t.Errorf("%s: %v", name, err)
		}
		server.Close()
	}
}
