package recorded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// postmanItem is a collection, a folder or a request.
type postmanItem struct {
	Item     []postmanItem
	Variable []postmanPair
	Auth     json.RawMessage
	Request  *postmanRequest
}

type postmanRequest struct {
	Method string
	URL    postmanURL
	Header postmanHeaders
	Auth   json.RawMessage
	Body   struct {
		Mode, Raw            string
		URLEncoded, FormData []postmanPair
	}
}

type postmanURL struct {
	Raw        string
	Host, Path json.RawMessage
	Query      []postmanPair
}

type postmanPair struct {
	Key, Type string
	// Value may be a number or a truth value, too.
	Value    json.RawMessage
	Disabled bool
}

type postmanHeaders []postmanPair

// textOr decodes a field that the format allows as text or as a structure.
func textOr[T any](data []byte, text *string, structure *T) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, text)
	}
	return json.Unmarshal(data, structure)
}

func (r *postmanRequest) UnmarshalJSON(data []byte) error {
	type fields postmanRequest
	return textOr(data, &r.URL.Raw, (*fields)(r))
}

func (u *postmanURL) UnmarshalJSON(data []byte) error {
	type fields postmanURL
	return textOr(data, &u.Raw, (*fields)(u))
}

func (h *postmanHeaders) UnmarshalJSON(data []byte) error {
	var text string
	err := textOr(data, &text, (*[]postmanPair)(h))
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, ":")
		quoted, _ := json.Marshal(strings.TrimSpace(value))
		*h = append(*h, postmanPair{Key: name, Value: quoted})
	}
	return err
}

func (p postmanPair) text() string { return gjson.ParseBytes(p.Value).String() }

func (u postmanURL) String() string {
	if u.Raw != "" || u.Host == nil && u.Path == nil {
		return u.Raw
	}
	join := func(parts json.RawMessage, separator string) string {
		var texts []string
		for _, part := range gjson.ParseBytes(parts).Array() {
			texts = append(texts, part.String())
		}
		return strings.Join(texts, separator)
	}
	var query []string
	for _, p := range u.Query {
		if !p.Disabled {
			query = append(query, url.QueryEscape(p.Key)+"="+strings.ReplaceAll(p.text(), "&", "%26"))
		}
	}
	return join(u.Host, ".") + "/" + strings.TrimPrefix(join(u.Path, "/"), "/") + "?" + strings.Join(query, "&")
}

func (item *postmanItem) capture() (*capture, *mistake) {
	c := &capture{}
	return c, item.addTo(c, newVariables(c), nil)
}

// addTo takes the indexes that lead to the item, for a message.
func (item *postmanItem) addTo(c *capture, known *variables, place []int) *mistake {
	for _, v := range item.Variable {
		if known.set(v.Key, v.text()); v.Type == "secret" {
			c.secrets = append(c.secrets, v.text())
		}
	}
	c.secrets = append(c.secrets, authSecrets(item.Auth, known)...)
	for i := range item.Item {
		if wrong := item.Item[i].addTo(c, known, append(place, i)); wrong != nil {
			return wrong
		}
	}
	r := item.Request
	// Postman saves a request that has no address yet.
	if r == nil || r.URL.String() == "" {
		return nil
	}
	method := cmp.Or(strings.TrimSpace(r.Method), "GET")
	if !methodName.MatchString(method) {
		steps := strings.ReplaceAll(fmt.Sprint(place), " ", "].item[")
		return &mistake{0, "item" + steps + ".request.method is no HTTP method; correct it"}
	}
	enabled := func(all []postmanPair) (pairs []Pair) {
		for _, p := range all {
			if !p.Disabled && p.Type != "file" {
				pairs = append(pairs, Pair{p.Key, known.expand(p.text())})
			}
		}
		return pairs
	}
	c.secrets = append(c.secrets, authSecrets(r.Auth, known)...)
	request := written{method: method, url: known.expand(r.URL.String()), headers: enabled(r.Header)}
	switch strings.ToLower(r.Body.Mode) {
	case "urlencoded":
		request.mediaType, request.form = Form, enabled(r.Body.URLEncoded)
	case "formdata":
		request.mediaType, request.form = Multipart, enabled(r.Body.FormData)
	default:
		request.text = known.expand(r.Body.Raw)
	}
	c.requests = append(c.requests, request)
	return nil
}

// authSecrets lists the values of an auth section: format 2.1 has them in lists, and 2.0 in objects.
func authSecrets(auth json.RawMessage, known *variables) (secrets []string) {
	for _, scheme := range gjson.ParseBytes(auth).Map() {
		scheme.ForEach(func(name, setting gjson.Result) bool {
			if setting.IsObject() {
				name, setting = setting.Get("key"), setting.Get("value")
			}
			if name.String() == "value" || name.String() != "key" && isCredential(name.String()) {
				secrets = append(secrets, known.expand(setting.String()))
			}
			return true
		})
	}
	return secrets
}
