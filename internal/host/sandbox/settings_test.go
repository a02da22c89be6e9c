package sandbox

import (
	"fmt"
	"strings"
	"testing"
)

func TestCredentialsLeaveAndMirrorsStay(t *testing.T) {
	for name, c := range map[string]struct{ text, kept, hosts string }{
		".npmrc": {
			"registry=https://tokens.test:4873/\r\n//tokens.test/:_authToken=hunter2\r\n_auth = hunter2\r\n//b/:_password=\"hunter2\"\r\n" +
				"; old hunter2\r\n//c/:_authToken=${NPM_TOKEN}\r\n",
			"_authToken=${NPM_TOKEN}", "[tokens.test:4873]",
		},
		"pip.conf":    {"[global]\nindex-url = https://me:hunter2@x@pypi.test/simple\n", "https://pypi.test/simple", "[pypi.test:443]"},
		".yarnrc.yml": {"npmAuthToken: hunter2\nnpmAuthIdent: 'me:hunter2'\nnodeLinker: pnp\n", "nodeLinker", "[]"},
		"config.toml": {"[registries.a]\nindex = \"sparse+http://localhost:99/\"\ntoken = \"hunter2\"\n", "[registries.a]", "[localhost:99]"},
		"gradle.properties": {
			"systemProp.https.proxyHost=proxy.test\nsystemProp.https.proxyPort=3128\nsystemProp.https.proxyPassword=hunter2\nnexusPass hunter2\n",
			"proxyPort=3128", "[proxy.test:3128]",
		},
		"init.gradle": {"credentials {\n  password 'hunter2'\n}\n", "credentials {\n}", "[]"},
		"settings.xml": {
			"<!-- <url>http://sample.test</url> --><server><password>hunter2</password><passphrase><![CDATA[<hunter2]]></passphrase>" +
				"<value>Bearer hunter2</value><password>${env.PASSWORD}</password></server>" +
				"<proxy><host>proxy.test</host>\n<port>8888</port></proxy><url>http://nexus.test:8081/all</url>",
			"<password></password><passphrase></passphrase><value></value><password>${env.PASSWORD}</password>", "[nexus.test:8081 proxy.test:8888]",
		},
	} {
		got := withoutCredentials(c.text, strings.HasSuffix(name, ".xml"))
		if strings.Contains(got, "hunter2") || !strings.Contains(got, c.kept) {
			t.Errorf("%s became:\n%s", name, got)
		}
		if hosts := fmt.Sprint(destinationsIn(got)); hosts != c.hosts {
			t.Errorf("%s names %s, want %s", name, hosts, c.hosts)
		}
	}
}

func TestWithoutLogins(t *testing.T) {
	for variable, want := range map[string]string{
		"GOPROXY=https://a:hunter2@one.test/go,https://hunter2@two.test": "GOPROXY=https://one.test/go,https://two.test",
		"https_proxy=a:hunter2@proxy.test:3128":                          "https_proxy=proxy.test:3128",
		"PATH=/opt/node@20/bin":                                          "PATH=/opt/node@20/bin",
	} {
		if got := WithoutLogins(variable); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
