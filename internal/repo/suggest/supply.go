package suggest

import (
	"regexp"
	"slices"
	"strings"
)

var (
	complaint = regexp.MustCompile(`(?i)missing|required|not (been )?(set|defined|found|provided|configured|present)|NotPresent|unset|undefined|KeyError|must (be|have|not)|empty|(please|to) set|^\W*set |resolve placeholder`)
	upperWord = regexp.MustCompile(`\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|\b[A-Z]{3,}\b|\bTZ\b|^[a-z]+(?:_[a-z]+)+$`)
)

// listBelow matches the end of a line that announces a list, and its items, which are indented or have bullets.
var listBelow = regexp.MustCompile(`:[ \r]*(?:\n[ \t*-]+\S.*)+`)

func onOneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }

// supplyVariables sets the variables that an error asks for, to values that lead nowhere.
func (s *Guess) supplyVariables(t Trouble) string {
	var supplied []string
	lines := strings.Split(listBelow.ReplaceAllStringFunc(t.Output, onOneLine), "\n")
	for i, line := range lines {
		if !complaint.MatchString(line) {
			continue
		}
		// Some validators name the variable on a line of its own, above the complaint.
		if i > 0 && len(strings.Fields(lines[i-1])) == 1 {
			line = strings.TrimSpace(lines[i-1])
		}
		for _, word := range upperWord.FindAllString(line, -1) {
			name := strings.ToUpper(word)
			isRead := slices.Contains(s.read, name) || strings.Contains(name, "_") && s.project.mentions(name) && !strings.HasPrefix(name, "ERR_")
			if isRead && !s.isSet(name) && (name == "TZ" || !ofTheMachine.MatchString(name)) && !slices.Contains(supplied, name) && s.supply(name) {
				supplied = append(supplied, name)
			}
		}
	}
	if len(supplied) == 0 {
		return ""
	}
	return "setting " + strings.Join(supplied, ", ")
}

var folderVariable = regexp.MustCompile(`(^|_)(DATA|STORAGE|UPLOADS?|MEDIA)(_(DIR|PATH|ROOT|FOLDER))?$`)

// supply reports whether it could give the variable a value.
func (s *Guess) supply(name string) bool {
	if _, isStore := s.storeValue(name, ""); isStore && !notOurs.MatchString(name) {
		return s.supplyStore(name)
	}
	// No name under .invalid ever resolves.
	const nowhere = "nowhere.invalid"
	value := "loadgate"
	declared := func(kind string) bool {
		_, found := s.project.search(regexp.MustCompile(`\b(` + kind + `) +\S+"` + name + `[",]|\b(?i:` + name + `): *(` + kind + `)\b`))
		return found
	}
	switch {
	case name == "TZ":
		value = "UTC"
	case declared("bool"):
		value = "false"
	case declared("Duration"):
		value = "30s"
	case ownURL.MatchString(name):
		value = "http://127.0.0.1:${PORT}"
	case strings.HasSuffix(name, "PORT") && !otherProgram.MatchString(name):
		value = "${PORT}"
	case strings.HasSuffix(name, "URL"), strings.HasSuffix(name, "URI"), strings.HasSuffix(name, "ENDPOINT"):
		value = "http://" + nowhere
	case strings.HasSuffix(name, "PORT"), numberName.MatchString(name), declared(`u?int\d*`):
		value = "1000"
	case ownHost.MatchString(name):
		value = "127.0.0.1"
	case hostName.MatchString(name):
		value = nowhere
	case isSecret(name):
		value = throwawaySecret
	case strings.Contains(name, "EMAIL"):
		value = UserEmail
	case modeName.MatchString(name):
		value = "production"
	case folderVariable.MatchString(name):
		value, s.folders = "data", appendNew(s.folders, "data")
	}
	return s.set(name, value)
}

// ownHost names the address that the service itself listens on.
var ownHost = regexp.MustCompile(`^((APP|API|SERVER|HTTP|WEB|BIND|LISTEN)_)?HOST(NAME)?$`)

var numberName = regexp.MustCompile(`_(SIZE|LIMIT|COUNT|TIMEOUT|TTL|SECONDS|MINUTES|DAYS|MS|MAX|ROUNDS)$`)

func (s *Guess) supplyStore(name string) bool {
	wasStarted := s.database != ""
	switch {
	case redisPart.MatchString(name):
		wasStarted, s.redis = s.redis, true
	case wasStarted:
	case len(s.drivers) == 0 && s.project.mentions("sqlite"):
		return s.set(name, sqliteURL(s.stack))
	case strings.Contains(name, "MYSQL"):
		s.database = mysql
	default:
		s.database = append(s.drivers, postgres)[0]
	}
	before := len(s.env)
	s.read = appendNew(s.read, name)
	s.passStores(nil)
	return !wasStarted || len(s.env) > before
}

func sqliteURL(stack string) string {
	switch {
	case strings.HasPrefix(stack, "Python"):
		return "sqlite:///app.db"
	case strings.HasPrefix(stack, "Rust"):
		return "sqlite://app.db?mode=rwc"
	}
	return "file:app.db"
}

var advisedSetting = regexp.MustCompile("(?i:\\bset(?:ting)?|\\bexport)\\b.{0,30}?\\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)(?:=|[`'\"]? to )[`'\"]?(\\d+|true|false)\\b")

// setAsTold follows an error that says what to set one of the service's switches to.
func (s *Guess) setAsTold(t Trouble) string {
	for _, match := range advisedSetting.FindAllStringSubmatch(t.Output, -1) {
		if name := match[1]; slices.Contains(s.read, name) && !debugName.MatchString(name) && !hostName.MatchString(name) && s.set(name, match[2]) {
			return "setting " + name + " to " + match[2]
		}
	}
	return ""
}
