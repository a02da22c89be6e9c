package request

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Each rule wants a verb together with its object, or with the field that it acts on. One word alone
// would take in ordinary endpoints, such as /profile and /posts/{id}/restore.

func exactly(words string) *regexp.Regexp { return regexp.MustCompile(`^(` + words + `)$`) }

// upTo allows a few words between a verb and its object: "send a test email".
const upTo = `( \w+){0,3} `

var (
	wholeService = exactly(`|admin|system|server|service|app|application|actuator|internal|manage(ment)?|debug|ops|maintenance|instance|process|control|db|database|dev|test(ing)?`)
	stopVerbs    = exactly(`stop|restart|reboot|halt|quit|exit|kill|terminate|drain|crash|die`)
	stopWords    = anyWord(`shut ?down$|power ?off$|quitquitquit|(shuts? ?down|stops?|restarts?|reboots?|kills?|terminates?)( the| this)? (server|service|app|application|process|system)`)
)

func (c clues) stops() bool {
	// Reading a schedule or a status is ordinary, so a read must be called by the verb alone.
	return c.onWholeService(stopVerbs) || !c.byID && (stopWords.MatchString(c.segment(0)) || !c.Safe() && c.says(stopWords))
}

var (
	restoreVerbs = exactly(`restore|reset|wipe|truncate|reseed|flushall|flushdb`)
	restoreWords = anyWord(`(restores?|imports?|loads?|recovers?)` + upTo + `(backup|dump|database|db)s?|restores?` + upTo + `snapshots?|` +
		`(backup|snapshot|dump)s? restore|factory reset|(resets?|wipes?|purges?|truncates?|drops?|erases?|clears?)( the| all)? (database|db|data|tables|everything)$`)
)

func (c clues) restores() bool {
	return c.onWholeService(restoreVerbs) || !c.Safe() && c.says(restoreWords)
}

var (
	profilerPaths = anyWord(`pprof|fgprof|profiler|(heap|thread|core) ?(dump|snapshot)|flame ?graph|(cpu|heap|memory) profile|debug (profile|profiling|trace|heap)`)
	profilerWords = anyWord(`pprof|(heap|thread) ?dump|(cpu|heap|memory) profil(e|er|ing)`)
)

func (c clues) profiles() bool {
	return profilerPaths.MatchString(c.titles[0]) || c.says(profilerWords)
}

var (
	socketPaths   = exactly(`wss?|web ?sockets?|socket( io)?|sockjs|cable`)
	socketWords   = regexp.MustCompile(`^web ?socket|(opens?|connects?|upgrades?|establish(es)?|over|via)` + upTo + `web ?socket`)
	socketHeaders = exactly(`upgrade|sec web ?socket key`)
	streamPaths   = exactly(`sse|event ?stream|event ?source`)
)

func (c clues) opensSocket() bool {
	named := socketPaths.MatchString(c.segment(0)) || socketPaths.MatchString(c.segment(1)) && !c.byID || c.says(socketWords)
	return c.Method == http.MethodConnect || c.upgrades || c.Safe() && (c.needs(socketHeaders) || named && !c.offersJSON())
}

func (c clues) streams() bool {
	if len(c.replies) == 0 {
		return c.Safe() && streamPaths.MatchString(c.segment(0))
	}
	// A POST's stream, such as a chat's completion, ends with its answer.
	return c.Safe() && !slices.ContainsFunc(c.replies, func(mediaType string) bool { return !strings.HasPrefix(mediaType, "text/event-stream") })
}

const messages = `(e ?mail|mail|sms|invit(e|ation)|newsletter|digest|reminder|verification|confirmation|otp|magic link|(push|test) notification)s?`

var (
	sendWords = anyWord(`((re ?)?send|broadcast|dispatch|deliver)(e?s)?` + upTo + messages + `|(campaigns?|` + messages + `) ((re ?)?send|broadcast|dispatch|deliver)|tests? (e ?mail|mail|smtp|sms|notification|notifier)s?|` +
		`(e ?mail|mail|smtp|sms|notification|notifier)s? test|forgot(ten)? password|password (forgot|recovery)|recover password|request password reset`)
	sendPaths      = exactly(`e ?mail|mail|sms|invite|resend|magic link`)
	addressHolders = regexp.MustCompile(`(user|account|profile|me|self|member|customer|contact|setting|config|preference|check|verify|validate|login|auth)s?$`)
	invitations    = exactly(`invit(e|ation)s`)
	mailboxField   = anyWord(`e ?mails?`)
	recipientField = exactly(`to|recipients?|to (e ?mail|address)\w*`)
	subjectField   = exactly(`subject`)
)

var mailedLinks = anyWord(`reset|recover|recovery|verify|verification|confirm|confirmation|magic|otp|passwordless`)

func (c clues) sends() bool {
	last := c.segment(0)
	if c.Method != http.MethodPost {
		return c.Method != http.MethodDelete && strings.Contains(last, "send") && sendWords.MatchString(c.titles[0])
	}
	// POST /users/{id}/email sets an address, where POST /invoices/{id}/email sends to one.
	byPath := sendPaths.MatchString(last) && (!strings.HasSuffix(last, "mail") || !addressHolders.MatchString(c.segment(1)))
	// With only an address to go on, a reset or a verification can only be a mail to it.
	mailsALink := len(c.fields) == 1 && c.has(mailboxField) && c.says(mailedLinks)
	return byPath || mailsALink || c.says(sendWords) || c.has(recipientField) && c.has(subjectField) || invitations.MatchString(last) && c.has(mailboxField)
}

const callsHook = `(test|ping|trigger|redeliver|rerun)s?`

var (
	urlField    = regexp.MustCompile(`(^| )(url|uri|link)s?$`)
	calledField = anyWord(`(callback|web ?hook|hook|notify|notification|postback|feed|remote|fetch|import|upstream|proxy) (url|uri)s?|callback|web ?hook`)
	// fetchVerbs fetch when they come with a URL, and fetchWords with or without one.
	fetchVerbs = anyWord(`fetch(es)?|imports?|downloads?|previews?|proxy|proxies|web ?hooks?|feeds?|subscribes?|checks?|tests?|pings?|probes?|` +
		`screenshots?|clones?|mirrors?|discovers?|metadata|ingests?`)
	fetchWords = anyWord(`(from|by|via) (a |an |the |remote )*(url|uri)|(fetch(es)?|imports?|parses?|downloads?) (a |an |the )?(url|uri)$|` +
		`scrapes?|crawls?|unfurls?|(refresh(es)?|polls?|syncs?)` + upTo + `feeds?|feeds? (refresh|sync)|` + callsHook + upTo + `(web ?)?hooks?|(web ?)?hooks? ` + callsHook)
	fetchPaths = exactly(`proxy|scrape|crawl|unfurl|fetch (content|url|page|feed|remote|original)`)
	// createdFromURL is for paths alone, since "create a URL" is also what a shortener does.
	createdFromURL = regexp.MustCompile(`\w (create|import) url( |$)`)
	// looksUp are the reads for which a URL is only a key.
	looksUp = anyWord(`(get|find|search|list|lookup|look up|fetch(es)?)` + upTo + `by (url|uri)`)
)

func (c clues) fetches() bool {
	if c.Method == http.MethodDelete || c.says(looksUp) {
		return false
	}
	byPath := fetchPaths.MatchString(c.segment(0)) && (c.Safe() || c.Method == http.MethodPost) && !strings.Contains(c.titles[0], "settings")
	if c.Safe() {
		return byPath || c.needs(urlField) && (c.says(fetchVerbs) || c.says(fetchWords))
	}
	return byPath || createdFromURL.MatchString(c.titles[0]) || c.says(fetchWords) || c.needs(calledField) || c.needs(urlField) && c.says(fetchVerbs) ||
		c.has(urlField) && fetchVerbs.MatchString(c.segment(0))
}
