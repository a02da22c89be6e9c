package setup

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"sync"
)

// flow is the two pages that the browser sees on its way to GitHub and back.
type flow struct {
	plan
	state, origin string
	progress      io.Writer
	done          func()

	mu     sync.Mutex
	closed bool
	result *outcome
}

func (f *flow) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", f.checked(f.offer))
	mux.HandleFunc("GET /created", f.checked(f.receive))
	return mux
}

// checked keeps another site from passing off its own App as ours.
func (f *flow) checked(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(f.state)) != 1 {
			show(w, http.StatusForbidden, page{Title: "This link is not from this setup", Text: "Open the whole link that loadgate setup printed."})
			return
		}
		next(w, r)
	}
}

func (f *flow) offer(w http.ResponseWriter, _ *http.Request) {
	m := f.manifest(f.origin + "/created")
	encoded, err := json.Marshal(m)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	show(w, http.StatusOK, page{
		Title:       "Register " + m.Name,
		Text:        "The App will send its events to " + m.Hook.URL + ", and asks for these permissions.",
		Permissions: m.Permissions,
		Action:      f.appSettingsURL("new") + "?state=" + f.state,
		Manifest:    string(encoded),
	})
}

func (f *flow) receive(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	code := r.URL.Query().Get("code")
	if f.result == nil && (f.closed || code == "") {
		show(w, http.StatusBadRequest, page{Title: "No App was registered", Text: "Start again from the link that loadgate setup prints."})
		return
	}
	if f.result == nil {
		// GitHub sends the key once, so neither a closed tab nor Ctrl-C may cut this short.
		ctx := context.WithoutCancel(r.Context())
		created, err := f.exchange(ctx, code)
		if err != nil {
			text := fmt.Sprintf("Could not fetch the App's key: %v. Reload the page to try again, or generate a key at %s.", err, f.appSettingsURL(""))
			fmt.Fprintln(f.progress, text)
			show(w, http.StatusBadGateway, page{Title: "The key has not arrived", Text: text})
			return
		}
		f.result = f.finish(ctx, created)
		f.done()
	}
	if f.result.err != nil {
		show(w, http.StatusInternalServerError, page{Title: "The App needs one more step", Text: f.result.err.Error()})
		return
	}
	show(w, http.StatusOK, page{Title: "The App is registered", Text: "Your terminal says where its settings are.", InstallURL: f.result.installURL})
}

// close waits for an exchange that is under way, and allows no other. It returns nil if there is no App.
func (f *flow) close() *outcome {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	return f.result
}

type page struct {
	Title, Text, Action, Manifest, InstallURL string
	Permissions                               map[string]string
}

const pageHTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="color-scheme" content="light dark">
<title>{{.Title}}</title>
<body style="font: 16px/1.5 system-ui; max-width: 40rem; margin: 4rem auto">
<h1>{{.Title}}</h1>
<p>{{.Text}}</p>
{{if .Action}}<ul>{{range $name, $level := .Permissions}}<li>{{$name}}: {{$level}}</li>{{end}}</ul>
<form method="post" action="{{.Action}}">
<input type="hidden" name="manifest" value="{{.Manifest}}">
<button autofocus>Continue on GitHub</button>
</form>{{end}}
{{with .InstallURL}}<p><a href="{{.}}">Install it on your repositories</a></p>{{end}}
`

var pageTemplate = template.Must(template.New("page").Parse(pageHTML))

func show(w http.ResponseWriter, status int, p page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "origin")
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p)
}
