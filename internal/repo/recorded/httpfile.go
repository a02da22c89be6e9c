package recorded

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	methodName = regexp.MustCompile(`^[A-Za-z]+$`)
	// requestLine allows a URL with no method, which is a GET.
	requestLine  = regexp.MustCompile(`^(?:([A-Za-z]+)\s+)?((?:[A-Za-z]+://|/|\{\{|localhost\b|[\w-]+(?:\.[\w-]+)+[:/]|[\w-]+:\d+/).*?)(?:\s+(?i:HTTP)/[\d.]+)?$`)
	headerLine   = regexp.MustCompile(`^([\w!#$%&'*+.^|~-]+)\s*:\s*(.*)$`)
	variableLine = regexp.MustCompile(`^@([\w.-]+)\s*=(.*)$`)
	versionEnd   = regexp.MustCompile(`\s+(?i:HTTP)/[\d.]+$`)
)

// section is where a line of a .http file stands in its request.
type section int

const (
	beforeRequest section = iota
	inHeaders
	inBody
)

// httpFile reads the format that JetBrains' HTTP client, VS Code's REST Client and Visual Studio share.
type httpFile struct {
	capture
	known    *variables
	at       section
	inScript bool
	// current is the request being read, whose address and body grow line by line.
	current       written
	address, body strings.Builder
}

func readHTTPFile(text []byte) (*capture, *mistake) {
	f := &httpFile{}
	f.known = newVariables(&f.capture)
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		if problem := f.read(strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))); problem != "" {
			return nil, &mistake{number, problem}
		}
	}
	f.endRequest()
	// A variable holds for the whole file, wherever it is defined.
	for i := range f.requests {
		r := &f.requests[i]
		r.url, r.text = f.known.expand(r.url), f.known.expand(r.text)
		for j, header := range r.headers {
			r.headers[j].Value = f.known.expand(header.Value)
		}
	}
	return &f.capture, nil
}

// read takes a line, and says what is wrong with it.
func (f *httpFile) read(line string) string {
	switch {
	case strings.HasPrefix(line, "###"):
		f.endRequest()
	case f.inScript || strings.HasPrefix(line, "> {%") || strings.HasPrefix(line, "< {%"):
		f.inScript = !strings.HasSuffix(line, "%}")
	case strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, ">") || strings.HasPrefix(line, "<>"):
	case line == "":
		if f.at == inHeaders {
			f.at = inBody
		}
	case f.at != beforeRequest && startsRequest(line):
		f.endRequest()
		return f.readStart(line)
	case f.at == inBody:
		// Until the body begins, a stray empty line may have come before more headers.
		if f.body.Len() > 0 || f.readHeader(line) != "" {
			f.body.WriteString(line + "\n")
		}
	case f.at == inHeaders:
		return f.readHeader(line)
	default:
		return f.readStart(line)
	}
	return ""
}

func (f *httpFile) readStart(line string) string {
	if match := variableLine.FindStringSubmatch(line); match != nil {
		f.known.set(match[1], match[2])
		return ""
	}
	match := requestLine.FindStringSubmatch(line)
	if match == nil {
		return "expected a request, such as GET http://localhost/orders; start a comment with #, and put ### between requests"
	}
	f.at, f.current = inHeaders, written{method: cmp.Or(match[1], "GET")}
	f.address.WriteString(match[2])
	return ""
}

func (f *httpFile) readHeader(line string) string {
	if len(f.current.headers) == 0 && strings.ContainsAny(line[:1], "?&/") {
		f.address.WriteString(versionEnd.ReplaceAllString(line, ""))
		return ""
	}
	match := headerLine.FindStringSubmatch(line)
	if match == nil {
		return "expected a header, such as Accept: application/json; put an empty line before a body, and ### between requests"
	}
	if f.current.headers = append(f.current.headers, Pair{match[1], match[2]}); strings.EqualFold(match[1], "Content-Type") {
		f.current.mediaType = match[2]
	}
	return ""
}

// startsRequest finds the next request where no ### stands before it.
func startsRequest(line string) bool {
	request := requestLine.FindStringSubmatch(line)
	return request != nil && isMethod(request[1]) || variableLine.MatchString(line)
}

func (f *httpFile) endRequest() {
	if f.at != beforeRequest {
		f.current.url, f.current.text = f.address.String(), f.body.String()
		f.requests = append(f.requests, f.current)
	}
	f.at, f.inScript = beforeRequest, false
	f.address.Reset()
	f.body.Reset()
}
