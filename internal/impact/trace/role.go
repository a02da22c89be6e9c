package trace

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// role is what a file's path says about it.
type role int

const (
	// inert files look like tests, docs, or CI and editor settings. They count only when the service's
	// commands or code name them.
	inert role = iota
	source
	otherLanguage
	dependencies
	migration
	settings
	// asset files matter only if code names them.
	asset
	// data files matter to the code that names them, or else to everything.
	data
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

var (
	manifests = set(`go.mod package.json pyproject.toml setup.py Pipfile requirements.txt pom.xml build.gradle
		build.gradle.kts build.sbt Cargo.toml Gemfile composer.json mix.exs deno.json`)
	dependencyFiles = regexp.MustCompile(`(?i)^(go\.(sum|work|work\.sum)|.*\.lockb?|.*[-.]lock\.(json|ya?ml|toml)|.*\.lockfile|` +
		`npm-shrinkwrap\.json|pnpm-workspace\.yaml|(requirements|constraints).*\.(txt|in)|.*\.gradle(\.kts)?|gradle\.properties|` +
		`.*\.versions\.toml|environment\.ya?ml|.*\.(cs|fs)proj|.*\.(jar|so|dll|dylib|wasm|whl)|runtime\.txt|` +
		`\.(nvmrc|tool-versions|(node|python|go|java|ruby)-version))$`)
	settingsFiles = regexp.MustCompile(`(?i)^(\.loadgate\.ya?ml|\.env(\..*)?|.*\.(env|ini|conf|cfg|dockerfile)|(docker|container)file.*|procfile|` +
		`(application|bootstrap|config|settings|appsettings|logback|log4j2?)([-._].*)?\.(properties|ya?ml|json|toml|xml)|` +
		`tsconfig.*\.json|(docker-)?(entrypoint|start|prestart|run|serve|boot)([-_]?(server|app))?\.sh)$`)
	toolFiles = regexp.MustCompile(`(?i)^((readme|licen[cs]e|copying|notice|changelog|changes|history|authors|contributors|contributing|` +
		`codeowners|owners|maintainers|security|todo|version)([-_][a-z0-9]+)?(\.txt)?|(gnu)?makefile|justfile|jenkinsfile|vagrantfile|tiltfile|` +
		`(mvnw|gradlew)(\.\w+)?|gradle-wrapper\.\w+|(tox|pytest|mypy)\.ini|setup\.cfg|ruff\.toml|biome\.jsonc?|renovate\.json5?|sonar-project\.properties|manifest\.in|` +
		`(taskfile|mkdocs|codecov|appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec|copier|skaffold|lefthook|sqlc)\.ya?ml|` +
		`(docker-)?compose([-.].*)?\.ya?ml|(checkstyle|spotbugs|pmd).*\.xml|.*\.postman_\w+\.json|` +
		`(eslint|prettier|jest|vitest|playwright|cypress|commitlint|stylelint)\.config\.\w+|tslint\.json|nodemon\.json|` +
		`requirements[-_.](dev|test|docs|lint)\w*\.(txt|in)|.*\.(example|sample|iml|tf|tfvars|mk|http|jmx|feature|snap|code-workspace))$`)
	// buildSettings are read by build tools and runtimes that are never told their names.
	buildSettings = regexp.MustCompile(`(^|/)(\.(babelrc|swcrc|npmrc|yarnrc)(\.\w+)?|\.(mvn|cargo|bundle)/[^/]+|sitecustomize\.py|` +
		`(webpack|babel|vite|rollup|esbuild|tsup|next|nuxt)\.config\.\w+)$`)
	// serviceFiles are the names that show a folder called docs to be part of the service.
	serviceFiles = regexp.MustCompile(`\.go$|^(views|urls|models|serializers|services?|routes|router)\.py$|(controller|service|module|routes?|router|entity|dto)\.[jt]s$`)
	testFiles    = regexp.MustCompile(`(_test\.(go|py|rb|exs)|_spec\.rb|[.\-](test|spec|cy|stories)\.[cm]?[jt]sx?)$|^(test_.*|tests|conftest)\.py$`)

	proseTypes  = set(`.md .mdx .markdown .rst .adoc .asciidoc .drawio .puml .excalidraw`)
	assetTypes  = set(`.png .jpg .jpeg .gif .svg .ico .webp .avif .bmp .pdf .mp3 .mp4 .webm .woff .woff2 .ttf .otf .eot .css .scss .sass .less .map .sh .bash .bat .cmd .ps1 .ipynb`)
	sourceTypes = set(`.rb .erb .php .rs .kt .kts .scala .groovy .clj .cs .fs .vb .swift .ex .exs .erl .hs .ml .c .h .cc .cpp .cxx .hpp
		.m .s .dart .lua .pl .pm .r .jl .zig .nim .cr .pyx .vue .svelte .coffee .templ .go .py .java .js .jsx .mjs .cjs .ts .tsx .mts .cts`)
	scriptTypes = set(`.js .jsx .mjs .cjs .ts .tsx .mts .cts`)
)

func roleOf(file string) role {
	name, ext := path.Base(file), strings.ToLower(path.Ext(file))
	code := sourceTypes[ext] || languageOf(file) != nil
	switch {
	case buildSettings.MatchString(file) && !isTest(file) && !isDocumentation(file):
		return settings
	case isTest(file), toolFiles.MatchString(name), inHiddenFolder(file):
		return inert
	case (proseTypes[ext] || assetTypes[ext]) && strings.Contains(file, "src/main/resources/") && !isReadme(file):
		return data
	case proseTypes[ext] && inFolder(file, "templates", "views", "content"):
		return asset
	case proseTypes[ext], isDocumentation(file) && !serviceFiles.MatchString(name):
		return inert
	case isManifest(name), dependencyFiles.MatchString(name), ext == ".txt" && inFolder(file, "requirements"):
		return dependencies
	case strings.HasSuffix(name, ".min.js"), isScript(file) && inFolder(file, "static"):
		return asset
	case languageOf(file) != nil:
		return source
	case isMigration(file):
		return migration
	case code:
		return otherLanguage
	case isDeployment(file):
		return inert
	case settingsFiles.MatchString(name):
		return settings
	case strings.HasPrefix(name, "."):
		return inert
	case assetTypes[ext]:
		return asset
	}
	return data
}

func isManifest(name string) bool { return manifests[name] }

func isScript(file string) bool { return scriptTypes[path.Ext(file)] }

func inFolder(file string, names ...string) bool {
	for folder := range strings.SplitSeq(file[:max(strings.LastIndexByte(file, '/'), 0)], "/") {
		if slices.Contains(names, folder) {
			return true
		}
	}
	return false
}

func inHiddenFolder(file string) bool {
	return strings.HasPrefix(file, ".") && strings.Contains(file, "/") &&
		!strings.HasPrefix(file, ".loadgate/") && !strings.HasPrefix(file, ".env")
}

func isReadme(file string) bool { return strings.HasPrefix(strings.ToLower(path.Base(file)), "readme") }

// isUnitTest goes by the file's own name, which is a stronger hint than its folder.
func isUnitTest(file string) bool { return testFiles.MatchString(path.Base(file)) }

func isTest(file string) bool {
	// Below src/main, a folder named test is only a package's name.
	if before, _, found := strings.Cut("/"+file, "/src/main/"); found {
		return inFolder(before+"/", "testdata", "test", "tests")
	}
	return isUnitTest(file) ||
		strings.HasPrefix(file, "spec/") && sourceTypes[path.Ext(file)] && path.Ext(file) != ".go" ||
		inFolder(file, "test", "tests", "testdata", "__tests__", "__mocks__", "__snapshots__", "mocks", "e2e", "cypress",
			"testutil", "testutils", "integrationTest", "testFixtures")
}

// isDocumentation looks only near the root: deeper down, docs may be something that the service serves.
func isDocumentation(file string) bool {
	first, _, nested := strings.Cut(file, "/")
	return nested && slices.Contains([]string{"doc", "docs", "documentation"}, first)
}

// isDeployment finds what describes a cluster, which a load test does not run in.
func isDeployment(file string) bool {
	return !inFolder(file, "src", "resources") &&
		inFolder(file, "k8s", "kubernetes", "kustomize", "helm", "charts", "terraform", "ansible", "deploy", "deployments")
}

func isMigration(file string) bool {
	if inFolder(file, "migrations", "alembic") || strings.Contains("/"+file, "/db/migra") || strings.Contains(file, "/db/changelog/") {
		return true
	}
	name := strings.ToLower(path.Base(file))
	return path.Ext(name) == ".sql" && (inFolder(file, "migration", "migrate") || strings.HasPrefix(name, "schema") || strings.HasSuffix(name, ".up.sql"))
}
