package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Package managers keep their mirrors, proxies and certificates in these files, often beside a
// password. A box gets copies without the credentials.
var (
	homeSettings = strings.Fields(`
		.config/go/env .npmrc .yarnrc .yarnrc.yml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .condarc .gemrc
		.m2/settings.xml .m2/toolchains.xml .gradle/gradle.properties .gradle/init.gradle .gradle/init.gradle.kts .gradle/init.d/*
		.cargo/config .cargo/config.toml .tool-versions .ssh/known_hosts`)
	systemSettings = strings.Fields(`
		/etc/pip.conf /etc/xdg/pip/pip.conf /etc/uv/uv.toml /etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc /etc/gemrc /etc/maven/settings.xml`)
)

const credentialWords = `(?:token|secret|pass|_auth|auth(?:ident|orization)|credential|key)`

var (
	comments       = regexp.MustCompile(`(?s:<!--.*?-->)|(?m:^[ \t]*[#;].*$)`)
	urlCredentials = regexp.MustCompile(`(://)[^/\s"'<>]*@`)
	anyURL         = regexp.MustCompile(`\w+://[^\s"']*`)
	// xmlCredential takes <value> too, which holds the headers that Maven sends to a server.
	xmlCredential  = regexp.MustCompile(`(?is)(<(?:[\w.-]*` + credentialWords + `[\w.-]*|value)>)(<!\[CDATA\[.*?\]\]>|[^<]*)`)
	lineCredential = regexp.MustCompile(`(?i)` + credentialWords + `[\w.-]*["']?\s*[=:(\s]\s*([^\s{].*)`)
	// reference is filled in from the variables that the operator grants to a build.
	reference   = regexp.MustCompile(`^\s*["']?\$\{[\w.]+\}["']?\s*$`)
	certificate = regexp.MustCompile(`(?mi)^\s*(?:cert|cafile|cainfo|httpsCaFilePath)\s*[=: ]\s*"?(/[^\s"]+)`)
	localMirror = regexp.MustCompile(`\bfile://(/[^\s"'<>,|]+)`)
)

// readSettings returns the cleaned text of each settings file that exists, by its path.
func readSettings(home string, environ []string) map[string]string {
	patterns := append([]string{}, systemSettings...)
	for _, name := range homeSettings {
		if home != "" {
			patterns = append(patterns, filepath.Join(home, name))
		}
	}
	for _, dir := range filepath.SplitList(getenv(environ, "PATH")) {
		// Maven and Node keep a further file in their installations.
		patterns = append(patterns, filepath.Join(dir, "../conf/settings.xml"), filepath.Join(dir, "../etc/npmrc"))
	}
	settings := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err == nil {
				data, err = textfile.Decode(data)
			}
			if err == nil && filepath.IsAbs(path) {
				settings[path] = withoutCredentials(string(data), filepath.Ext(path) == ".xml")
			}
		}
	}
	return settings
}

// WithoutLogins removes users and passwords from the URLs in a variable, given as NAME=value.
func WithoutLogins(variable string) string {
	if name, value, _ := strings.Cut(variable, "="); proxyVariable.MatchString(variable) && !strings.Contains(value, "://") {
		return name + "=" + value[strings.LastIndexByte(value, '@')+1:]
	}
	return urlCredentials.ReplaceAllString(variable, "$1")
}

func withoutCredentials(text string, isXML bool) string {
	text = urlCredentials.ReplaceAllString(comments.ReplaceAllString(text, ""), "$1")
	if isXML {
		return xmlCredential.ReplaceAllStringFunc(text, func(element string) string {
			if parts := xmlCredential.FindStringSubmatch(element); !reference.MatchString(parts[2]) {
				return parts[1]
			}
			return element
		})
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if match := lineCredential.FindStringSubmatch(anyURL.ReplaceAllString(line, "URL")); match == nil || reference.MatchString(match[1]) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
