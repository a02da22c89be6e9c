package service

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/sandbox"
	"github.com/loadgate/loadgate/internal/repo/config"
)

var (
	credentialName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|CREDENTIAL|_KEY$|_AUTH$|^GIT_CONFIG_`)
	// buildSetting names what travels with a build's credentials but is none.
	buildSetting = regexp.MustCompile(`^(GO(PRIVATE|NOSUMDB|NOPROXY|FLAGS)|GIT_CONFIG_(COUNT|KEY_\d+))$`)
	// gitLocation names what a git hook inherits, which would turn a build's git on the user's repository.
	gitLocation = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)=`)
)

// Lookup answers ${NAME}: first from the run's own variables, then from the secrets.
func (s *Side) Lookup(name string) (string, bool) {
	if value, ok := s.variables()[name]; ok {
		return value, true
	}
	return s.secret(name)
}

func (s *Side) secret(name string) (string, bool) {
	if s.spec.Secret == nil {
		return "", false
	}
	value, ok := s.spec.Secret(name)
	if ok {
		s.spec.Redactor.Add(value)
	}
	return value, ok
}

// variables are the run's own.
func (s *Side) variables() map[string]string {
	variables := map[string]string{"PORT": s.ownPort().String()}
	if s.database != nil {
		maps.Copy(variables, s.database.variables())
	}
	for i, need := range s.spec.Service.Needs {
		variables[need.PortVariable()] = s.needPort(i).String()
	}
	return variables
}

// environ is the environment of the side's commands. A later entry replaces an earlier one.
func (s *Side) environ(box *sandbox.Box, extra ...string) ([]string, error) {
	configured, err := s.configured(s.Lookup)
	if err != nil {
		return nil, err
	}
	return slices.Concat(
		// Python holds back what it prints to a file, and a crash would lose it.
		[]string{"PYTHONUNBUFFERED=1"},
		box.Environ(s.inherited()),
		[]string{"TMPDIR=" + s.tempDir()},
		s.cacheEnviron(),
		entries(s.variables()),
		extra,
		configured,
		[]string{"PWD=" + s.serviceDir(), "PORT=" + s.ownPort().String()},
	), nil
}

// configured is the config's env, filled in.
func (s *Side) configured(lookup func(string) (string, bool)) ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(s.spec.Service.Env)) {
		value, err := config.Expand(s.spec.Service.Env[name], lookup)
		if err != nil {
			return nil, s.fail(StageEnv, fmt.Errorf("env.%s: %w", name, err), nil)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

func (s *Side) inherited() []string {
	env := s.spec.Environ
	switch {
	case env == nil && s.spec.Scope == "" && s.spec.Network == nil:
		env = os.Environ()
	case env == nil:
		env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		// These would lead the service past its own database to the user's.
		isPostgres := strings.HasPrefix(entry, "PGSERVICE") || strings.HasPrefix(entry, "PGHOSTADDR=") ||
			strings.HasPrefix(entry, "PGOPTIONS=") || strings.HasPrefix(entry, "PGSSL")
		return s.spec.Service.Postgres && isPostgres || gitLocation.MatchString(entry)
	})
}

// hideCredentials covers what a command may print from its environment.
func (s *Side) hideCredentials() {
	const shortestCredential = 8
	hide := func(env []string, isCredential func(name string) bool) {
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			if isCredential(name) && !buildSetting.MatchString(name) && len(value) >= shortestCredential {
				s.spec.Redactor.Add(value)
			}
		}
	}
	hide(s.inherited(), credentialName.MatchString)
	hide(entries(s.spec.Service.Env), credentialName.MatchString)
	hide(s.spec.BuildEnviron, func(string) bool { return true })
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
