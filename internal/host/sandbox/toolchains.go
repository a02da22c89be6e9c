package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemPaths are what any program may need. Most of /etc stays out, since services keep their
// secrets there.
var systemPaths = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store
	/sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage
	/etc/alternatives /etc/ld.so.* /etc/ld-musl-* /etc/localtime /etc/timezone /etc/*-release /etc/debian_version
	/etc/protocols /etc/services /etc/mime.types /etc/nginx/mime.types /etc/magic /etc/locale.alias /etc/fonts
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies /etc/ssh/ssh_known_hosts
	/etc/pki/ca-trust /etc/pki/java /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf
	/etc/java* /etc/maven /etc/python* /etc/perl /etc/php* /etc/mono /etc/dotnet
`)

// pathVariables name toolchains, libraries and certificates.
var pathVariables = strings.Fields(`
	GOROOT JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME SDKMAN_DIR NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME
	PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX RUSTUP_HOME GEM_HOME GEM_PATH RBENV_ROOT DOTNET_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
	LD_LIBRARY_PATH PKG_CONFIG_PATH
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT CARGO_HTTP_CAINFO
`)

// homeToolchains are where version managers look under $HOME when no variable says otherwise.
var homeToolchains = strings.Fields(`
	.pyenv .rbenv .nodenv .goenv .jenv .nvm .volta .rustup .sdkman .asdf .local/share/mise .local/share/fnm
`)

// strayCredentials are kept out of an installation's top folder.
var strayCredentials = strings.Fields(`.git .env .ssh .aws .netrc .npmrc .condarc .pypirc credentials credentials.toml`)

// showToolchains shows what the operator's environment leads to.
func (v *view) showToolchains(environ []string) {
	for _, name := range homeToolchains {
		v.showInstallation(v.inHome(name))
	}
	v.show(v.inHome(".local/lib"))
	for _, name := range pathVariables {
		for _, path := range filepath.SplitList(getenv(environ, name)) {
			v.showInstallation(path)
		}
	}
	for _, dir := range filepath.SplitList(getenv(environ, "PATH")) {
		v.showPrograms(dir)
	}
	v.showProgram(getenv(environ, "CC"))
	v.showProgram(getenv(environ, "CXX"))
	for _, entry := range environ {
		for _, mirror := range localMirror.FindAllStringSubmatch(entry, -1) {
			v.show(mirror[1])
		}
	}
}

func (v *view) inHome(name string) string {
	if v.home == "" {
		return ""
	}
	return filepath.Join(v.home, name)
}

// showPrograms shows a folder of programs, the installation that it belongs to, and those of the
// programs that it links to.
func (v *view) showPrograms(dir string) {
	if dir = v.show(dir); dir == "" || v.scanned[dir] {
		return
	}
	v.scanned[dir] = true
	if parent := filepath.Dir(dir); isProgramFolder(dir) && v.isInstallation(parent) {
		v.showInstallation(parent)
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			v.showProgram(filepath.Join(dir, entry.Name()))
		}
	}
}

func (v *view) showProgram(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	if path = v.resolve(path); path == "" || v.inherits(path) {
		return
	}
	v.show(path)
	dir := filepath.Dir(path)
	if packages, _, ok := strings.Cut(path, "/node_modules/"); ok {
		v.show(packages + "/node_modules")
	} else if isProgramFolder(dir) {
		v.showPrograms(dir)
	} else if v.isInstallation(dir) {
		v.showInstallation(dir)
	}
}

func (v *view) showInstallation(root string) {
	if root = v.show(root); root == "" {
		return
	}
	shims := filepath.Join(root, "shims")
	if info, err := os.Lstat(shims); err == nil && info.IsDir() && !slices.Contains(v.shims, shims) {
		v.shims = append(v.shims, shims)
	}
	for _, name := range strayCredentials {
		if info, err := os.Lstat(filepath.Join(root, name)); err == nil && info.Mode()&fs.ModeSymlink == 0 {
			v.hide(filepath.Join(root, name))
		}
	}
}

func isProgramFolder(dir string) bool {
	return slices.Contains([]string{"bin", "sbin", "shims", "condabin"}, filepath.Base(dir))
}

// isInstallation tells the top of a toolchain from a folder that merely has a bin, such as ~/.cargo
// with its credentials, or a GOPATH with its private modules.
func (v *view) isInstallation(dir string) bool {
	if dir == v.inHome(".local") || dir == "/opt" {
		return false
	}
	return slices.ContainsFunc([]string{"lib", "lib64", "libexec", "pkg/tool", "versions", "installs"}, func(part string) bool {
		info, err := os.Stat(filepath.Join(dir, part))
		return err == nil && info.IsDir()
	})
}

func getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
