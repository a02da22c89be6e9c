package recorded

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/text/redact"
)

const (
	// shortestSecret keeps a cookie such as lang=en from hiding every value that is spelled like it.
	shortestSecret = 6
	// longestValue leaves out uploads and documents, which would swell the plan.
	longestValue = 4096
)

var (
	notAlphanumeric = regexp.MustCompile(`[^a-z\d]+`)
	credentialName  = regexp.MustCompile(`passw|passphrase|passcode|secret|token|credential|authoriz|authentic|signature|session|cookie|[cx]srf|jwt|bearer|` +
		`(api|access|private|app|client|license|subscription|signing|master)key|(auth|pwd|otp)$|^(key|sig|sid|pin|pass|nonce|ticket|assertion|hmac|cvv|cvc)$`)
	// personalName matches what is withheld without being a secret wherever else it stands.
	personalName = regexp.MustCompile(`^(username|login|code)$|phone|mobile|iban|cardnumber|^ssn$`)
	word         = regexp.MustCompile(`[\w.~+-]+`)
	// opaque matches a long run of letters and digits, as keys have.
	opaque = regexp.MustCompile(`[A-Za-z\d]{16,}`)
)

func fold(name string) string { return notAlphanumeric.ReplaceAllString(strings.ToLower(name), "") }

func isCredential(name string) bool { return credentialName.MatchString(fold(name)) }

func headerSecrets(headers []Pair) (secrets []string) {
	for _, header := range headers {
		if isCredential(header.Name) || strings.HasSuffix(fold(header.Name), "key") || strings.EqualFold(header.Name, "Host") {
			secrets = append(secrets, header.Value)
			// These hold a scheme or names beside their secrets.
			for part := range strings.FieldsFuncSeq(header.Value, func(r rune) bool { return r == ' ' || r == ';' }) {
				_, value, _ := strings.Cut(part, "=")
				secrets = append(secrets, part, value)
			}
		}
	}
	return secrets
}

// secrets holds the credentials and hosts of all the files, so that one is withheld under any name.
type secrets map[string]bool

func (s secrets) add(values ...string) {
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= shortestSecret {
			s[value] = true
		}
	}
}

// in reports whether a text holds a known secret, or anything shaped like one.
func (s secrets) in(text string) bool {
	var shapes *redact.Redactor
	isKey := func(run string) bool { return strings.ContainsAny(run, "0123456789") }
	return s[text] || slices.ContainsFunc(strings.Fields(text), func(w string) bool { return s[w] }) ||
		slices.ContainsFunc(word.FindAllString(text, -1), func(w string) bool { return s[strings.TrimRight(w, ".")] }) ||
		slices.ContainsFunc(opaque.FindAllString(text, -1), isKey) || shapes.String(text) != text
}

// withholds reports whether a value must not be used: a secret, or a variable that nothing defines.
func (s secrets) withholds(name, value string) bool {
	return isCredential(name) || personalName.MatchString(fold(name)) || len(value) > longestValue || variable.MatchString(value) || s.in(value)
}
