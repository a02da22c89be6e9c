package redact

import (
	"encoding/base64"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func check(t *testing.T, r *Redactor, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		want = strings.ReplaceAll(want, "█", Mask)
		if got := r.String(text); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", text, got, want)
		}
		if again := r.String(want); again != want {
			t.Errorf("%s changed when redacted again: %s", want, again)
		}
	}
}

func TestKnownValuesInTheirUsualEncodings(t *testing.T) {
	check(t, New(`é "p&w/1!`+"\n", "redis://:in-a-url@cache", "first line\nsecond line"), map[string]string{
		`got é "p&w/1!.`:                 "got █.",
		`?p=%C3%A9+%22p%26w%2F1%21&a=b`:  "?p=█&a=b",
		`?p=%C3%A9%20%22p%26w%2F1!`:      "?p=█",
		`{"p":"é \"p&w/1!"}`:             `{"p":"█"}`,
		`{"p":"é \"p\u0026w/1!"}`:        `{"p":"█"}`,
		`{"p":"\u00e9 \"p&w/1!"}`:        `{"p":"█"}`,
		`"{\"p\":\"é \\\"p&w/1!\"}"`:     `"{\"p\":\"█\"}"`,
		`<b>é &quot;p&amp;w/1!</b>`:      "<b>█</b>",
		"AUTH in-a-url failed":           "AUTH █ failed",
		"log: first line\nlog: the rest": "log: █\nlog: the rest",
	})
}

func TestBase64AtAnyOffset(t *testing.T) {
	for _, user := range []string{"a", "ab", "abc"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + ":correct horse battery"))
		if left := strings.Replace(New("correct horse battery").String(encoded), Mask, "", 1); len(left) > 10 {
			t.Errorf("%s is left of %s", left, encoded)
		}
	}
}

func TestShortAndOverlappingValues(t *testing.T) {
	check(t, New("", "1", "true", "test", "redacted", "abcdefgh", "efghijklm"), map[string]string{
		"1 latest test is true": "1 latest █ is true",
		`a\ntest p%3Dtest`:      `a\n█ p%3D█`,
		"xabcdefghijklmx":       "x█x",
	})
}

func TestShapes(t *testing.T) {
	check(t, nil, map[string]string{
		"dial postgres://app:s3@cret@db:5432/app":                 "dial postgres://app:█@db:5432/app",
		"Authorization: Bearer 9f8e7d6c5b4a":                      "Authorization: Bearer █",
		"map[Authorization:[Token 9f8e7d6c5b4a]]":                 "map[Authorization:[Token █]]",
		"sent Basic ZGVtbzpodW50ZXIy":                             "sent Basic █",
		"bad jwt eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOjF9.c2ln!":         "bad jwt █!",
		"using ghs_" + strings.Repeat("a1", 18):                   "using █",
		`{"user":"demo","password":"two words"}`:                  `{"user":"demo","password":"█"}`,
		`msg="{\"access_token\":\"abc\"}"`:                        `msg="{\"access_token\":\"█\"}"`,
		`{'client_secret': 'abc'}`:                                `{'client_secret': '█'}`,
		"GET /a?api_key=abc&page=2":                               "GET /a?api_key=█&page=2",
		"DB_PASSWORD=abc ./app":                                   "DB_PASSWORD=█ ./app",
		`+	dbPassword := "hunter2"`:                               `+	dbPassword := "█"`,
		"+api_key = 9f8e7d6c5b4a":                                 "+api_key = █",
		"DB_PASS=abc MYSQL_PWD=def":                               "DB_PASS=█ MYSQL_PWD=█",
		"AccountKey=c2VjcmV0;Endpoint=x":                          "AccountKey=█;Endpoint=x",
		"X-Api-Key: k-12345":                                      "X-Api-Key: █",
		"Cookie: a=1; sid=xyz done":                               "Cookie: █ done",
		"-----BEGIN PRIVATE KEY-----\nMIIE\nand the log was cut.": "█",
	})
}

func TestEmailAddresses(t *testing.T) {
	check(t, nil, map[string]string{
		"no user jane.doe+x@mail.example.co.uk.":    "no user █.",
		`{"to":"zoë@exämple.org\nbob@example.org"}`: `{"to":"█\n█"}`,
		"GET /users?email=jane%40example.com&a=1":   "GET /users?email=█&a=1",
		"GET http://localhost/users/a@example.com":  "GET http://localhost/users/█",
		"Key (email)=(a@example.com) exists":        "Key (email)=(█) exists",
		"smtp://a@example.com:hunter2@mail:25":      "smtp://█:█@mail:25",
		"postgres://app:hunter2@db.example.com/a":   "postgres://app:█@db.example.com/a",
	})
}

func TestProseAndAdviceAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"invalid token: expired",
		"missing bearer authentication, or basic credentials",
		"Authorization: required",
		`body: {username: demo, password: "${PASSWORD}"}`,
		`headers: {Authorization: "Bearer ${TOKEN}"}`,
		"token: data.access_token",
		"token: accessToken",
		"token = request.token",
		"at go/pkg/mod/github.com/go-chi/chi/v5@v5.0.12/mux.go:90, express@4.18.2 and logo@2x.png",
		"POST /login/access-token: status 422",
		"database is locked at http://127.0.0.1:8080/users/a@b",
		"commit 913eec3a5f0c4d1e8b7a6f5e4d3c2b1a09876543",
	} {
		if got := New().String(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	r := New()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			secret := "value-" + strconv.Itoa(i)
			r.Add(secret)
			if got := r.String(secret); got != Mask {
				t.Errorf("got %s", got)
			}
		})
	}
	group.Wait()
}
