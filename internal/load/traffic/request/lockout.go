package request

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

const (
	logsOut         = "it would log the test out"
	replacesToken   = "it would replace the test's credentials"
	changesPassword = "it would change a password"
	removesAccount  = "it would delete or disable the logged-in account"
	renamesAccount  = "it would rename the logged-in account"
	deletesData     = "it names no resource, so it would delete seeded data"
	closesService   = "it would stop the service from taking other requests"
)

func anyWord(words string) *regexp.Regexp { return regexp.MustCompile(`(^| )(` + words + `)( |$)`) }

var (
	logoutWords   = anyWord(`log ?(out|off)|sign ?(out|off)`)
	revokeWords   = anyWord(`revoke|invalidate|blacklist`)
	renewWords    = anyWord(`refresh|rotate|regenerate|renew`)
	sessionWords  = anyWord(`tokens?|sessions?|login|auth|oauth2?|jwt|api ?keys?`)
	passwordWords = anyWord(`passwords?|passwd|2 ?fa|mfa|totp`)
	recoveryWords = anyWord(`forgot|recover|recovery|check|strength|login`)
	closeWords    = anyWord(`deactivate|disable|close|delete|suspend`)
	selfWords     = anyWord(`me|self|myself|account|profile|user`)
	renameWords   = anyWord(`e ?mail|user ?name`)
	closingWords  = regexp.MustCompile(`^(maintenance|read ?only|lockdown)( mode)?$`)

	selfNames      = []string{"me", "self", "myself", "whoami", "currentuser", "myaccount", "profile", "account", "user", "userinfo"}
	credentialName = regexp.MustCompile(`^(new|old|current)?(username|login|handle|email(address)?|password\w*)$`)
	standingName   = regexp.MustCompile(`^(is)?(active|enabled|disabled|locked|superuser|admin|staff|roles?|status|permissions|scopes)$`)
	newPassword    = regexp.MustCompile(`^(new|old|current)password`)
)

// Hazard says why an endpoint would lock the test out, wipe its data or act beyond the request. It is empty for most.
func (c *Catalog) Hazard(e endpoint.Endpoint) string {
	if c.isLogin(e) {
		return ""
	}
	if reason := cmp.Or(lockoutByPath(e), c.sideEffect(e)); reason != "" || e.Safe() {
		return reason
	}
	r := c.draft(e)
	switch {
	case r.requires(newPassword):
		return changesPassword
	case changesOwnAccount(e) && r.requires(credentialName) && len(c.policy.RequestFor(e).Body) == 0:
		return renamesAccount
	case e.Method == "DELETE" && !strings.Contains(e.Path, "{") &&
		!slices.ContainsFunc(r.Parameters, func(p Parameter) bool { return namesOwnResource(r, p) }):
		return deletesData
	}
	return ""
}

func lockoutByPath(e endpoint.Endpoint) string {
	path := slices.DeleteFunc(segments(e.Path), isParameter)
	if len(path) == 0 {
		return ""
	}
	words := strings.Join(values.Words(strings.Join(path, " ")), " ")
	last := strings.Join(values.Words(path[len(path)-1]), " ")
	byID := strings.Contains(e.Path, "{")
	session := sessionWords.MatchString(words) && !byID
	wholeSession := !byID && (sessionWords.MatchString(last) || session && last == "current")
	switch {
	case logoutWords.MatchString(last):
		return logsOut
	case e.Safe():
		return ""
	case !byID && closingWords.MatchString(last):
		return closesService
	case session && revokeWords.MatchString(words), wholeSession && e.Method == "DELETE":
		return logsOut
	case (session || last == "refresh" && len(path) <= 2 && !byID) && renewWords.MatchString(words), wholeSession && e.Method != "POST":
		return replacesToken
	case passwordWords.MatchString(words) && !recoveryWords.MatchString(words):
		return changesPassword
	case e.Method == "DELETE" && isOwnAccount(e), !byID && selfWords.MatchString(words) && closeWords.MatchString(last):
		return removesAccount
	case !byID && selfWords.MatchString(words) && renameWords.MatchString(last):
		return renamesAccount
	}
	return ""
}

func isOwnAccount(e endpoint.Endpoint) bool {
	path := segments(e.Path)
	if len(path) == 0 || strings.Contains(e.Path, "{") {
		return false
	}
	last := values.Fold(path[len(path)-1])
	return slices.Contains(selfNames, last) || last == "current" && len(path) > 1 && slices.Contains(accounts, nounOf(path[len(path)-2]))
}

// changesOwnAccount tells PUT /user from POST /user, which creates one.
func changesOwnAccount(e endpoint.Endpoint) bool {
	path := segments(e.Path)
	return isOwnAccount(e) && takesBody(e.Method) && (e.Method != "POST" || !slices.Contains(accounts[:2], values.Fold(path[len(path)-1])))
}

// accountObjects are a body's objects, and those that it wraps as {"user": {...}} does.
func (r *Recipe) accountObjects() []*values.Node {
	var all []*values.Node
	for _, body := range r.Bodies {
		for _, root := range body.Node.Alternatives() {
			all = append(all, root)
			for _, field := range root.Fields {
				if slices.Contains(accounts, values.Fold(field.Name)) {
					all = append(all, field.Node.Alternatives()...)
				}
			}
		}
	}
	return all
}

func (r *Recipe) requires(name *regexp.Regexp) bool {
	return slices.ContainsFunc(r.accountObjects(), func(object *values.Node) bool {
		return slices.ContainsFunc(object.Fields, func(f values.Field) bool {
			return f.Need == values.Required && name.MatchString(values.Fold(f.Name))
		})
	})
}

// spareOwnAccount keeps a change to the logged-in account away from its credentials and rights.
func (r *Recipe) spareOwnAccount() {
	// A settings page often holds the user's name and password, and with no spec nothing else says so.
	isSettings := r.Bare && !r.Safe() && !isParameter(r.Path) && slices.Contains([]string{"setting", "preference"}, r.resource())
	if r.OwnAccount = changesOwnAccount(r.Endpoint) || isSettings; !r.OwnAccount {
		return
	}
	for _, object := range r.accountObjects() {
		object.Fields = slices.DeleteFunc(object.Fields, func(f values.Field) bool {
			name := values.Fold(f.Name)
			return f.Need != values.Required && (credentialName.MatchString(name) || standingName.MatchString(name))
		})
	}
}
