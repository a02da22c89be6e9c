package suggest

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w{0,80}$`)
	// plainValue is a word or a number, and so no URL, path, address or reference.
	plainValue = regexp.MustCompile(`^([\w+-]{1,32}|\d+\.\d+)$`)
	// ofTheMachine names settings of an image's system and toolchains, which the run makes itself.
	ofTheMachine = regexp.MustCompile(`^(PATH|HOME|USER|TZ|LANG|P?[UG]ID|PORT|NODE_ENV|LD_(PRELOAD|LIBRARY_PATH)|(PYTHON|PIP_|UV_|POETRY_|NPM_|CGO_|GO[A-Z]+$|LC_|COMPOSE_|THROWAWAY_).*)$`)
	secretName   = regexp.MustCompile(`(?i)(SECRET|TOKEN|PASS(WORD|WD|PHRASE)?|PWD|KEY|SALT|CREDENTIALS?|DSN|SID|_ID|KEY_BASE|AUTH)S?$`)
	// secretWord may also begin the name of a secret's setting, such as TOKEN_TTL.
	secretWord    = regexp.MustCompile(`(?i)(^|_)(SECRET|TOKEN|PASS(WORD|WD|PHRASE)?|PWD|KEY|CREDENTIAL)S?_`)
	secretSetting = regexp.MustCompile(`(?i)TTL|EXPIR|LIFE|DURATION|AGE$|TIME|LENGTH|SIZE|ROUNDS|ALGO|PREFIX|HEADER|NAME$|TYPE$|ENABLE|REQUIRE|_(MIN|MAX)`)
	hostName      = regexp.MustCompile(`(?i)(HOST(NAME)?|SERVER|ADDR(ESS)?|ENDPOINT|BROKER|UR[LI]|DOMAIN|BUCKET|PORT|SOCKET|PROXY)S?$`)
	ownSecret     = regexp.MustCompile(`^(\w+_)?(SECRET_KEY(_BASE)?|(JWT|SESSION|COOKIE|APP|AUTH|TOKEN|CSRF|SIGNING|ENCRYPTION)_(SECRET(_KEY)?|KEY)|SALT)$|^SECRET$|` + signingSecret.String())
	// signingSecret is set even where nothing declares it, since a login fails without one.
	signingSecret = regexp.MustCompile(`^(JWT|SESSION|COOKIE|(ACCESS_|REFRESH_)?TOKEN)(_ACCESS|_REFRESH)?(_TOKEN)?_SECRET(_KEY)?$|^SECRET_(JWT|TOKEN|SESSION)$`)
	thirdParty    = regexp.MustCompile(`AWS|S3_|STRIPE|GOOGLE|GITHUB|OAUTH|OIDC|CAPTCHA|SLACK|MINIO|TWILIO|CLIENT|PUSHER|FACEBOOK`)
	otherLogin    = regexp.MustCompile(`OIDC|OAUTH|LDAP|SAML|SSO`)
	ownURL        = regexp.MustCompile(`^(\w+_)?(BASE|APP|SITE|PUBLIC|ROOT|SERVER|EXTERNAL|FRONTEND)_(URL|ORIGIN)$`)
	localURL      = regexp.MustCompile(`^https?://(localhost|127\.0\.0\.1|0\.0\.0\.0)\b`)
	debugName     = regexp.MustCompile(`(^|_)(DEBUG|TESTING|RELOAD|DEV|DEV_MODE|DEMO)$`)
	modeName      = regexp.MustCompile(`(^|_)(ENV|ENVIRONMENT|MODE|PROFILES?)$`)
	devMode       = regexp.MustCompile(`(?i)^(dev|development|local|debug|test)$`)
	truthy        = regexp.MustCompile(`(?i)^(1|true|yes|on)$`)
)

const reporting = `(TELEMETRY|ANALYTICS|TRACKING|USAGE_(STATS|REPORTING)|(UPDATE|VERSION)_CHECKS?|CHECK_(FOR_)?(UPDATES?|VERSION))`

// switches are set wherever the service reads a variable of such a name. The first that matches counts.
var switches = []struct {
	name  *regexp.Regexp
	value string
}{
	{regexp.MustCompile(`(^|_)((DISABLE|NO|SKIP)_` + reporting + `|` + reporting + `_(DISABLED?|OPT_?OUT)|DO_NOT_TRACK)$`), "true"},
	{regexp.MustCompile(`(^|_)((SEND|ENABLE|ALLOW)_` + reporting + `|` + reporting + `_ENABLED?|TELEMETRY|(UPDATE|VERSION)_CHECK|CHECK_(FOR_)?(UPDATES?|VERSION))$`), "false"},
	{regexp.MustCompile(`^(\w+_)?((RUN|AUTO)_MIGRAT(E|IONS?)|MIGRATE_ON_START(UP)?)$|^PRODUCTION$`), "true"},
	{regexp.MustCompile(`^(\w+_)?((ALLOW|ENABLE|OPEN)_(SIGN_?UPS?|REGISTRATION)|(SIGN_?UPS?|REGISTRATION)_(ALLOWED|ENABLED))$`), "true"},
	{regexp.MustCompile(`^(\w+_)?(SSL_REDIRECT|FORCE_(SSL|HTTPS))$`), "false"},
	{regexp.MustCompile(`^(\w+_)?RATE_?LIMIT_(MAX|REQUESTS|MAX_REQUESTS)$`), "1000000000"},
	{regexp.MustCompile(`^(DJANGO_)?ALLOWED_HOSTS$`), "127.0.0.1"},
}

// addSettings decides the service's stores and variables. No host and no key of the repository's is kept.
func (s *Guess) addSettings(d *declared) {
	s.notes = append(s.notes, d.problems...)
	// Of the toolchain's settings, this one decides whether the code compiles.
	if experiments := d.docker.env["GOEXPERIMENT"]; plainValue.MatchString(strings.ReplaceAll(experiments, ",", "")) {
		s.set("GOEXPERIMENT", experiments)
	}
	values := map[string]string{}
	for _, source := range []map[string]string{d.example, d.docker.env} {
		for name, value := range source {
			if s.project.mentions(name) {
				values[name] = value
			}
		}
	}
	maps.Copy(values, d.compose)
	maps.DeleteFunc(values, func(name, _ string) bool { return !variableName.MatchString(name) || ofTheMachine.MatchString(name) })
	if s.read == nil {
		s.read = s.project.variables()
	}
	s.read = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(s.read, maps.Keys(values)))))

	s.chooseStores(d, values)
	s.addAdmin()
	for _, name := range s.read {
		declared, isDeclared := values[name]
		if _, isStore := s.storeValue(name, declared); isStore || s.isSet(name) {
			continue
		}
		value := switchValue(name, declared)
		if value == "" && (isDeclared || signingSecret.MatchString(name)) {
			value = rewritten(name, declared, d)
		}
		if value != "" {
			s.set(name, value)
		}
	}
}

// switchValue keeps a declared spelling of "on", which the service is sure to understand.
func switchValue(name, declared string) string {
	for _, known := range switches {
		switch {
		case !known.name.MatchString(name), known.value == "true" && otherLogin.MatchString(name):
		case known.value == "true" && truthy.MatchString(declared):
			return declared
		default:
			return known.value
		}
	}
	return ""
}

// rewritten is what a declared variable is set to, or "" if it is dropped.
func rewritten(name, value string, d *declared) string {
	switch {
	case ownSecret.MatchString(name) && !thirdParty.MatchString(name):
		return throwawaySecret
	case ownURL.MatchString(name) && (localURL.MatchString(value) && !thirdParty.MatchString(name)):
		return "http://127.0.0.1:${PORT}"
	case portVariable.MatchString(name) && !otherProgram.MatchString(name), strings.HasSuffix(name, "_PORT") && value != "" && value == d.docker.port:
		return "${PORT}"
	case debugName.MatchString(name) && truthy.MatchString(value):
		return falsehood(value)
	case modeName.MatchString(name) && devMode.MatchString(value):
		return "production"
	case strings.HasSuffix(name, "LOG_LEVEL") && devMode.MatchString(value):
		return ""
	case isSecret(name), hostName.MatchString(name), value == "localhost", slices.Contains(d.hosts, value), !plainValue.MatchString(value):
		return ""
	}
	return value
}

func isSecret(name string) bool {
	return secretName.MatchString(name) || secretWord.MatchString(name) && !secretSetting.MatchString(name)
}

// falsehood is "off" in the style of a value that means "on".
func falsehood(on string) string {
	switch on {
	case "1":
		return "0"
	case "True":
		return "False"
	}
	return "false"
}

var (
	adminPassword = regexp.MustCompile(`^((?:\w+_)?(?:ADMIN|SUPERUSER|SUPER_USER|DEFAULT|INITIAL)(?:_USER)?)_(?:PASSWORD|PASS)$`)
	createAdmin   = regexp.MustCompile(`^(\w+_)?CREATE_(ADMIN|SUPERUSER)$`)
	otherAdmin    = regexp.MustCompile(`DB_|DATABASE|POSTGRES|SQL|REDIS|MAIL|SMTP|MONGO|LDAP|PGADMIN|GRAFANA|GF_|KEYCLOAK|RABBIT|TEST`)
)

// addAdmin makes the throwaway user the first admin, where the service makes one from variables.
func (s *Guess) addAdmin() {
	for _, name := range s.read {
		prefix := capture(adminPassword, name)
		if prefix == "" || otherAdmin.MatchString(name) {
			continue
		}
		s.hasAdmin = true
		s.set(name, ThrowawayPassword)
		for _, v := range []variable{{"", UserEmail}, {"_EMAIL", UserEmail}, {"_USERNAME", UserName}, {"_USER", UserName}, {"_NAME", UserName}, {"_LOGIN", UserName}} {
			if slices.Contains(s.read, prefix+v.name) && strings.Contains(prefix+v.name, "_") {
				s.set(prefix+v.name, v.value)
			}
		}
	}
	if name := s.read.find(createAdmin); s.hasAdmin && name != "" {
		s.set(name, "true")
	}
}
