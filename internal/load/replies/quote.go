package replies

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/loadgate/loadgate/internal/load/rounds"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
	"github.com/loadgate/loadgate/report"
)

func (w *watch) example(l loss, clause string, base, head rounds.Reply) *example {
	return &example{loss: l, clause: clause, replies: report.Replies{Base: quote(base, w.redactor), Head: quote(head, w.redactor)}}
}

// quote is a reply on one short line.
func quote(reply rounds.Reply, redactor *redact.Redactor) string {
	switch {
	case isRedirect(reply):
		return fmt.Sprint(reply.Status, " to ", excerpt(reply.Location, redactor))
	case reply.Unread || reply.Body != "" && digestOf(reply).kind == kindFile:
		return fmt.Sprint(reply.Status, " (", excerpt(reply.ContentType, redactor), ")")
	default:
		return strings.TrimSpace(fmt.Sprint(reply.Status, " ", excerpt(reply.Body, redactor)))
	}
}

// excerpt redacts before it shortens, so that no secret is cut in two and missed.
func excerpt(text string, redactor *redact.Redactor) string {
	const searched = 16 << 10
	return format.Excerpt(redactor.String(strings.ToValidUTF8(text[:min(len(text), searched)], "")))
}

// curl is a shell command that sends the request again, or is empty where it is not known whole.
func curl(request rounds.Request, redactor *redact.Redactor) string {
	if request.Method == "" || request.BodyLeftOut {
		return ""
	}
	shellWord := func(text string) string { return "'" + strings.ReplaceAll(redactor.String(text), "'", `'\''`) + "'" }
	words := []string{"curl", "--globoff", "--compressed"}
	switch request.Method {
	case http.MethodGet:
	case http.MethodHead:
		words = append(words, "--head")
	default:
		words = append(words, "-X", shellWord(request.Method))
	}
	for header := range strings.Lines(request.Headers) {
		words = append(words, "-H", shellWord(strings.TrimSpace(header)))
	}
	if request.Body != "" {
		words = append(words, "--data-raw", shellWord(request.Body))
	}
	return strings.Join(append(words, `"http://localhost:$PORT"`+shellWord(request.Target)), " ")
}
