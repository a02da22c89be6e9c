// Package webhook receives GitHub's deliveries: it verifies each one, reduces it to the few facts
// that loadgate acts on, and hands it on before answering.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/google/go-github/v62/github"
)

const (
	// maxBodyBytes is the largest payload that GitHub sends.
	maxBodyBytes   = 25 << 20
	usualBodyBytes = 64 << 10
)

// ErrOwnerNotServed is what store returns to have a delivery acknowledged as one that is ignored.
var ErrOwnerNotServed = errors.New("this server does not serve the repository's owner")

// New returns the handler of POST /webhook. It calls store with every verified delivery, and
// acknowledges the delivery only when store returns no error. store reports whether it had seen
// the delivery's id before.
func New(secret string, store func(context.Context, Delivery) (repeated bool, err error)) (http.Handler, error) {
	if strings.TrimSpace(secret) == "" {
		return nil, errors.New("the webhook secret is empty, so anyone could sign a delivery")
	}
	router := chi.NewRouter()
	router.Post("/webhook", receiver{secret: []byte(secret), store: store}.receive)
	return router, nil
}

type receiver struct {
	secret []byte
	store  func(context.Context, Delivery) (bool, error)
}

func (rc receiver) receive(w http.ResponseWriter, r *http.Request) {
	body, status, err := rc.verifiedBody(w, r)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	delivery, note, err := parse(r.Header, body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	repeated, err := rc.store(r.Context(), delivery)
	if errors.Is(err, ErrOwnerNotServed) {
		note = "ignored: " + err.Error()
	} else if err != nil {
		http.Error(w, "the delivery could not be stored; redeliver it", http.StatusServiceUnavailable)
		return
	}
	if repeated {
		note = "ignored: this delivery was received before"
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(http.StatusAccepted)
	_, _ = io.WriteString(w, note+"\n")
}

func (rc receiver) verifiedBody(w http.ResponseWriter, r *http.Request) (body []byte, status int, err error) {
	// go-github would also take a SHA-1 signature.
	signature := r.Header.Get(github.SHA256SignatureHeader)
	if !strings.HasPrefix(signature, "sha256=") {
		return nil, http.StatusUnauthorized, errors.New("the delivery has no SHA-256 signature; give the App's webhook a secret")
	}
	// The length is anyone's claim until the signature is checked, so it reserves only so much.
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), usualBodyBytes)+bytes.MinRead))
	_, err = buffer.ReadFrom(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	body = buffer.Bytes()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge, errors.New("the body is over GitHub's limit of 25 MB")
	}
	if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("reading the body: %w", err)
	}
	if github.ValidateSignature(signature, body, rc.secret) != nil {
		return nil, http.StatusUnauthorized, errors.New("the signature does not match; the App and the server must have the same webhook secret")
	}
	return body, 0, nil
}

// parse also returns a note for the App's page of recent deliveries.
func parse(header http.Header, body []byte) (delivery Delivery, note string, err error) {
	id, event := header.Get(github.DeliveryIDHeader), header.Get(github.EventTypeHeader)
	if id == "" || event == "" {
		return Delivery{}, "", errors.New("the X-GitHub-Delivery and X-GitHub-Event headers are required")
	}
	if strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		if form, err := url.ParseQuery(string(body)); err == nil && form.Has("payload") {
			body = []byte(form.Get("payload"))
		}
	}
	var p payload
	err = json.Unmarshal(body, &p)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		return Delivery{}, "", errors.New("the payload is not valid JSON")
	}

	ignored := Delivery{ID: id, Event: event}
	translate, known := translators[event]
	if !known {
		return ignored, "ignored: loadgate does not use this event", nil
	}
	if err != nil {
		return Delivery{}, "", fmt.Errorf("the payload is not a %s event: %w", event, err)
	}
	delivery = translate(p)
	switch {
	case delivery.Kind == "":
		return ignored, "ignored: nothing to do", nil
	case p.Installation.ID == 0:
		return ignored, "ignored: the delivery names no installation; it must come from a GitHub App's webhook", nil
	}
	delivery.ID, delivery.Event, delivery.Repository = id, event, p.Repository.in(p.Installation.ID)
	if missing := delivery.missing(); missing != "" {
		return Delivery{}, "", fmt.Errorf("the %s payload lacks %s", event, missing)
	}
	return delivery, "accepted", nil
}
