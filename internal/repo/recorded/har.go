package recorded

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"

	"github.com/tidwall/gjson"
)

type harLog struct {
	Entries []struct {
		Request struct {
			Method, URL      string
			Headers, Cookies []Pair
			PostData         struct {
				MimeType, Text string
				Params         []Pair
			}
		}
		Response struct {
			// Status is a number, which some tools write as text.
			Status  json.RawMessage
			Cookies []Pair
			Content struct{ MimeType string }
		}
	}
}

// assetType matches what a browser loads to draw a page.
var assetType = regexp.MustCompile(`(?i)^(image|font|audio|video)/|css|javascript|wasm`)

func (l *harLog) capture() (*capture, *mistake) {
	c := &capture{}
	for i, entry := range l.Entries {
		request, response := entry.Request, entry.Response
		if request.Method == "" || request.URL == "" {
			return nil, &mistake{0, fmt.Sprintf("log.entries[%d].request needs a method and a url; export the file again", i)}
		}
		for _, cookie := range append(request.Cookies, response.Cookies...) {
			c.secrets = append(c.secrets, cookie.Value)
		}
		status := gjson.ParseBytes(response.Status).Int()
		if status >= http.StatusBadRequest || status == http.StatusSwitchingProtocols || assetType.MatchString(response.Content.MimeType) {
			c.secrets = append(c.secrets, headerSecrets(request.Headers)...)
			continue
		}
		body := request.PostData
		c.requests = append(c.requests, written{request.Method, request.URL, request.Headers, body.MimeType, body.Text, body.Params})
	}
	return c, nil
}
