package replies

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/load/traffic/values"
	"github.com/loadgate/loadgate/internal/text/format"
)

// standIn is a success status from something other than the endpoint's handler.
type standIn struct {
	// message is a clause, as in traffic.Problem.
	message string
	// remedy is empty where logging in is the remedy.
	remedy string
}

const (
	redirectRemedy = "# If redirecting is this endpoint's job, declare the 3xx reply in the spec.\n# If it wants a login, add an `auth:` section."
	fallbackRemedy = "# The service does not have this route here. Check the spec's server path, and any setting under\n" +
		"# service.env that turns the route on. If the page is its reply, declare text/html in the spec."
	errorRemedy = "# Give the operation values that the service accepts, under `requests:`, or start what it lacks under service.needs."
)

var (
	// signInWord is in the paths that log in or out, and so may lead to a login page.
	signInWord   = names(`(log|sign) (in|out|up|on|off)|register|o?auth\d?|authori[sz]e|sso|saml|oidc|callback|sessions?`)
	redirectWord = names(`redirects?|download|go|goto`)
)

// hasWord reports whether a word of an address, or two in a row as in sign-in, fits a pattern.
func hasWord(address string, pattern *regexp.Regexp) bool {
	words := values.Words(notLetter.ReplaceAllString(address, " "))
	for i, word := range words {
		if pattern.MatchString(word) || i > 0 && pattern.MatchString(words[i-1]+word) {
			return true
		}
	}
	return false
}

// inquiry finds out whether one side's replies to an operation come from its handler.
type inquiry struct {
	*comparer
	op      rounds.Operation
	side    rounds.Side
	promise promise
}

// standIn is nil if any of the replies may be the handler's.
func (q inquiry) standIn(ctx context.Context, replies []rounds.Reply) (*standIn, error) {
	if len(replies) == 0 {
		return nil, nil
	}
	first := replies[0]
	its := digestOf(first).kind
	if slices.ContainsFunc(replies, func(reply rounds.Reply) bool { return digestOf(reply).kind != its }) {
		return nil, nil
	}
	switch {
	case its == kindError && !hasWord(q.op.Path, errorKey):
		return &standIn{fmt.Sprintf("it answered %d with only an error: %s", first.Status, format.Quote(excerpt(first.Body, q.Redactor))), errorRemedy}, nil
	case its == kindRedirect:
		varies := slices.ContainsFunc(replies, func(reply rounds.Reply) bool { return lookOf(reply) != lookOf(first) })
		return q.ofRedirect(ctx, first, varies)
	case its == kindPage && !first.Unread:
		return q.ofPage(ctx, first)
	default:
		return nil, nil
	}
}

func (q inquiry) ofRedirect(ctx context.Context, reply rounds.Reply, varies bool) (*standIn, error) {
	to := lookOf(reply)
	said := fmt.Sprintf("it answered %d, a redirect to %s", reply.Status, format.Quote(excerpt(to, q.Redactor)))
	if hasWord(fixedPart(q.op.Path), signInWord) || varies {
		return nil, nil
	}
	isLogin := hasWord(to, signInWord) && !q.promise.redirects && firstSegment(to) != firstSegment(q.op.Path)
	// A form's own page, to which it leads back, may well ask for a password.
	if isLocal(to) && firstSegment(to) != firstSegment(q.op.Path) && !hasWord(to, signInWord) {
		page, err := q.get(ctx, q.op, q.side, to)
		if err != nil {
			return nil, err
		}
		isLogin = page.Status == http.StatusUnauthorized || asksForPassword(page.Body)
	}
	if isLogin {
		return &standIn{message: said + ", which asks for a login, so the handler never ran"}, nil
	}

	// A form's handler redirects when it is done, and a link's handler sends the client elsewhere.
	isDone := !q.op.Safe() && reply.Status < http.StatusTemporaryRedirect
	if q.promise.redirects || !isLocal(to) || q.op.Path == "/" || hasWord(fixedPart(q.op.Path), redirectWord) {
		return nil, nil
	}
	unknown, err := q.unknownPath(ctx)
	switch {
	case err != nil:
		return nil, err
	case isRedirect(unknown) && lookOf(unknown) == to:
		return &standIn{said + ", as it does for a path that does not exist", redirectRemedy}, nil
	case !isDone && (q.promise.answers || to == "/"):
		return &standIn{said + ", and nothing says that redirecting is its job", redirectRemedy}, nil
	default:
		return nil, nil
	}
}

func (q inquiry) ofPage(ctx context.Context, page rounds.Reply) (*standIn, error) {
	isFront := strings.Trim(fixedPart(q.op.Path), "/") == ""
	if isFront || hasWord(fixedPart(q.op.Path), signInWord) {
		return nil, nil
	}
	asksLogin := asksForPassword(page.Body)
	if q.promise.kinds[kindPage] && !asksLogin {
		return nil, nil
	}
	unknown, err := q.unknownPath(ctx)
	// A shell that carries the endpoint's data in a script has the same look, and is longer.
	isFallback := unknown.Succeeded() && lookOf(unknown) == lookOf(page) && 10*page.Size() <= 11*unknown.Size()+1000
	switch {
	case err != nil:
		return nil, err
	case asksLogin && (isFallback || len(q.promise.kinds) > 0 && !q.promise.kinds[kindPage]):
		return &standIn{message: "it answered with a login page, so the handler never ran"}, nil
	case isFallback:
		return &standIn{"it answered with the front end's fallback page, as it does for a path that does not exist", fallbackRemedy}, nil
	default:
		return nil, nil
	}
}

// nowhere is the end of a path that no service has, and that no route with parameters is long enough to match.
var nowhere = "/loadgate" + strings.Repeat("/"+strings.ToLower(rand.Text()[:8]), 6)

// unknownPath asks for a path that cannot exist. It is beside the operation's last fixed segment,
// since a service may treat /api apart from the rest, and a parameter may take any path.
func (q inquiry) unknownPath(ctx context.Context) (rounds.Reply, error) {
	fixed, _, _ := strings.Cut(q.op.Path, "{")
	parent := fixed[:max(strings.LastIndex(strings.TrimSuffix(fixed, "/"), "/"), 0)]
	return q.get(ctx, q.op, q.side, parent+nowhere)
}

var (
	notLetter = regexp.MustCompile(`[^A-Za-z0-9]+`)
	parameter = regexp.MustCompile(`\{[^}]*\}`)
	// steadyWord leaves out what may be a nonce, a time or an echo of the path.
	steadyWord = regexp.MustCompile(`^[^\d/]{1,20}$`)
)

func fixedPart(path string) string { return parameter.ReplaceAllString(path, "") }

func firstSegment(path string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return first
}

func isLocal(address string) bool { return !strings.Contains(address, "//") }

// lookOf is what stays the same when a service gives one reply to many requests: where a redirect
// leads, or a page's tags and words.
func lookOf(reply rounds.Reply) string {
	if isRedirect(reply) {
		to, _, _ := strings.Cut(reply.Location, "?")
		return to
	}
	var look strings.Builder
	walkMarkup(reply.Body, func(text string) {
		for word := range strings.FieldsSeq(text) {
			if steadyWord.MatchString(word) {
				look.WriteString(word + " ")
			}
		}
	}, func(tag html.Token) { look.WriteString("<" + tag.Data + ">") })
	return look.String()
}

// asksForPassword is true of a login form. One that sets a password asks for it twice.
func asksForPassword(page string) bool {
	fields := 0
	walkMarkup(page, func(string) {}, func(tag html.Token) {
		if tag.Data == "input" && slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == "type" && strings.EqualFold(a.Val, "password") }) {
			fields++
		}
	})
	return fields == 1
}
