package suggest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// addDatabasePort is for JavaScript that takes its database's host from a variable, and leaves the port to its driver.
func (s *Guess) addDatabasePort() string {
	server := serverVariables[s.database]
	var files []string
	for _, h := range s.project.searchAll(hostOption) {
		if slices.Contains(s.env, variable{h.value, "${" + server[0] + "}"}) || h.value == server[0] {
			files = appendNew(files, shellWord(h.file))
		}
	}
	if len(files) == 0 {
		return ""
	}
	edit := `s/\bhost: *process\.env\.\w*(DB|DATABASE|PG|POSTGRES|SQL)\w*\K(?=,)/, port: Number(process.env.` + server[1] + `)/`
	s.before = appendNew(s.before, "perl -pi -e '"+edit+"' "+strings.Join(files, " "))
	return "adding the database's port in " + files[0]
}

var hostOption = regexp.MustCompile(`\bhost: *process\.env\.(\w+),`)

var (
	refusedPort = regexp.MustCompile(`ECONNREFUSED (?:127\.0\.0\.1|::1):(\d+)`)
	// connectionOptions are the names that JavaScript's drivers and ORMs use, in the order of partNames.
	connectionOptions = []string{"host", "port", "user(?:name)?", "password", "database|dbName"}
)

// editConnection is for JavaScript that has a developer's own database written into it, as a driver's options.
func (s *Guess) editConnection(t Trouble) string {
	number := capture(refusedPort, t.Output)
	if number == "" || s.database == "" {
		return ""
	}
	var edits []string
	for i, option := range connectionOptions {
		literal, kind := `(["\x27]).*?\1`, "String"
		if option == "port" {
			literal, kind = number+`\b`, "Number"
		}
		edits = append(edits, fmt.Sprintf(`s/\b(?:%s): *\K%s/%s(process.env.%s)/`, option, literal, kind, serverVariables[s.database][i]))
	}
	for _, from := range slices.Concat(s.project.sources, s.copied) {
		file := exampleTarget(from)
		if portCodes[path.Ext(file)] != scriptPort {
			continue
		}
		if first, last, found := connectionLines(s.project.read(from), number); found {
			s.before = appendNew(s.before, fmt.Sprintf("perl -pi -e 'if ($. >= %d && $. <= %d) { %s }' %s", first, last, strings.Join(edits, "; "), shellWord("./"+file)))
			return "editing the database's address in " + file
		}
	}
	return ""
}

var databaseOption = regexp.MustCompile(`\b(database|dbName) *:`)

// connectionLines finds the options that hold the port and name a database, which those of Redis or a mailer do not.
func connectionLines(source, port string) (first, last int, found bool) {
	for _, at := range regexp.MustCompile(`[^{}]*\bport: *`+port+`\b[^{}]*`).FindAllStringIndex(source, -1) {
		if databaseOption.MatchString(source[at[0]:at[1]]) {
			return 1 + strings.Count(source[:at[0]], "\n"), 1 + strings.Count(source[:at[1]], "\n"), true
		}
	}
	return 0, 0, false
}
