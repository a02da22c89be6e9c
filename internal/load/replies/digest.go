package replies

import (
	"net/http"
	"strings"

	"golang.org/x/net/html"

	"github.com/loadgate/loadgate/internal/load/rounds"
)

// kind is what a reply is, in the words of a finding.
type kind string

const (
	kindNothing  kind = "nothing"
	kindJSON     kind = "JSON"
	kindPage     kind = "a web page"
	kindText     kind = "text"
	kindFile     kind = "a file"
	kindRedirect kind = "a redirect"
	kindError    kind = "an error"
)

// digest is how much a successful reply holds. It depends on no value, name or order, so that ids,
// times, tokens and renamed fields leave it the same.
type digest struct {
	kind kind
	// values counts the scalars that are not null or blank, or the words of a text. content leaves out
	// those of the envelope, such as a page number, and text is the length of the rest.
	values, content, text int
	// rows is the length of the list that holds most of the content, if one does, and list is its path.
	rows int
	list string
	// emptyLists has the paths of the lists that are empty or null, outside any other list.
	emptyLists []string
	// complains marks a reply that reports a failure, and mayComplain one with a field for that.
	complains, mayComplain bool
	// size is in bytes. It is all that is known of a body that was not read, and is then zero if not stated.
	size   int
	unread bool
}

func digestOf(reply rounds.Reply) digest {
	// A 204 states no length, but is known to be empty without being read.
	d := digest{size: reply.Size(), unread: reply.Unread && reply.Status != http.StatusNoContent}
	body := strings.TrimSpace(strings.TrimPrefix(reply.Body, "\uFEFF"))
	named := kindOfType(reply.ContentType)
	switch root, isJSON := parseJSON(body, reply.Dropped > 0); {
	case isRedirect(reply):
		d.kind = kindRedirect
	case d.unread:
		d.kind = named
	case body == "":
		d.kind = kindNothing
	case isJSON:
		d.addJSON(root)
	case named == kindFile:
		d.kind, d.values, d.content, d.text = kindFile, 1, 1, len(body)
	case body[0] == '<':
		d.addMarkup(body, named)
	default:
		d.addText(body)
	}
	if reply.Dropped > 0 && len(reply.Body) > 0 {
		// The end that was cut off is taken to be like the start.
		for _, count := range []*int{&d.values, &d.content, &d.text, &d.rows} {
			*count = *count * d.size / len(reply.Body)
		}
	}
	return d
}

func isRedirect(reply rounds.Reply) bool {
	return reply.Status >= http.StatusMultipleChoices && reply.Status < http.StatusBadRequest && reply.Location != ""
}

func kindOfType(contentType string) kind {
	switch name := strings.ToLower(contentType); {
	case strings.Contains(name, "json"):
		return kindJSON
	case strings.Contains(name, "html"):
		return kindPage
	case name == "" || strings.HasPrefix(name, "text/") || strings.Contains(name, "xml") || strings.Contains(name, "yaml"):
		return kindText
	default:
		return kindFile
	}
}

// holdsNothing reports whether the reply has nothing that the other side's could lack.
func (d digest) holdsNothing() bool {
	return !d.unread && (d.values == 0 || d.content == 0 && len(d.emptyLists) > 0)
}

// addText counts lines as rows, as CSV and lines of JSON have them.
func (d *digest) addText(body string) {
	d.kind = kindText
	d.addWords(body)
	if lines := strings.Count(body, "\n"); lines > 0 {
		d.rows = lines + 1
	}
}

func (d *digest) addWords(text string) {
	for word := range strings.FieldsSeq(text) {
		d.values++
		d.content++
		d.text += len(word)
	}
}

// addMarkup counts the visible words of a page, or the words and attributes of XML.
func (d *digest) addMarkup(body string, named kind) {
	d.kind = kindText
	if named == kindPage || strings.HasPrefix(http.DetectContentType([]byte(body)), "text/html") {
		d.kind = kindPage
	}
	walkMarkup(body, d.addWords, func(tag html.Token) {
		if d.kind == kindText {
			d.values += len(tag.Attr)
			d.content += len(tag.Attr)
		} else if tag.Data == "tr" || tag.Data == "li" || tag.Data == "article" {
			d.rows++
		}
	})
	// The shell of an app that draws itself has no words, and is a page all the same.
	d.values = max(d.values, 1)
}

// walkMarkup reports each opening tag, and the text outside scripts and styles.
func walkMarkup(body string, onText func(string), onTag func(html.Token)) {
	tokens := html.NewTokenizer(strings.NewReader(body))
	tokens.AllowCDATA(true)
	for hidden := false; tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken && !hidden {
			onText(token.Data)
		} else if token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken {
			onTag(token)
		}
		hidden = token.Type == html.StartTagToken && (token.Data == "script" || token.Data == "style")
	}
}
