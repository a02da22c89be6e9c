package grants

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/sandbox"
)

// passedVariables say where the toolchains are and how to reach package registries.
var passedVariables = strings.Fields(`
	PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_ALL LC_CTYPE XDG_CACHE_HOME XDG_DATA_HOME
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT
	CC CXX PKG_CONFIG_PATH LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR
	GOROOT GOPATH GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB CGO_ENABLED
	JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME GRADLE_USER_HOME SDKMAN_DIR
	NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME NPM_CONFIG_REGISTRY
	PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX PIP_INDEX_URL PIP_TRUSTED_HOST UV_INDEX_URL UV_DEFAULT_INDEX
	CARGO_HOME RUSTUP_HOME GEM_HOME GEM_PATH RBENV_ROOT DOTNET_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
`)

// Environ returns the part of the server's environment that a repository's commands get. It is
// never nil, which os/exec takes to mean the whole.
func (g Grants) Environ(server []string) []string {
	passed := []string{}
	for _, entry := range server {
		name, _, _ := strings.Cut(entry, "=")
		if slices.Contains(passedVariables, strings.ToUpper(name)) || slices.Contains(g.Environment, name) {
			passed = append(passed, entry)
		}
	}
	return passed
}

// Environ returns the passed variables as this repository's commands get them. The passwords in the
// URLs of proxies and mirrors are credentials for a build, so they need a `build` grant.
func (g Grant) Environ(passed []string) []string {
	environ := slices.Clone(passed)
	for i := range environ {
		if g.Build == nil {
			environ[i] = sandbox.WithoutLogins(environ[i])
		}
	}
	return environ
}
