//go:build heavy

package deploy

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/host/port"
)

// cluster is a kube-apiserver and its etcd on loopback, with no node.
type cluster struct {
	url, token string
	client     *http.Client
}

func startCluster(t *testing.T) *cluster {
	dir := t.TempDir()
	etcd, peer, api := freePort(t), freePort(t), freePort(t)
	c := &cluster{url: "https://127.0.0.1:" + api, token: rand.Text()}
	key, tokens := filepath.Join(dir, "accounts.pem"), filepath.Join(dir, "tokens.csv")
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))}
	check(t, os.WriteFile(key, pem.EncodeToMemory(block), 0o600))
	check(t, os.WriteFile(tokens, []byte(c.token+",admin,admin,system:masters\n"), 0o600))

	etcdURL := "http://127.0.0.1:" + etcd
	background(t, "etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls=http://127.0.0.1:"+peer, "--unsafe-no-fsync")
	await(t, "etcd", func() bool {
		response, err := http.Get(etcdURL + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	background(t, "kube-apiserver", "--etcd-servers="+etcdURL, "--bind-address=127.0.0.1", "--secure-port="+api, "--cert-dir="+dir,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file="+tokens, "--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount",
		"--service-account-issuer=test", "--service-account-key-file="+key, "--service-account-signing-key-file="+key)

	roots := x509.NewCertPool()
	await(t, "the server's certificate", func() bool {
		certificates := readIfThere(filepath.Join(dir, "apiserver.crt"))
		return strings.Count(certificates, "END CERTIFICATE") == 2 && roots.AppendCertsFromPEM([]byte(certificates))
	})
	c.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	await(t, "kube-apiserver", func() bool { return c.call(http.MethodGet, "/readyz", nil) == nil })
	return c
}

func freePort(t *testing.T) string {
	p := must(port.Reserve(t.Context()))
	t.Cleanup(p.Release)
	return fmt.Sprint(p.Number)
}

// background runs a program until the test ends.
func background(t *testing.T, program string, args ...string) {
	var log bytes.Buffer
	cmd := command(t, program, args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", program, log.Bytes()[max(0, log.Len()-1500):])
		}
	})
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never became ready", what)
		}
	}
}

// call takes a warning for a refusal, since that is how deprecations and Pod Security speak up.
func (c *cluster) call(method, path string, body []byte) error {
	request := must(http.NewRequest(method, c.url+path, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if warnings := response.Header.Values("Warning"); response.StatusCode/100 != 2 || len(warnings) > 0 {
		var status struct{ Message string }
		reply, _ := io.ReadAll(response.Body)
		_ = json.Unmarshal(reply, &status)
		return fmt.Errorf("%s %s %v", response.Status, status.Message, warnings)
	}
	return nil
}

// addNamespace makes a namespace that is named after its Pod Security level.
func (c *cluster) addNamespace(t *testing.T, level string) {
	check(t, c.call(http.MethodPost, "/api/v1/namespaces", fmt.Appendf(nil,
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: %[1]s, labels: {pod-security.kubernetes.io/warn: %[1]s}}", level)))
}

func (c *cluster) dryRun(m manifest) error {
	group := "/apis/" + m.APIVersion
	if m.APIVersion == "v1" {
		group = "/api/v1"
	}
	plural := strings.NewReplacer("ingresss", "ingresses", "policys", "policies").Replace(strings.ToLower(m.Kind) + "s")
	return c.call(http.MethodPost, group+"/namespaces/"+m.Metadata.Namespace+"/"+plural+"?dryRun=All&fieldValidation=Strict", []byte(m.text))
}
