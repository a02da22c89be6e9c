package suggest

import (
	"regexp"
	"slices"
	"strings"
)

// djangoSettings is a module of settings that the build wraps in another, where no variable can change them.
type djangoSettings struct {
	module string
	// debugs says that DEBUG is on whatever the variables say.
	debugs bool
	// turnsAway says that it refuses plain HTTP to a loopback address.
	turnsAway bool
}

var (
	productionModule = regexp.MustCompile(`^(?:src/)?([\w/]*settings[/_]prod(?:uction)?)\.py$`)
	defaultModule    = regexp.MustCompile(`DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)["']`)
	alwaysDebugs     = regexp.MustCompile(`(?m)^DEBUG *= *True\b`)
)

// chooseDjangoSettings takes those for production, where they have their own module.
func (s *Guess) chooseDjangoSettings(p *project) {
	s.django.module = capture(defaultModule, p.read("manage.py"))
	for _, file := range p.sources {
		if module := capture(productionModule, file); module != "" {
			s.django.module = strings.ReplaceAll(module, "/", ".")
			s.set("DJANGO_SETTINGS_MODULE", s.django.module)
			break
		}
	}
	s.django.debugs = alwaysDebugs.MatchString(p.read(strings.ReplaceAll(s.django.module, ".", "/") + ".py"))
	if s.django.debugs && p.mentions("ManifestStaticFilesStorage") {
		// An API needs its tables even where its pages' files cannot be collected.
		s.otherSeeds = append(s.otherSeeds, s.seed)
		s.seed = andThen(s.seed, strings.TrimSuffix(s.seed, "migrate")+"collectstatic --noinput")
	}
}

const djangoWrapper = "loadgate_settings"

// wrapDjangoSettings is a build step that writes the wrapper, or "" when none is needed.
func (s *Guess) wrapDjangoSettings() string {
	var changes []string
	if s.django.debugs {
		changes = append(changes, `DEBUG = False`, `ALLOWED_HOSTS = ["127.0.0.1"]`)
	}
	if s.django.turnsAway {
		changes = append(changes, `ALLOWED_HOSTS = ["127.0.0.1"]`, `SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = False`)
	}
	if v := serverVariables[s.database]; v != nil && !slices.ContainsFunc(s.env, func(passed variable) bool {
		return strings.Contains(passed.value, "${"+v[1]+"}") || passed.value == "${DATABASE_URL}"
	}) {
		var parts []string
		for i, key := range []string{"HOST", "PORT", "USER", "PASSWORD", "NAME"} {
			parts = append(parts, key+`=environ["`+v[i]+`"]`)
		}
		changes = append(changes, "from os import environ", `DATABASES["default"].update(`+strings.Join(parts, ", ")+`) if "sqlite" not in DATABASES["default"]["ENGINE"] else None`)
	}
	if s.django.module == "" || len(changes) == 0 {
		return ""
	}
	return "echo 'from " + s.django.module + " import *; " + strings.Join(changes, "; ") + "' >" + djangoWrapper + ".py"
}

func (s *Guess) admitLoopback(t Trouble) string {
	if t.Step != Refusing || s.django.module == "" {
		return ""
	}
	s.django.turnsAway = true
	return "allowing plain HTTP to 127.0.0.1"
}

// variables are those of the config.
func (s *Guess) variables() []variable {
	if s.wrapDjangoSettings() == "" {
		return s.env
	}
	wrapped := s.Clone()
	wrapped.set("DJANGO_SETTINGS_MODULE", djangoWrapper)
	return wrapped.env
}
