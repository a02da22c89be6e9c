// Package account gets into a service that a run started: it finds the sign-up and the login, and makes
// a throwaway user. It is never given a deployed service.
package account

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/text/format"
)

// Service is a side that is running.
type Service struct {
	URL string
	// Host, unless empty, is sent in place of the address.
	Host string
	// Lookup answers ${NAME}.
	Lookup func(name string) (string, bool)
	// Revive, unless nil, is called after a request got no answer, and may change URL.
	Revive func(context.Context)
	// Errors holds the start of each reply with a 5xx status.
	Errors []string
	// answered counts the replies, and turnedAway those that were a 400 or sent the client to HTTPS.
	answered, turnedAway int
}

// TurnsAllAway reports whether the service seems to refuse its own address, or plain HTTP.
func (s *Service) TurnsAllAway(ctx context.Context) bool {
	// Any other would answer this with 404.
	return s.turnedAway == s.answered && s.Status(ctx, "/no-such-page") != 0 && s.turnedAway == s.answered
}

// client uses no proxy and follows no redirect, so that nothing goes anywhere but to the side.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Timeout:       30 * time.Second,
}

// reply has the status zero when there was no answer.
type reply struct {
	status   int
	body     string
	isHTML   bool
	location string
	cookies  map[string]string
	header   http.Header
}

func (r reply) succeeded() bool  { return r.status >= 200 && r.status < 300 }
func (r reply) redirected() bool { return r.status >= 300 && r.status < 400 }

func (r reply) String() string {
	if r.status == 0 {
		return "got no answer"
	}
	if r.isHTML || r.body == "" {
		return fmt.Sprintf("answered %d", r.status)
	}
	return fmt.Sprintf("answered %d and said %s", r.status, format.Quote(strings.Join(strings.Fields(r.body), " ")))
}

func (s *Service) send(ctx context.Context, e endpoint.Endpoint, header http.Header, body string) reply {
	request, err := http.NewRequestWithContext(ctx, e.Method, s.URL+"/"+strings.TrimLeft(e.Path, "/"), strings.NewReader(body))
	if err != nil {
		return reply{}
	}
	request.Header.Set("Accept", "application/json, */*;q=0.5")
	maps.Copy(request.Header, header)
	request.Host = cmp.Or(s.Host, request.Host)
	response, err := client.Do(request)
	if err != nil {
		if s.Revive != nil {
			s.Revive(ctx)
		}
		return reply{}
	}
	defer response.Body.Close()
	const mostRead, mostKept, mostErrors = 256 << 10, 2 << 10, 20
	text, _ := io.ReadAll(io.LimitReader(response.Body, mostRead))
	r := reply{
		status: response.StatusCode, body: string(text), location: response.Header.Get("Location"), header: response.Header,
		isHTML: strings.Contains(response.Header.Get("Content-Type"), "html") && !json.Valid(text), cookies: map[string]string{},
	}
	for _, cookie := range response.Cookies() {
		if cookie.Value != "" {
			r.cookies[cookie.Name] = cookie.Value
		}
	}
	if s.answered++; r.status == http.StatusBadRequest || strings.HasPrefix(r.location, "https://") {
		s.turnedAway++
	}
	if r.status >= http.StatusInternalServerError && len(s.Errors) < mostErrors {
		s.Errors = append(s.Errors, r.body[:min(len(r.body), mostKept)])
	}
	return r
}

// Status is that of the answer to a GET with no credentials, or zero.
func (s *Service) Status(ctx context.Context, path string) int { return s.get(ctx, path, nil).status }

func (s *Service) get(ctx context.Context, path string, header http.Header) reply {
	return s.send(ctx, endpoint.Endpoint{Method: http.MethodGet, Path: path}, header, "")
}

func (s *Service) postJSON(ctx context.Context, e endpoint.Endpoint, body json.RawMessage) reply {
	expanded, _ := config.ExpandJSON(body, s.Lookup) // an unset variable is reported before anything starts
	return s.send(ctx, e, http.Header{"Content-Type": {"application/json"}}, string(expanded))
}

var (
	hiddenInput = regexp.MustCompile(`(?i)<input\b[^>]*\btype=["']?hidden\b[^>]*>`)
	inputName   = regexp.MustCompile(`(?i)\sname=["']([^"']*)`)
	inputValue  = regexp.MustCompile(`(?i)\svalue=["']([^"']*)`)
)

// postForm submits a form as a browser would: with the cookies and the hidden fields of its page, which
// hold any CSRF token. The reply has the cookies of both.
func (s *Service) postForm(ctx context.Context, e endpoint.Endpoint, body json.RawMessage) reply {
	page, form := s.get(ctx, e.Path, http.Header{"Accept": {"text/html"}}), url.Values{}
	if !page.succeeded() {
		// Some services show the form only on the front page.
		page = s.get(ctx, "/", http.Header{"Accept": {"text/html"}})
	}
	for _, input := range hiddenInput.FindAllString(page.body, -1) {
		if name, value := inputName.FindStringSubmatch(input), inputValue.FindStringSubmatch(input); name != nil && value != nil {
			form.Set(html.UnescapeString(name[1]), html.UnescapeString(value[1]))
		}
	}
	var fields object
	expanded, _ := config.ExpandJSON(body, s.Lookup)
	_ = json.Unmarshal(expanded, &fields) // a body that is no object makes an empty form
	fields.addTo(form, "")
	header := cookieHeader(page.cookies)
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	header.Set("Referer", s.URL+e.Path)
	r := s.send(ctx, e, header, form.Encode())
	for name, value := range page.cookies {
		if r.cookies != nil && r.cookies[name] == "" {
			r.cookies[name] = value
		}
	}
	return r
}

// csrfHeaders gives the header in which a service wants a cookie said again, by the end of the cookie's name.
var csrfHeaders = map[string]*regexp.Regexp{
	"X-CSRFToken": regexp.MustCompile(`csrftoken$`), "X-XSRF-TOKEN": regexp.MustCompile(`(?i)xsrf-token$`),
	"X-CSRF-Token": regexp.MustCompile(`(?i)csrf([-_](access_)?token)?$`),
}

func cookieHeader(cookies map[string]string) http.Header {
	var pairs []string
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(cookies)) {
		pairs = append(pairs, name+"="+cookies[name])
		for echo, ending := range csrfHeaders {
			if ending.MatchString(name) {
				header.Set(echo, strings.ReplaceAll(cookies[name], "%3D", "="))
			}
		}
	}
	if len(pairs) > 0 {
		header.Set("Cookie", strings.Join(pairs, "; "))
	}
	return header
}

// SignUp sends the config's request, as JSON or else as a form. A user who is there already will do.
func (s *Service) SignUp(ctx context.Context, signUp config.SignUp) error {
	r, made := s.signUp(ctx, signUp)
	// A service may listen before it has made its tables.
	const patience, pause = 8 * time.Second, 250 * time.Millisecond
	for began := time.Now(); !made && r.status >= http.StatusInternalServerError && time.Since(began) < patience; {
		time.Sleep(pause)
		r, made = s.signUp(ctx, signUp)
	}
	if !made {
		return fmt.Errorf("the sign-up %s %s: correct `auth.signup`", signUp.Request, r)
	}
	return nil
}

func (s *Service) signUp(ctx context.Context, signUp config.SignUp) (_ reply, made bool) {
	asJSON := s.postJSON(ctx, signUp.Request, signUp.Body)
	if asJSON.succeeded() && !asJSON.isHTML || asJSON.status == http.StatusConflict {
		return asJSON, true
	}
	asForm := s.postForm(ctx, signUp.Request, signUp.Body)
	if asForm.succeeded() && !asForm.isHTML || asForm.redirected() && !strings.HasSuffix(asForm.location, signUp.Request.Path) {
		return asForm, true
	}
	if asJSON.status == http.StatusUnsupportedMediaType {
		return asForm, false
	}
	return asJSON, false
}
