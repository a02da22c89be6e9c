package service

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/repo/config"
)

var (
	credentialName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|CREDENTIAL|_KEY$|_AUTH$|^GIT_CONFIG_`)
	// buildSetting names what travels with a build's credentials but is none.
	buildSetting = regexp.MustCompile(`^(GO(PRIVATE|NOSUMDB|NOPROXY|FLAGS)|GIT_CONFIG_(COUNT|KEY_\d+))$`)
	// gitLocation names what a git hook inherits, which would turn a build's git on the user's repository.
	gitLocation = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)=`)
)

// environment decides the variables of a side's commands, and holds the ports that they name.
type environment struct {
	spec     *Spec
	ports    atomic.Pointer[[]*port.Port]
	database *database
}

func (e *environment) lookup(name string) (string, bool) {
	if value, ok := e.variables()[name]; ok {
		return value, true
	}
	return e.secret(name)
}

func (e *environment) secret(name string) (string, bool) {
	if value, ok := throwaways[name]; ok {
		e.spec.Redactor.Add(value)
		return value, true
	}
	if e.spec.Secret == nil {
		return "", false
	}
	value, ok := e.spec.Secret(name)
	if ok {
		e.spec.Redactor.Add(value)
	}
	return value, ok
}

// variables are the run's own.
func (e *environment) variables() map[string]string {
	variables := map[string]string{"PORT": e.ownPort().String()}
	if e.database != nil {
		maps.Copy(variables, e.database.variables)
	}
	for i, need := range e.spec.Service.Needs {
		variables[need.PortVariable()] = e.needPort(i).String()
	}
	return variables
}

// configured is the config's env, filled in.
func (e *environment) configured(templates map[string]string, lookup func(string) (string, bool)) ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		value, err := config.Expand(templates[name], lookup)
		if err != nil {
			return nil, e.spec.fail(StageEnv, fmt.Errorf("env.%s: %w", name, err), nil)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// hideCredentials covers what a command may print from its environment.
func (e *environment) hideCredentials() {
	const shortestCredential = 8
	hide := func(env []string, isCredential func(name string) bool) {
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			if isCredential(name) && !buildSetting.MatchString(name) && len(value) >= shortestCredential {
				e.spec.Redactor.Add(value)
			}
		}
	}
	hide(e.spec.inherited(), credentialName.MatchString)
	hide(entries(e.spec.Service.Env), credentialName.MatchString)
	hide(e.spec.BuildEnviron, func(string) bool { return true })
}

func entries(variables map[string]string) []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Sets reports whether a run gives the service a variable of that name, in place of any of the user's.
func Sets(service config.Service, name string) bool {
	return name == "PORT" || throwaways[name] != "" ||
		service.Postgres && (name == "DATABASE_URL" || strings.HasPrefix(name, "PG")) ||
		service.MySQL && (name == "DATABASE_URL" || strings.HasPrefix(name, "MYSQL_")) ||
		slices.ContainsFunc(service.Needs, func(need config.Need) bool { return need.PortVariable() == name })
}
