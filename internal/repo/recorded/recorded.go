// Package recorded reads the requests that a team already has: HAR files, Postman collections and .http
// files. Hosts, headers, cookies and credentials never leave it.
package recorded

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/loadgate/loadgate/internal/text/textfile"
)

// maxBytes bounds all the files together.
const maxBytes = 64 << 20

// Request is one recorded request.
type Request struct {
	// Method is in upper case.
	Method string
	// Path has {name} in place of each variable, and of each segment that looks like an id or a secret.
	Path  string
	Query []Pair
	// Body is JSON, with null in place of each value that was withheld. It is empty for any other format but a form.
	Body json.RawMessage
	// MediaType is Body's encoding on the wire.
	MediaType string
	// Elsewhere is set when it went to another host than most of its file's endpoints, as a browser's analytics do.
	Elsewhere bool
}

// Pair is a named text, such as a query parameter or a header.
type Pair struct{ Name, Value string }

// The media types of a Request.
const (
	JSON      = "application/json"
	Form      = "application/x-www-form-urlencoded"
	Multipart = "multipart/form-data"
)

// Read reads the files that the names or their wildcards match. Its error names the file and the place,
// and quotes nothing of the content.
func Read(files fs.FS, names []string) ([]Request, error) {
	var matched []string
	var size int64
	for _, name := range names {
		matches := []string{name}
		if _, err := fs.Stat(files, name); err != nil {
			if matches, _ = fs.Glob(files, name); len(matches) == 0 {
				return nil, fmt.Errorf("%s: there is no such file; commit it beside the config, or take it out of `traffic`", name)
			}
		}
		for _, match := range matches {
			info, err := fs.Stat(files, match)
			if err != nil {
				return nil, err
			}
			if info.IsDir() {
				return nil, fmt.Errorf("%s: this is a folder; name its files, as in %s/*.http", match, match)
			}
			if size += info.Size(); size > maxBytes {
				return nil, fmt.Errorf("%s: the files under `traffic` are larger than the limit of %d MiB; record fewer requests, or save them without their replies", match, maxBytes>>20)
			}
		}
		matched = append(matched, matches...)
	}
	var captures []*capture
	for _, name := range matched {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		c, err := parse(name, data)
		if err != nil {
			return nil, err
		}
		captures = append(captures, c)
	}
	return withoutSecrets(captures), nil
}

// capture is a file as it was written, secrets and all.
type capture struct {
	requests []written
	// secrets are the credentials that the file holds outside its URLs and bodies.
	secrets []string
}

type written struct {
	method, url string
	headers     []Pair
	// The body is text, or else form.
	mediaType, text string
	form            []Pair
}

// mistake is what is wrong with a file. line is 0 when the message gives the place, or there is none.
type mistake struct {
	line    int
	message string
}

func parse(name string, data []byte) (*capture, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	read := readHTTPFile
	start := bytes.TrimSpace(text)
	switch extension := strings.ToLower(path.Ext(name)); {
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		return nil, fmt.Errorf("%s: this is a Git LFS pointer, which loadgate does not follow; commit the file itself", name)
	case bytes.HasPrefix(start, []byte("```")):
		return nil, fmt.Errorf("%s:%d: the line is a Markdown code fence; remove it, and the closing one", name, lineAt(text, bytes.IndexByte(text, '`')))
	case extension == ".har" || extension == ".json" || bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("{{")):
		read = readJSON
	}
	switch c, wrong := read(text); {
	case wrong != nil && wrong.line > 0:
		return nil, fmt.Errorf("%s:%d: %s", name, wrong.line, wrong.message)
	case wrong != nil:
		return nil, fmt.Errorf("%s: %s", name, wrong.message)
	case len(c.requests) == 0:
		return nil, fmt.Errorf("%s: it holds no request to an API that succeeded; record some, or take it out of `traffic`", name)
	default:
		return c, nil
	}
}

func readJSON(text []byte) (*capture, *mistake) {
	var document struct {
		Log *harLog
		postmanItem
		// Postman's API wraps the collection.
		Collection *postmanItem
	}
	err := json.Unmarshal(text, &document)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, &mistake{lineAt(text, int(bad.Offset)-1), "not valid JSON: " + syntaxCause(text, int(bad.Offset))}
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bad.Field != "" {
		kind, _, _ := strings.Cut(bad.Value, " ")
		field := strings.ToLower(strings.ReplaceAll(bad.Field, "postmanItem.", ""))
		return nil, &mistake{0, fmt.Sprintf("%s cannot be a JSON %s; export the file again", field, kind)}
	}
	switch {
	case document.Log != nil:
		return document.Log.capture()
	case document.Collection != nil:
		return document.Collection.capture()
	case document.Item != nil:
		return document.capture()
	}
	return nil, &mistake{0, "this is neither a HAR file, which has log.entries, nor a Postman collection in format 2, which has item; export it as one of those"}
}

// syntaxCause words what stands before an offset. The decoder's own message quotes the file.
func syntaxCause(text []byte, offset int) string {
	switch at := text[max(min(offset, len(text))-1, 0):]; {
	case bytes.HasPrefix(at, []byte("/")):
		return "it allows no comments; remove this one"
	case bytes.HasPrefix(at, []byte("\u00a0")):
		return "the line has a no-break space; retype the spaces"
	case bytes.HasPrefix(at, []byte("“")), bytes.HasPrefix(at, []byte("'")):
		return `text needs straight double quotes: "..."`
	case bytes.IndexAny(at, "]}") == 0 && bytes.HasSuffix(bytes.TrimSpace(text[:len(text)-len(at)]), []byte(",")):
		return "a comma stands before the closing bracket; remove it"
	case len(bytes.TrimSpace(text)) == 0:
		return "the file is empty; export it again"
	case offset >= len(text):
		return "the file ends early; export it again"
	}
	return "check the commas, quotes and brackets here, or export the file again"
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:max(min(offset, len(text)), 0)], []byte("\n"))
}
