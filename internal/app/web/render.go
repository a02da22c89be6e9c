// Package web renders a run, an endpoint's history and the queue as pages that load nothing from
// elsewhere, and serves them behind signed links.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"sync"
	"unicode"

	"github.com/loadgate/loadgate/internal/text/format"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed assets/page.css
	styles string
	//go:embed assets/live.js
	liveScript string
)

// contentPolicy allows the page's own style and script, and the script's requests for the page.
var contentPolicy = fmt.Sprintf(
	"default-src 'none'; style-src '%s'; script-src '%s'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'",
	sourceHash(styles), sourceHash(liveScript))

func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// templates are parsed on first use, since most commands render no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"styles":        func() template.CSS { return template.CSS(styles) },
		"liveScript":    func() template.JS { return template.JS(liveScript) },
		"contentPolicy": func() string { return contentPolicy },

		"prose": func(text string) []span { return prose(text, nil) },
		"log":   logText,
		"diff":  diffLines,

		"count":     format.Count,
		"thousands": format.Thousands,
		"percent":   format.Percent,
		"signed":    format.Signed,
		"ms":        milliseconds,
		"seconds":   seconds,
		"failed":    failed,
		"utc":       utc,
		"short":     func(commit string) string { return fmt.Sprintf("%.7s", commit) },
	}).ParseFS(templateFiles, "templates/*.html"))
})

// frame is what every page has.
type frame struct {
	Title string
	// Live is set while the page can change, and names the version that it shows.
	Live string
}

func render[Page any](w io.Writer, name string, page Page) error {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name, page); err != nil {
		return err
	}
	_, err := w.Write(bytes.Map(visible, html.Bytes()))
	return err
}

// visible drops the characters that would let a service's text reorder what stands around it.
func visible(r rune) rune {
	if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)) {
		return -1
	}
	return r
}
