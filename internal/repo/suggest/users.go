package suggest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Login is a user that the repository says its service comes with. Name may be a mail address.
type Login struct{ Name, Password string }

// givenValue is what follows a key in code or prose: a quoted word, or any word after a colon.
const givenValue = `\w*["'*]*(?:: *\w+ *=| *[:=]+>?| +is|)[ *]*["'` + "`" + `]([^\s"'` + "`" + `\\{}<>]{3,64})["'` + "`" + `]`

var (
	statedPassword = regexp.MustCompile(`(?im)pass(?:word|wd)` + givenValue + `|(?:hash|crypt|encode|password)\w*(?:::make)?\((?:\[\]byte\(|b)?["']([^\s"'\\{}]{3,64})["']|password\**:\** +([^\s"'` + "`" + `\\{}<>*_]{3,64}) *$`)
	statedName     = regexp.MustCompile(`(?im)(?:user(?:_?name)?|login|mail)` + givenValue + `|(?:user(?: ?name)?|login|mail)\**:\** +([\w.@+-]{3,64}) *$`)
	// aboutUsers names the files that make or document the first users.
	aboutUsers = regexp.MustCompile(`(?i)(^|/)readme[^/]*$|seed|init\w*_(users?|data|db)|create[_-]?(admin|(super)?user)|(^|/)(data|import)\.sql$|(install|getting.?started|quick.?start)[^/]*\.mdx?$`)
	// defaultUser is a line of code that gives the first user a built-in name or password.
	defaultUser = regexp.MustCompile(`(?im)^(.*(?:default|initial|admin)_?(?:admin_?|user_?)?(?:pass|e?mail|user|login).*)$`)
)

// KnownUsers lists those that a seed makes, the code has as a default or the documents name, the likeliest first.
// They are tried only on the run's own copy of the service.
func (s *Guess) KnownUsers() []Login {
	const mostFiles, mostUsers = 40, 8
	p := s.project
	var defaults strings.Builder
	for _, h := range p.searchAll(defaultUser) {
		defaults.WriteString(h.value + "\n")
	}
	var seeds, documents []string
	for _, file := range p.repo.files {
		switch {
		case !aboutUsers.MatchString(file) || strings.HasPrefix(path.Base(file), ".") || len(seeds)+len(documents) == mostFiles:
		case anySource.MatchString(file):
			seeds = append(seeds, p.repo.read(file))
		default:
			documents = append(documents, p.repo.read(file))
		}
	}
	var users []Login
	for _, text := range slices.Concat([]string{defaults.String()}, seeds, documents) {
		for _, user := range loginsIn(text) {
			if !slices.Contains(users, user) && len(users) < mostUsers {
				users = append(users, user)
			}
		}
	}
	return users
}

// loginsIn pairs each of a text's first passwords with the names that stand nearest to it, an admin's first.
func loginsIn(text string) (logins []Login) {
	const mostPasswords, mostNames, reach = 3, 3, 400
	for _, at := range statedPassword.FindAllStringIndex(text, mostPasswords) {
		password := capture(statedPassword, text[at[0]:at[1]])
		from := max(0, at[0]-reach)
		near := text[from:min(len(text), at[1]+reach)]
		places := statedName.FindAllStringIndex(near, -1)
		distance := func(place []int) int {
			if d := from + place[0] - at[0]; !strings.Contains(strings.ToLower(capture(statedName, near[place[0]:place[1]])), "admin") {
				return max(d, -d)
			}
			return 0
		}
		slices.SortStableFunc(places, func(a, b []int) int { return cmp.Compare(distance(a), distance(b)) })
		for _, place := range places[:min(len(places), mostNames)] {
			logins = append(logins, Login{capture(statedName, near[place[0]:place[1]]), password})
		}
	}
	return logins
}

// userCommand names a script or a management command that makes users and takes no arguments.
var userCommand = regexp.MustCompile(`(?i)^((db|data|prisma)[:_-])?seed([:_-]?(run|all|db|data(base)?|users?|admin|dev))?$|^(create|init|ensure|setup)[:_-]?(default_|initial_)?(admin|superuser|users|data)$`)

// MakeUser adds to the seed the next command that may make a user, and says which. It returns "" when none is left.
func (s *Guess) MakeUser() string {
	if python, _, isDjango := strings.Cut(s.seed, "manage.py "); isDjango && !s.hasAdmin {
		s.createUser, s.hasAdmin = python+"manage.py createsuperuser --noinput", true
		s.set("DJANGO_SUPERUSER_USERNAME", UserName)
		s.set("DJANGO_SUPERUSER_EMAIL", UserEmail)
		s.set("DJANGO_SUPERUSER_PASSWORD", ThrowawayPassword)
		return "making an admin"
	}
	if !next(&s.createUser, &s.userSeeds) {
		return ""
	}
	return "making users with `" + s.createUser + "`"
}
