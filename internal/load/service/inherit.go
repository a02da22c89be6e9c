package service

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// toolchainVariable names what a shell, a toolchain or a package manager needs. A prefix stands only
	// where no application's setting shares it: GO would take in GOOGLE_APPLICATION_CREDENTIALS.
	toolchainVariable = anyOf(`
		PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ TZDIR LANG LANGUAGE LC_\w+ LOCALE_ARCHIVE CI NO_COLOR SOURCE_DATE_EPOCH
		XDG_(CACHE|CONFIG|DATA|STATE)_(HOME|DIRS) XDG_RUNTIME_DIR
		(HTTP|HTTPS|ALL|NO)_PROXY NETRC SSL_CERT_(FILE|DIR) (CURL|REQUESTS)_CA_BUNDLE OPENSSL_\w+
		SSH_AUTH_SOCK GIT_(SSH|SSL|CONFIG|ASKPASS|EXEC_PATH|TERMINAL_PROMPT|ALLOW_PROTOCOL|LFS)\w*
		CC CXX AR AS LD (C|CXX|CPP|LD|MAKE|ARCH)FLAGS (C|C_INCLUDE_|CPLUS_INCLUDE_|LIBRARY_|LD_LIBRARY_)PATH DYLD_\w+ PKG_CONFIG\w* CMAKE_\w+ S?CCACHE_DIR
		SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET HOMEBREW_(PREFIX|CELLAR|REPOSITORY) NIX_\w+ ASDF_\w+ MISE_\w+_DIR MISE_\w+_VERSION
		GO(ROOT|PATH|CACHE|CACHEPROG|MODCACHE|TMPDIR|ENV|FLAGS|TOOLCHAIN|EXPERIMENT|AMD64|ARM64|PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE|VCS|AUTH|RACE) GOENV_\w+ CGO_\w+
		NODE_(PATH|OPTIONS|EXTRA_CA_CERTS|AUTH_TOKEN) NPM_(TOKEN|CONFIG_.+) YARN_\w+ PNPM_\w+ COREPACK_\w+ (NVM|FNM|NODENV|VOLTA)_\w+ BUN_(INSTALL|CONFIG)\w* DENO_(DIR|CERT) PRISMA_ENGINES_MIRROR
		PYTHON[A-Z]+ (PIP|PIPX|PIPENV|UV|POETRY|PDM|PYENV|CONDA|MAMBA)_\w+
		JAVA_HOME\w* JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS M2_HOME (MAVEN|GRADLE|SBT)_(HOME|USER_HOME|OPTS|ARGS) MVNW_\w+ ORG_GRADLE_PROJECT_\w+ SDKMAN_\w+ JENV_\w+
		(CARGO|RUSTUP)_\w+ RUST(C|C_WRAPPER|FLAGS|_BACKTRACE)
		GEM_(HOME|PATH|ROOT) (BUNDLE|RBENV)_\w+ RUBY(OPT|LIB)
		DOTNET_(ROOT|CLI|NOLOGO|SKIP)\w* NUGET_\w+ COMPOSER_\w+ PHP_INI_SCAN_DIR (MIX|HEX)_(HOME|MIRROR|CACERTS_PATH) PERL5LIB
		DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)`)
	// VIRTUAL_ENV is missing above on purpose: Poetry and uv would install both sides into the user's.

	// unsafeForSides are among those, but publish packages, load the user's settings, or send both
	// sides' builds to one place.
	unsafeForSides = anyOf(`
		UV_PUBLISH_\w+ POETRY_PYPI_TOKEN_\w+ CARGO_REGISTRY_TOKEN NUGET_API_KEY (UV|BUN)_ENV_FILE PIPENV_DOTENV_LOCATION
		PIP_(TARGET|PREFIX|ROOT|USER) UV_(PROJECT|PROJECT_ENVIRONMENT|SYSTEM_PYTHON) CARGO_(BUILD_)?TARGET_DIR BUNDLE_GEMFILE`)
)

func anyOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` + strings.Join(strings.Fields(patterns), "|") + `)$`)
}

// ToolchainEnviron is the part of a user's environment that a service gets. The rest may lead to real
// databases and accounts, which a load test would write to thousands of times.
func ToolchainEnviron(environ []string) []string {
	passed := []string{}
	for _, entry := range environ {
		if name, _, _ := strings.Cut(entry, "="); toolchainVariable.MatchString(name) && !unsafeForSides.MatchString(name) {
			if name == "PATH" {
				entry = withShimmedVersions(entry)
			}
			passed = append(passed, entry)
		}
	}
	return passed
}

// withShimmedVersions appends the versions that a manager such as pyenv hides behind its shims, so that a
// tool which searches PATH for the version that a repository pins finds it. The shims still come first.
func withShimmedVersions(entry string) string {
	dirs := filepath.SplitList(strings.TrimPrefix(entry, "PATH="))
	for _, dir := range dirs {
		if filepath.Base(dir) != "shims" {
			continue
		}
		versions, _ := filepath.Glob(filepath.Join(filepath.Dir(dir), "versions", "*", "bin"))
		for _, version := range versions {
			if !slices.Contains(dirs, version) {
				dirs = append(dirs, version)
			}
		}
	}
	return "PATH=" + strings.Join(dirs, string(filepath.ListSeparator))
}

// heldBackAdvice is a clause for a failure's message. It names the caller's variables that the service
// did not get and seems to read. A server's variables are no business of a repository's, so it has none.
func (s *shell) heldBackAdvice(failure *Failure) string {
	given, err := s.environ(nil, s.spec.ExtraEnv...)
	if err != nil || s.spec.Scope != "" || s.spec.Network != nil {
		return ""
	}
	heldBack := map[string]string{} // by the spellings that code may use
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		isNoise := sessionName.MatchString(name) && !credentialName.MatchString(name) || strings.HasPrefix(name, "LOADGATE_")
		if value != "" && !isNoise && getenv(given, name) == "" {
			heldBack[name] = name
			if strings.Contains(name, "_") { // settings libraries read database_url from DATABASE_URL
				heldBack[strings.ToLower(name)] = name
			}
		}
	}
	var read []string
	look := func(text string) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if name, ok := heldBack[word]; ok && !slices.Contains(read, name) {
				read = append(read, name)
			}
		}
	}
	recipe := s.spec.Service
	look(strings.Join([]string{failure.Log, recipe.Build, recipe.Seed, recipe.Start}, "\n"))
	s.files.eachSource(func(string) bool { return true }, look)
	if len(read) == 0 {
		return ""
	}
	const most = 6
	read = read[:min(len(read), most)]
	var lines []string
	for _, name := range read {
		lines = append(lines, fmt.Sprintf(`%s: "${%[1]s}"`, name))
	}
	return fmt.Sprintf(". It reads %s, held back from your environment to keep the load off your real systems. "+
		"Give it test values, or pass yours on with `env: {%s}`", strings.Join(read, ", "), strings.Join(lines, ", "))
}

// notRead matches the files that no running service reads.
var notRead = regexp.MustCompile(`(?i)(^|/)(\.github|\.circleci|\.?venv|docs?|node_modules|site-packages|vendor)/|\.(md|rst|lock)$`)

// eachSource calls visit with the text of the wanted files in the service's folder, up to a bound on them all.
func (c *checkout) eachSource(wanted func(name string) bool, visit func(text string)) {
	const largest = 512 << 10
	budget := 64 << 20
	root, err := os.OpenRoot(c.dir())
	if err != nil {
		return
	}
	defer root.Close()
	c.eachFile(root, func(name string) bool {
		if wanted(name) {
			content := readStart(root, name, largest)
			if budget -= len(content); !bytes.Contains(content, []byte{0}) {
				visit(string(content))
			}
		}
		return budget >= 0
	})
}

// eachFile visits the files in the service's folder that it may read, for as long as visit returns true.
func (c *checkout) eachFile(root *os.Root, visit func(name string) bool) {
	_ = fs.WalkDir(root.FS(), path.Clean(c.spec.Service.Dir), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == ".git" || notRead.MatchString(name+"/")):
			return fs.SkipDir
		case entry.Type().IsRegular() && !notRead.MatchString(name) && !visit(name):
			return fs.SkipAll
		}
		return nil
	})
}
