package python

import (
	"path"
	"strings"
)

const djangoSettings = "django.conf.settings"

// isSettingsFile recognises a module whose constants a framework reads by name.
func (l *linker) isSettingsFile(f *file) bool {
	name := path.Base(f.module)
	if l.packages["django"] {
		return strings.Contains(name, "settings") || path.Base(path.Dir(f.path)) == "settings" ||
			f.top.names["INSTALLED_APPS"] != nil || f.top.names["ROOT_URLCONF"] != nil
	}
	return l.packages["flask"] && (strings.Contains(name, "settings") || strings.Contains(name, "config"))
}

// indexSettings lists what Django's `settings.NAME` and Flask's `config["NAME"]` may mean.
func (l *linker) indexSettings() {
	add := func(s *scope) {
		for name, bindings := range s.names {
			if upperCase(name) {
				l.settings[name] = append(l.settings[name], latest(bindings)...)
			}
		}
	}
	for _, f := range l.files {
		inSettings := l.isSettingsFile(f)
		if inSettings {
			add(f.top)
		}
		for _, c := range f.classes {
			if inSettings || isSettingsName(c.name) {
				add(c.scope)
			}
		}
	}
}

// settingRead gives the NAME in `config["NAME"]`, `config.get("NAME")` or `getattr(settings, "NAME")`.
func settingRead(e *expr) string {
	var name *expr
	switch {
	case len(e.args) == 0:
	case e.is(indexExpr) && e.of.name() == "config", e.is(callExpr) && e.of.name() == "get" && e.of.of.name() == "config":
		name = e.args[0]
	case e.is(callExpr) && e.of.name() == "getattr" && e.args[0].name() == "settings":
		name = e.arg(1)
	}
	if name.is(stringExpr) && upperCase(name.text) {
		return name.text
	}
	return ""
}

func (u *user) readSetting(name string) {
	if name != "" {
		u.reach(target{bindings: u.settings[name]}, true)
	}
}
