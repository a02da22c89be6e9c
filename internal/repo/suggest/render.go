package suggest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// YAML is the text of .loadgate.yml. What is left to do stands in it as comments. It is written line
// by line, since an encoder would lose the comments' places.
func (s Suggestion) YAML() string {
	var out strings.Builder
	for _, guess := range s.LeftOut {
		fmt.Fprintf(&out, "# %s is not in this config, and is not tested until you add it.\n", guess)
	}
	if len(s.Guesses) == 1 {
		out.WriteString("service:\n")
		s.Guesses[0].write(lines{&out, "  "})
		writeAuth(lines{&out, ""}, s.Guesses[0].auth)
		return out.String()
	}
	out.WriteString("services:\n")
	var taken []string
	for _, guess := range s.Guesses {
		name := strings.Trim(notInName.ReplaceAllString(cmp.Or(guess.name, guess.folderName()), "-"), "-_")
		if name == "" || slices.Contains(taken, name) {
			name = fmt.Sprintf("%s%d", cmp.Or(name, "service"), len(taken)+1)
		}
		taken = append(taken, name)
		fmt.Fprintf(&out, "  %s:\n", scalar(name))
		guess.write(lines{&out, "    "})
		writeAuth(lines{&out, "    "}, guess.auth)
	}
	return out.String()
}

// Config is the guess as a run would read it from the file.
func (s *Guess) Config() (config.Config, error) {
	cfg, err := config.Parse(config.FileName, []byte(Suggestion{Guesses: []*Guess{s}}.YAML()))
	if err != nil {
		return cfg, fmt.Errorf("the guess for %s is not a valid config: %w", s, err)
	}
	return cfg, nil
}

var notInName = regexp.MustCompile(`[^\w-]+`)

// lines writes at one depth of indentation.
type lines struct {
	out    *strings.Builder
	indent string
}

func (l lines) add(text string) { l.out.WriteString(l.indent + text + "\n") }

func (l lines) set(key, text string) {
	if text != "" {
		l.add(key + ": " + scalar(text))
	}
}

func (l lines) section(key string) lines {
	l.add(key + ":")
	return lines{l.out, l.indent + "  "}
}

func (s *Guess) write(l lines) {
	for _, comment := range slices.Concat(s.todo, s.notes) {
		l.add("# " + strings.Join(strings.Fields(unprintable.ReplaceAllString(comment, " ")), " "))
	}
	if s.project.dir != "." {
		l.set("dir", s.project.dir)
	}
	l.set("openapi", s.openapi)
	if s.start == "" && s.buildCommand() == "" {
		l.add("# build: make")
	}
	l.set("build", s.buildCommand())
	if s.start == "" {
		l.add("start: # such as ./server --port $PORT")
	}
	l.set("start", s.startCommand())
	l.set("ready", s.ready)
	if s.slowStart {
		l.add("ready_timeout: 3m")
	}
	if s.database != "" {
		l.add(s.database + ": true")
	}
	l.set("seed", andThen(s.seed, s.createUser))
	if s.redis {
		l.section("needs").set("redis", "redis-server --bind 127.0.0.1 --port $PORT --save ''")
	}
	if variables := s.variables(); len(variables) > 0 {
		env := l.section("env")
		for _, v := range variables {
			env.add(v.name + ": " + scalar(v.value))
		}
	}
}

func writeAuth(l lines, auth config.Auth) {
	if auth.Login == nil && auth.Basic == nil {
		return
	}
	l = l.section("auth")
	if signUp := auth.SignUp; signUp != nil {
		writeRequest(l.section("signup"), signUp.Request.String(), signUp.Body)
	}
	writeBasic(l, auth.Basic)
	if login := auth.Login; login != nil {
		l = l.section("login")
		writeRequest(l, login.Request.String(), login.Body)
		writeBasic(l, login.Basic)
		l.set("token", login.Token)
	}
}

func writeRequest(l lines, request string, body json.RawMessage) {
	l.set("request", request)
	if len(body) > 0 {
		l.add("body: " + string(body)) // JSON is YAML
	}
}

func writeBasic(l lines, basic *config.Basic) {
	if basic != nil {
		l.add(fmt.Sprintf("basic: {username: %q, password: %q}", basic.Username, basic.Password))
	}
}

var (
	needsQuotes = regexp.MustCompile(`^$|^[^\w./]|: | #|[: ]$|^(?i:null)$|\pC`)
	unprintable = regexp.MustCompile("[\\pC`]{3,}|\\pC")
)

func scalar(text string) string {
	if needsQuotes.MatchString(text) {
		return strconv.Quote(text)
	}
	return text
}
