package suggest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	anyPortVariable = regexp.MustCompile(`(^|_)(PORT|ADDR|ADDRESS|LISTEN|BIND)$`)
	runsScript      = regexp.MustCompile(`^npm run \S+$`)
)

// movePort tries the variables that stand beside the port's number in the code, then any that name a
// port, then an edit of that number, and then the usual flag.
func (s *Guess) movePort(t Trouble) string {
	if len(t.Ports) == 0 {
		return ""
	}
	var beside, others []string
	mentions := s.project.searchAll(regexp.MustCompile(`(?m)^((?:.*\n)?.*\b` + strconv.Itoa(t.Ports[0]) + `\b.*)$`))
	for _, name := range s.read {
		switch {
		case s.isSet(name) || name == "PORT":
		case slices.ContainsFunc(mentions, func(h hit) bool { return strings.Contains(h.value, name) }) && !otherProgram.MatchString(name):
			beside = append(beside, name)
		case anyPortVariable.MatchString(name) && !otherProgram.MatchString(name):
			others = append(others, name)
		}
	}
	if named := slices.DeleteFunc(slices.Clone(beside), func(name string) bool { return !anyPortVariable.MatchString(name) }); len(named) > 0 {
		beside = named
	}
	if names := slices.Concat(beside, others); len(names) > 0 && s.portTries < 3 {
		s.portTries++
		if anyPortVariable.MatchString(names[0]) && !strings.HasSuffix(names[0], "PORT") {
			s.set(names[0], "127.0.0.1:${PORT}")
		} else {
			s.set(names[0], "${PORT}")
		}
		return "passing the port in " + names[0]
	}
	if file := s.editPort(strconv.Itoa(t.Ports[0]), portSetting); file != "" {
		return "editing the port in " + file
	}
	if strings.Contains(s.start, "$PORT") {
		return ""
	}
	if runsScript.MatchString(s.start) {
		s.start += " --"
	}
	s.start += " --port $PORT"
	return "passing the port as --port"
}

// portCode is a language's way to say $PORT as a number, and as text after a host, for which it has a %s.
type portCode struct{ number, text string }

var (
	scriptPort = portCode{`Number(process.env.PORT)`, `("%s"+process.env.PORT)`}
	portCodes  = map[string]portCode{
		".js": scriptPort, ".mjs": scriptPort, ".cjs": scriptPort, ".ts": scriptPort, ".mts": scriptPort,
		".go":   {`loadgatePort`, `"%s"+loadgatePortText`},
		".rs":   {`std::env::var("PORT").unwrap().parse::<u16>().unwrap()`, `(&*format!("%s{}", std::env::var("PORT").unwrap()).leak())`},
		".py":   {`int(__import__("os").environ["PORT"])`, `("%s"+__import__("os").environ["PORT"])`},
		".java": {`Integer.parseInt(System.getenv("PORT"))`, `("%s"+System.getenv("PORT"))`},
	}
	goPackage = regexp.MustCompile(`(?m)^package (\w+)`)
)

// These are the words that lead up to a port on its line. A setting may as well be another program's, so it
// is edited only once the service has been seen on that port.
const (
	listenCall  = `listen|serve|bind|start|run|SocketAddr`
	portSetting = listenCall + `|port|addr`
)

// editPort has the build replace a port that is written into the code by $PORT, in the side's own checkout. The
// lines keep their numbers. It returns the file, or "" when there is no such port.
func (s *Guess) editPort(number, words string) string {
	const outsideText = `(?:[^"'/#*\n]|"[^"\n]*"|'[^'\n]*')*?`
	// The groups are the sign before a bare number and that number, or else the host and the number in a text.
	literal := regexp.MustCompile(`(?im)^` + outsideText + `(?:` + words + `)` + outsideText + `(?:([(,=:]) *(` + number + `)\b|["']((?:[\w.]*:)?)(` + number + `)["'])`)
	for _, file := range s.project.sources {
		code, known := portCodes[path.Ext(file)]
		if !known || asideFolder.MatchString(file) && !strings.Contains(file, "src/main/") {
			continue
		}
		match := literal.FindStringSubmatch(s.project.read(file))
		if match == nil {
			continue
		}
		edit := fmt.Sprintf(`s/[%s] *\K%s\b/%s/`, match[1], match[2], code.number)
		if match[2] == "" {
			edit = fmt.Sprintf(`s/["\x27]%s%s["\x27]/%s/`, match[3], match[4], fmt.Sprintf(code.text, match[3]))
		}
		var declare string
		if path.Ext(file) == ".go" {
			edit += " and " + unconst(s.project.read(file), match[0])
			declare = fmt.Sprintf(`echo 'package %s; import ("os"; "strconv"); var loadgatePortText = os.Getenv("PORT"); var loadgatePort, _ = strconv.Atoi(loadgatePortText)' >%s`,
				capture(goPackage, s.project.read(file)), shellWord(path.Join(path.Dir(file), "loadgate_port.go")))
		}
		command := andThen(fmt.Sprintf(`perl -pi -e '%s if /%s/i' %s`, edit, words, shellWord(file)), declare)
		if slices.Contains(s.before, command) {
			continue
		}
		s.before = append(s.before, command)
		s.todo = slices.DeleteFunc(s.todo, func(todo string) bool { return todo == listenOnPort })
		s.notes = append(s.notes, fmt.Sprintf("The port is written into %s, so the build edits each side's copy. Have the service read $PORT, and that step can go.", file))
		return file
	}
	return ""
}

// unconst is an edit that makes a variable of a Go constant on the line, alone or in a block.
func unconst(source, line string) string {
	before, _, _ := strings.Cut(source, line)
	if strings.LastIndex(before, "const (") > strings.LastIndex(before, "\n)") {
		return `s{^([^/\r\n]*)}{); var \1; const (}`
	}
	return `s/^const /var /`
}
