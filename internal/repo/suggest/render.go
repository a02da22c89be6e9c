package suggest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// render writes the config line by line, since an encoder would lose the comments' places.
func render(services []service) string {
	var out strings.Builder
	if len(services) == 1 {
		out.WriteString("service:\n")
		services[0].write(&out, "  ")
		services[0].writeLogin(&out, "")
		return out.String()
	}
	out.WriteString("services:\n")
	var taken []string
	for _, s := range services {
		name := strings.Trim(notInName.ReplaceAllString(cmp.Or(s.name, s.folderName()), "-"), "-_")
		if name == "" || slices.Contains(taken, name) {
			name = fmt.Sprintf("%s%d", cmp.Or(name, "service"), len(taken)+1)
		}
		taken = append(taken, name)
		fmt.Fprintf(&out, "  %s:\n", scalar(name))
		s.write(&out, "    ")
		s.writeLogin(&out, "    ")
	}
	return out.String()
}

var notInName = regexp.MustCompile(`[^\w-]+`)

func (s service) write(out *strings.Builder, indent string) {
	line := func(text string) { out.WriteString(indent + text + "\n") }
	set := func(key, text string) {
		if text != "" {
			line(key + ": " + scalar(text))
		}
	}
	for _, comment := range slices.Concat(s.todo, s.notes) {
		line("# " + comment)
	}
	if s.dir != "." {
		set("dir", s.dir)
	}
	set("openapi", s.openapi)
	if s.start == "" && s.build == "" {
		line("# build: make")
	}
	set("build", s.build)
	if s.start == "" {
		line("start: # such as ./server --port $PORT")
	}
	set("start", s.start)
	set("ready", s.ready)
	if s.slowStart {
		line("ready_timeout: 3m")
	}
	if s.postgres {
		line("postgres: true")
	}
	set("seed", s.seed)
	if s.redis {
		line("needs:")
		set("  redis", "redis-server --port $PORT --save ''")
	}
	if len(s.env) > 0 {
		line("env:")
	}
	for _, v := range s.env {
		set("  "+v.name, v.value)
	}
}

func (s service) writeLogin(out *strings.Builder, indent string) {
	if s.login == "" {
		return
	}
	for _, line := range []string{
		"If requests need a login, check the path and name a user that exists after seed:",
		"auth:",
		"  login:",
		"    request: " + s.login,
		`    body: {username: demo, password: "${PASSWORD}"}`,
	} {
		out.WriteString(indent + "# " + line + "\n")
	}
}

var needsQuotes = regexp.MustCompile(`^[^\w./]|: | #|[: ]$|^(?i:null)$`)

func scalar(text string) string {
	if needsQuotes.MatchString(text) {
		return strconv.Quote(text)
	}
	return text
}
