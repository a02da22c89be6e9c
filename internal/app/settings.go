package app

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/grants"
	"github.com/loadgate/loadgate/internal/host/settings"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Settings is the server's validated environment.
type Settings struct {
	env     settings.Server
	machine settings.Machine
	lookup  settings.Lookup
	dataDir string
	// environ is the part of the environment that the repositories' commands get.
	environ []string

	role role
	once bool
	// app is nil on a worker.
	app *github.App
	// owners is empty when all are served.
	owners       []string
	grants       grants.Grants
	integrations run.Integrations
}

func lookupIn(environ []string) settings.Lookup {
	values := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
}

// parseSettings reads the variables and the grants, and checks nothing that depends on the role.
func parseSettings(environ []string, dataDir string) (s Settings, parseErr, grantsErr error) {
	s = Settings{lookup: lookupIn(environ), dataDir: dataDir}
	s.env, parseErr = settings.Read[settings.Server](s.lookup)
	s.machine, _ = settings.Read[settings.Machine](s.lookup) // Its fields are strings, which cannot be wrong.
	if s.env.GrantsFile != "" {
		if s.grants, grantsErr = grants.Load(s.env.GrantsFile, s.lookup); grantsErr != nil {
			grantsErr = fmt.Errorf("LOADGATE_GRANTS_FILE: %w", grantsErr)
		}
	}
	s.environ = s.grants.Environ(environ)
	return s, parseErr, grantsErr
}

// ReadSettings reads NAME=value entries, and names every mistake in them at once. dataDir is absolute.
func ReadSettings(environ []string, dataDir string) (Settings, error) {
	s, parseErr, grantsErr := parseSettings(environ, dataDir)
	var integrationsErr error
	s.integrations, integrationsErr = run.ReadIntegrations(s.lookup)
	err := errors.Join(parseErr, s.readRole(), s.readOwners(), s.checkOutputs(), grantsErr, integrationsErr)
	return s, err
}

func (s *Settings) readApp() error {
	var idErr error
	if s.env.AppID <= 0 {
		idErr = errors.New("LOADGATE_GITHUB_APP_ID is required: it is a number on the App's settings page")
	}
	key, err := readKey(s.env.PrivateKeyFile)
	if idErr != nil || err != nil {
		return errors.Join(idErr, err)
	}
	if s.app, err = github.NewApp(int64(s.env.AppID), key, s.env.APIURL); errors.Is(err, github.ErrBadKey) {
		return fmt.Errorf("LOADGATE_GITHUB_PRIVATE_KEY_FILE: %w", err)
	} else if err != nil {
		return fmt.Errorf("LOADGATE_GITHUB_API_URL: %w", err)
	}
	return nil
}

func readKey(file string) ([]byte, error) {
	key, err := os.ReadFile(file)
	// The path stays out of the message, since people paste the key itself there.
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return nil, fmt.Errorf("LOADGATE_GITHUB_PRIVATE_KEY_FILE must be the path of the App's .pem file: %w", pathErr.Err)
	}
	if key, err = textfile.Decode(key); err != nil {
		return nil, fmt.Errorf("LOADGATE_GITHUB_PRIVATE_KEY_FILE: %w", err)
	}
	return key, nil
}

func (s *Settings) readSecret() error {
	s.env.WebhookSecret = strings.TrimRight(s.env.WebhookSecret, "\r\n")
	if strings.TrimSpace(s.env.WebhookSecret) == "" {
		return errors.New("LOADGATE_GITHUB_WEBHOOK_SECRET is empty, so anyone could sign a delivery; set it to the App's webhook secret")
	}
	return nil
}

var ownerName = regexp.MustCompile(`^[\w.-]+$`)

func (s *Settings) readOwners() error {
	s.owners = strings.Fields(strings.ReplaceAll(strings.ToLower(s.env.Owners), ",", " "))
	if s.env.Owners != "" && len(s.owners) == 0 || slices.ContainsFunc(s.owners, func(o string) bool { return !ownerName.MatchString(o) }) {
		return errors.New("LOADGATE_OWNERS must list organizations and users, such as acme,acme-labs; unset, it serves all")
	}
	return nil
}

// checkOutputs covers the log and the pages.
func (s *Settings) checkOutputs() (err error) {
	if format := strings.ToLower(s.env.LogFormat); format != "text" && format != "json" {
		err = errors.New("LOADGATE_LOG_FORMAT must be text or json")
	}
	if s.env.PublicURL.Parsed().User != nil {
		err = errors.Join(err, errors.New("LOADGATE_PUBLIC_URL is shown in comments, so it must hold no user or password"))
	}
	if token := s.env.OperatorToken; token != "" && len(token) < minTokenLength {
		err = errors.Join(err, fmt.Errorf("LOADGATE_OPERATOR_TOKEN must have %d characters or more; `openssl rand -hex 32` makes one", minTokenLength))
	}
	return err
}

func (s Settings) serves(repository string) bool {
	owner, _, _ := strings.Cut(strings.ToLower(repository), "/")
	return len(s.owners) == 0 || slices.Contains(s.owners, owner)
}

// Logger writes one line for each event, in the operator's format.
func (s Settings) Logger(w io.Writer) *slog.Logger {
	if strings.EqualFold(s.env.LogFormat, "json") {
		return slog.New(withQuietRepeats(slog.NewJSONHandler(w, nil)))
	}
	return slog.New(withQuietRepeats(slog.NewTextHandler(w, nil)))
}
