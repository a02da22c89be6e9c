package request

import (
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

var (
	// keyWords end the name of a value that identifies a resource.
	keyWords = []string{"id", "ids", "uuid", "uuids", "guid", "pk", "identifier", "slug", "sku", "code", "key", "number"}
	idWords  = keyWords[:7]
	// idKeys are where a resource usually holds its own id.
	idKeys = []string{"id", "uuid", "pk", "guid"}
	// accounts are the nouns for something that can log in.
	accounts = []string{"user", "account", "member", "customer", "profile", "person", "admin", "employee", "client"}
	// roles are the nouns by which other resources refer to a user.
	roles = []string{
		"owner", "author", "assignee", "creator", "reporter", "reviewer", "member", "manager", "sender", "recipient",
		"receiver", "follower", "following", "followee", "friend", "buyer", "seller", "customer", "createdby", "assignedto", "profile",
	}
	// modelSuffixes tell a schema's uses apart, not its resource.
	modelSuffixes = []string{"public", "out", "output", "read", "response", "dto", "model", "schema", "resource", "detail", "summary", "ref", "view"}
)

func segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

func isParameter(segment string) bool { return strings.Contains(segment, "{") }

// slot spells a path so that parameters' names do not matter.
func slot(path []string) string {
	return "/" + pathParameter.ReplaceAllString(strings.Join(path, "/"), "{}")
}

func nounOf(segment string) string {
	return values.Singular(values.Fold(strings.TrimSuffix(segment, ".json")))
}

func modelOf(schemaName string) string {
	words := values.Words(schemaName[strings.LastIndex(schemaName, ".")+1:])
	for len(words) > 1 && slices.Contains(modelSuffixes, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return values.Singular(strings.Join(words, ""))
}

// naming is what a value's name says: from_account_id is the id of a "fromaccount" or an "account".
type naming struct {
	folded string
	nouns  []string
	// key is the last word when that names a kind of identifier.
	key string
}

func parseName(name string) naming {
	words := values.Words(name)
	n := naming{folded: strings.Join(words, "")}
	if len(words) > 0 && slices.Contains(keyWords, words[len(words)-1]) {
		n.key, words = strings.TrimSuffix(words[len(words)-1], "s"), words[:len(words)-1]
	} else if len(words) > 1 && words[0] == "id" {
		n.key, words = "id", words[1:]
	}
	for i := range words {
		n.nouns = append(n.nouns, values.Singular(strings.Join(words[i:], "")))
	}
	if slices.ContainsFunc(n.nouns, func(noun string) bool { return slices.Contains(roles, noun) }) || n.folded == "username" || n.folded == "email" {
		n.nouns = append(n.nouns, "user", "account")
	}
	return n
}

func (n naming) isID() bool { return slices.Contains(idWords, n.key) }

// keys are the fields in which a resource called noun may hold the value.
func (n naming) keys(noun string) []string {
	rest, _ := strings.CutPrefix(n.folded, noun)
	switch {
	case n.isID():
		return unique(slices.Concat([]string{n.folded, n.key}, idKeys, []string{noun + "id"}))
	case n.key != "":
		return unique([]string{n.folded, n.key})
	case rest == "" || n.folded != "username" && n.folded != "email" && slices.Contains(n.nouns, noun):
		return unique(slices.Concat([]string{n.folded}, idKeys, []string{"slug", "username", "login", "name", "key", "code"}))
	}
	return unique([]string{n.folded, rest})
}

func unique[T comparable](values []T) []T {
	var kept []T
	for _, value := range values {
		if !slices.Contains(kept, value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// phrase spells a name, a path or a sentence as words in lower case with a space between them.
func phrase(text string) string { return strings.Join(values.Words(text), " ") }
