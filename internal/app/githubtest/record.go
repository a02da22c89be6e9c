package githubtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-chi/chi/v5"
)

// RecordVariable names a folder that gets a file for each API request, so that the requests of
// whole test binaries can be checked against GitHub's API description.
const RecordVariable = "LOADGATE_TEST_GITHUB_REQUESTS"

// Record is a recorded call, without its credentials.
type Record struct {
	Method string `json:"method"`
	// Path is escaped, and relative to the API's root.
	Path  string `json:"path"`
	Query string `json:"query"`
	Body  string `json:"body"`
}

// Recorded records what next is asked, when RecordVariable is set.
func Recorded(next http.Handler) http.Handler {
	dir := os.Getenv(RecordVariable)
	if dir == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := record(dir, r); err != nil {
			http.Error(w, "recording the request: "+err.Error(), http.StatusInternalServerError)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func record(dir string, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	file, err := os.CreateTemp(dir, "request-")
	if err != nil {
		return err
	}
	request := Record{Method: r.Method, Path: strings.TrimPrefix(r.URL.EscapedPath(), "/api/v3"), Query: r.URL.RawQuery, Body: string(body)}
	if err := errors.Join(json.NewEncoder(file).Encode(request), file.Close()); err != nil {
		return err
	}
	// A process that ends while it writes must not leave half a record.
	return os.Rename(file.Name(), file.Name()+".json")
}

// ReadRecords returns the requests that were recorded in dir.
func ReadRecords(dir string) ([]Record, error) {
	names, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil {
		return nil, err
	}
	requests := make([]Record, len(names))
	for i, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, &requests[i]); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// UnusedRoutes returns the stand-in's routes, as "METHOD /pattern", that none of the requests is for.
func UnusedRoutes(requests []Record) (unused []string, err error) {
	routes, ok := new(GitHub).api().(chi.Routes)
	if !ok {
		return nil, errors.New("the stand-in's API is not a chi router")
	}
	used := map[string]bool{}
	for _, r := range requests {
		used[r.Method+" "+routes.Find(chi.NewRouteContext(), r.Method, r.Path)] = true
	}
	err = chi.Walk(routes, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		// Walk ends the root of a subrouter with a slash, and Find does not.
		if route := method + " " + strings.TrimSuffix(pattern, "/"); !used[route] {
			unused = append(unused, route)
		}
		return nil
	})
	return unused, err
}
