package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/grants"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/text/textfile"
)

// Settings is the server's validated environment.
type Settings struct {
	role role
	// app is nil on a worker.
	app           *github.App
	webhookSecret string
	databaseURL   string
	listen        string
	// metricsListen is empty for the default.
	metricsListen string
	publicURL     string
	dataDir       string
	workers       int
	sandboxOff    bool
	receiverURL   string
	workerToken   string
	operatorToken string
	// owners is empty when all are served.
	owners       []string
	retention    time.Duration
	removalGrace time.Duration
	cacheLimit   int64
	once         bool
	jsonLogs     bool
	grants       grants.Grants
	integrations run.Integrations
	variables    variables
	// environ is the part of the environment that the repositories' commands get.
	environ []string
}

type variables map[string]string

func readVariables(environ []string) variables {
	v := variables{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		v[name] = value
	}
	return v
}

func (v variables) get(name string) string { return strings.TrimSpace(v[name]) }

func (v variables) lookup(name string) (string, bool) {
	value, ok := v[name]
	return value, ok
}

// ReadSettings reads NAME=value entries, and names every mistake in them at once. dataDir is absolute.
func ReadSettings(environ []string, dataDir string) (Settings, error) {
	v := readVariables(environ)
	s := Settings{
		variables:     v,
		dataDir:       dataDir,
		databaseURL:   v.get("LOADGATE_DATABASE_URL"),
		listen:        cmp.Or(v.get("LOADGATE_LISTEN"), ":8080"),
		metricsListen: v.get("LOADGATE_METRICS_LISTEN"),
		sandboxOff:    strings.EqualFold(v.get("LOADGATE_SANDBOX"), "off"),
	}
	var err error
	s.integrations, err = run.ReadIntegrations(v.lookup)
	err = errors.Join(s.readRole(v), s.readPublicURL(v), s.readOwners(v), readAge(v, "LOADGATE_RETENTION", &s.retention),
		readAge(v, "LOADGATE_REMOVAL_GRACE", &s.removalGrace), s.readCacheLimit(v), s.readLogFormat(v), s.readGrants(v), s.readOperatorToken(v), err)
	s.environ = s.grants.Environ(environ)
	return s, err
}

func (s *Settings) readApp(v variables) error {
	id, idErr := strconv.ParseInt(v.get("LOADGATE_GITHUB_APP_ID"), 10, 64)
	if idErr != nil || id <= 0 {
		idErr = errors.New("LOADGATE_GITHUB_APP_ID must be the App ID, a number on the App's settings page")
	}
	key, keyErr := readKey(v.get("LOADGATE_GITHUB_PRIVATE_KEY_FILE"))
	if idErr != nil || keyErr != nil {
		return errors.Join(idErr, keyErr)
	}
	var err error
	if s.app, err = github.NewApp(id, key, cmp.Or(v.get("LOADGATE_GITHUB_API_URL"), "https://api.github.com/")); errors.Is(err, github.ErrBadKey) {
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

func (s *Settings) readSecret(v variables) error {
	s.webhookSecret = strings.TrimRight(v["LOADGATE_GITHUB_WEBHOOK_SECRET"], "\r\n")
	if strings.TrimSpace(s.webhookSecret) == "" {
		return errors.New("LOADGATE_GITHUB_WEBHOOK_SECRET is empty, so anyone could sign a delivery; set it to the App's webhook secret")
	}
	return nil
}

func (s *Settings) readPublicURL(v variables) error {
	s.publicURL = strings.TrimRight(v.get("LOADGATE_PUBLIC_URL"), "/")
	if s.publicURL != "" && !isWebURL(s.publicURL) {
		return errors.New("LOADGATE_PUBLIC_URL must be like https://loadgate.example.com")
	}
	return nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http")
}

var ownerName = regexp.MustCompile(`^[\w.-]+$`)

func (s *Settings) readOwners(v variables) error {
	list := v.get("LOADGATE_OWNERS")
	s.owners = strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
	if list != "" && len(s.owners) == 0 || slices.ContainsFunc(s.owners, func(o string) bool { return !ownerName.MatchString(o) }) {
		return errors.New("LOADGATE_OWNERS must list organizations and users, such as acme,acme-labs; unset, it serves all")
	}
	return nil
}

func (s Settings) serves(repository string) bool {
	owner, _, _ := strings.Cut(strings.ToLower(repository), "/")
	return len(s.owners) == 0 || slices.Contains(s.owners, owner)
}

func (s *Settings) readCacheLimit(v variables) error {
	megabytes, err := strconv.ParseUint(cmp.Or(v.get("LOADGATE_CACHE_MB"), "0"), 10, 32)
	if err != nil {
		return errors.New("LOADGATE_CACHE_MB must be a number of megabytes, such as 20000")
	}
	s.cacheLimit = int64(megabytes) << 20
	return nil
}

// readAge reads how long something is kept.
func readAge(v variables, name string, age *time.Duration) (err error) {
	text := strings.ToLower(cmp.Or(v.get(name), "30d"))
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		*age = time.Duration(n) * 24 * time.Hour
	} else {
		*age, err = time.ParseDuration(text)
	}
	if err != nil || *age < 0 {
		return fmt.Errorf("%s must be a time such as 30d or 12h, or 0 to keep everything", name)
	}
	return nil
}

func (s *Settings) readLogFormat(v variables) error {
	format := strings.ToLower(cmp.Or(v.get("LOADGATE_LOG_FORMAT"), "text"))
	if s.jsonLogs = format == "json"; !s.jsonLogs && format != "text" {
		return errors.New("LOADGATE_LOG_FORMAT must be text or json")
	}
	return nil
}

// Logger writes one line for each event, in the operator's format.
func (s Settings) Logger(w io.Writer) *slog.Logger {
	if s.jsonLogs {
		return slog.New(withQuietRepeats(slog.NewJSONHandler(w, nil)))
	}
	return slog.New(withQuietRepeats(slog.NewTextHandler(w, nil)))
}

func (s *Settings) readGrants(v variables) (err error) {
	if file := v.get("LOADGATE_GRANTS_FILE"); file != "" {
		if s.grants, err = grants.Load(file, v.lookup); err != nil {
			return fmt.Errorf("LOADGATE_GRANTS_FILE: %w", err)
		}
	}
	return nil
}
