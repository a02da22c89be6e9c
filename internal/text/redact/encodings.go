package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// ordinaryWords turn up as the values of switches, which are granted like secrets.
var ordinaryWords = []string{"true", "false", "null", "none", "yes", "off"}

// encodings lists the ways in which a log or a reply may spell secret.
func encodings(secret string) []string {
	if len(secret) < minLength || slices.Contains(ordinaryWords, strings.ToLower(secret)) {
		return nil
	}
	query, plainJSON := url.QueryEscape(secret), jsonEscape(secret, false)
	forms := []string{
		secret, html.EscapeString(secret), namedEntities.Replace(secret), unquoted(strconv.Quote(secret)),
		query, strings.ReplaceAll(query, "+", "%20"), uriComponent.Replace(query), url.PathEscape(secret), url.User(secret).String(),
		plainJSON, jsonEscape(secret, true), jsonEscape(plainJSON, false), asciiOnly(plainJSON), strings.ReplaceAll(plainJSON, "/", `\/`),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	}
	if len(secret) >= minLengthInsideWords {
		forms = append(append(forms, hex.EncodeToString([]byte(secret))), base64Cores(secret)...)
	}
	// A log may show a key file one line at a time.
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minLengthInsideWords {
			forms = append(forms, line)
		}
	}
	if u, err := url.Parse(secret); err == nil {
		if password, ok := u.User.Password(); ok {
			forms = append(forms, encodings(password)...)
		}
	}
	return forms
}

var (
	namedEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&#x27;")
	// uriComponent turns Go's query escaping into that of JavaScript's encodeURIComponent.
	uriComponent = strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")
)

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

func jsonEscape(s string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(s) // a string always encodes
	return unquoted(strings.TrimSpace(out.String()))
}

// asciiOnly escapes as Python's json module does.
func asciiOnly(s string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < 0x80 {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// base64Cores gives the characters that secret alone decides when it is encoded as part of a longer
// text, such as user:password. They depend on where it falls in base64's groups of three bytes.
func base64Cores(secret string) []string {
	var cores []string
	for offset := range 3 {
		data := append(make([]byte, offset), secret...)
		first, end := (offset*8+5)/6, len(data)*8/6
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			cores = append(cores, alphabet.EncodeToString(data)[first:end])
		}
	}
	return cores
}
