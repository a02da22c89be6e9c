package doctor

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/host/mysqlserver"
	"github.com/loadgate/loadgate/internal/host/pgserver"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

func keyOf(s config.Service, key string) string {
	if s.Name == "" {
		return "service." + key
	}
	return "services." + s.Name + "." + key
}

func (c *Checkup) checkPrograms(cfg config.Config) {
	if slices.ContainsFunc(cfg.Services, func(s config.Service) bool { return s.Postgres }) {
		if dir, err := pgserver.Find(); err != nil {
			c.report(Failed, "postgres", "%v", err)
		} else {
			c.report(OK, "programs", "Postgres is installed in %s", dir)
		}
	}
	if slices.ContainsFunc(cfg.Services, func(s config.Service) bool { return s.MySQL }) {
		if found, err := mysqlserver.Find(); err != nil {
			c.report(Failed, "mysql", "%v", err)
		} else {
			c.report(OK, "programs", "the MySQL server is %s", found.Server)
		}
	}
	for _, s := range cfg.Services {
		commands := map[string]string{"build": s.Build, "seed": s.Seed, "start": s.Start}
		for _, need := range s.Needs {
			commands["needs."+need.Name] = need.Command
		}
		for _, key := range slices.Sorted(maps.Keys(commands)) {
			// Only a warning, since the build may install the program, or env may set PATH.
			if program := firstProgram(commands[key]); program != "" && !installed(program) && (key == "build" || !strings.Contains(s.Build, program)) {
				c.report(Warning, "programs", "%s runs %s, which is not on PATH; install it, or change the command", keyOf(s, key), program)
			}
		}
	}
}

var (
	leadingProgram = regexp.MustCompile(`^(?:\w+=[\w./-]*\s+|exec\s+)*([A-Za-z][\w.+-]*)(?:\s|$)`)
	shellWords     = []string{"cd", "export", "exec", "set", "source", "if", "for", "while", "until", "case", "trap", "ulimit", "umask", "unset", "eval", "exit", "command"}
)

// firstProgram names the program that a command looks up on PATH first, or "" when that is not plain.
func firstProgram(command string) string {
	if match := leadingProgram.FindStringSubmatch(command); match != nil && !slices.Contains(shellWords, match[1]) {
		return match[1]
	}
	return ""
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (c *Checkup) checkSecrets(cfg config.Config) {
	var unset []string
	note := func(err error) {
		if e, ok := errors.AsType[*config.UnsetError](err); ok {
			unset = append(unset, e.Names...)
		}
	}
	check := func(s config.Service, texts ...string) {
		lookup := func(name string) (string, bool) {
			_, granted := c.Options.Secret(name)
			return "", granted || (cfg.Target == nil && service.Sets(s, name))
		}
		auth := cfg.Auth
		if s.Auth != nil {
			auth = *s.Auth
		}
		_, err := auth.Expand(lookup)
		note(err)
		for _, text := range s.Env {
			texts = append(texts, text)
		}
		for _, text := range texts {
			_, err := config.Expand(text, lookup)
			note(err)
		}
	}
	for _, s := range cfg.Services {
		check(s)
	}
	if cfg.Target != nil {
		check(config.Service{}, cfg.Target.Base, cfg.Target.Head, cfg.Target.Environment)
	}
	if slices.Sort(unset); len(unset) > 0 {
		c.report(Failed, "secrets", "%v", &config.UnsetError{Names: slices.Compact(unset)})
	}
}

func (c *Checkup) checkFiles(ctx context.Context, cfg config.Config, tree fs.FS) {
	committed := func(key, name string) bool {
		_, err := fs.Stat(tree, path.Clean(name))
		if err != nil {
			c.report(Failed, "config", "%s names %s, which the commit does not hold; commit it, or correct the path", key, name)
		}
		return err == nil
	}
	committed("script", cfg.Script)
	if cfg.Target != nil {
		c.checkSpec(ctx, config.Service{OpenAPI: cfg.Target.OpenAPI}, tree)
	}
	for _, s := range cfg.Services {
		if committed(keyOf(s, "dir"), s.Dir) {
			c.checkSpec(ctx, s, tree)
		}
	}
}

func (c *Checkup) checkSpec(ctx context.Context, s config.Service, tree fs.FS) {
	file, inRepository := path.Join(s.Dir, s.OpenAPI), !strings.HasPrefix(s.OpenAPI, "/")
	if s.OpenAPI == "" {
		file, inRepository = openapi.Find(tree, s.Dir)
	}
	if !inRepository {
		if !c.Try {
			c.report(Warning, "spec", "not checked: it is not a file of the repository, so it must come from the running service")
		}
		return
	}
	spec, err := openapi.Read(ctx, tree, file)
	if err != nil {
		c.report(Failed, "spec", "%v", err)
		return
	}
	c.report(OK, "spec", "%s has %s", file, operations(len(spec.Operations)))
	if c.Try {
		return // the trial reports the warnings
	}
	for _, warning := range spec.Warnings {
		c.report(Warning, "spec", "%s", warning)
	}
}
