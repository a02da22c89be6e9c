package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// batch is one export request as it arrived.
type batch struct {
	json, gzip bool
	body       []byte
}

// mostMessages bounds a batch in memory, where an empty message of two bytes takes hundreds.
const mostMessages = 200_000

var errTooDense = errors.New("too many messages")

// decode reads the request as TracesData, which has the same fields. In JSON, ids are hex, and
// protojson reads them as base64: that gives other bytes, but one id always the same ones.
func (b batch) decode() (*trace.TracesData, error) {
	body := b.body
	if b.gzip {
		reader, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(http.MaxBytesReader(nil, reader, maxBatch))
		}
		if err != nil {
			return nil, err
		}
	}
	data := &trace.TracesData{}
	if b.json {
		if bytes.Count(body, []byte("{")) > mostMessages {
			return nil, errTooDense
		}
		return data, protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 32}.Unmarshal(hexID.ReplaceAllFunc(body, lowerID), data)
	}
	if countMessages(body, 0) > 2*mostMessages {
		return nil, errTooDense
	}
	return data, proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 32}.Unmarshal(body, data)
}

// hexID matches an id with a capital in it. Either case is allowed, and base64 would tell them apart.
var hexID = regexp.MustCompile(`Id" *: *"[0-9a-f]*[A-F][0-9a-fA-F]*"`)

func lowerID(found []byte) []byte { return append([]byte("Id"), bytes.ToLower(found[2:])...) }

// countMessages counts the length-delimited fields at any depth, of which messages are some.
func countMessages(data []byte, depth int) (count int) {
	for len(data) > 0 && depth < 32 {
		_, kind, tag := protowire.ConsumeTag(data)
		_, _, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if kind == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(data[tag:])
			count += 1 + countMessages(inner, depth+1)
		}
		data = data[size:]
	}
	return count
}

type attributes []*common.KeyValue

// get returns the first of the names that is set: the stable one, and then the old ones.
func (a attributes) get(names ...string) string {
	for _, name := range names {
		for _, pair := range a {
			if pair.GetKey() != name {
				continue
			}
			if number, ok := pair.GetValue().GetValue().(*common.AnyValue_IntValue); ok {
				return strconv.FormatInt(number.IntValue, 10)
			}
			if text := pair.GetValue().GetStringValue(); text != "" {
				return text[:min(len(text), 4<<10)]
			}
		}
	}
	return ""
}

func (a attributes) method() string { return a.get("http.request.method", "http.method") }

func (a attributes) status() int {
	status, _ := strconv.Atoi(a.get("http.response.status_code", "http.status_code"))
	return status
}

func (a attributes) address() *url.URL {
	parsed, _ := url.Parse(a.get("url.full", "http.url"))
	return cmp.Or(parsed, &url.URL{})
}

// paths has the path as it was sent before the route, which may lack a router's prefix.
func (a attributes) paths() []string {
	return []string{a.get("url.path", "http.target"), a.address().Path, a.get("http.route")}
}

func (a attributes) database() string { return a.get("db.system.name", "db.system") }

func (a attributes) statement() string {
	operation := a.get("db.operation.name", "db.operation")
	if operation != "" {
		operation = strings.TrimSpace(operation + " " + a.get("db.collection.name", "db.sql.table"))
	}
	return cmp.Or(a.get("db.query.text", "db.statement"), operation)
}

func (a attributes) location() string {
	file, line := a.get("code.file.path", "code.filepath"), a.get("code.line.number", "code.lineno")
	if file == "" || line == "" {
		return file
	}
	return file + ":" + line
}

// dependency names what a client or a producer calls. It leaves out ports, which differ by side.
func (a attributes) dependency() string {
	if system := a.database(); system != "" {
		return system
	}
	if system := a.get("messaging.system"); system != "" {
		return strings.TrimSpace(system + " " + a.get("messaging.destination.name", "messaging.destination"))
	}
	host := cmp.Or(a.get("service.peer.name", "peer.service", "rpc.service", "server.address", "net.peer.name"), a.address().Host)
	if name, _, err := net.SplitHostPort(host); err == nil {
		return name
	}
	return host
}
