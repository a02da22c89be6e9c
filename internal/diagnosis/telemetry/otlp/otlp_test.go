package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/text/redact"
)

var start = time.Unix(1_700_000_000, 0)

func listen(t testing.TB) *Receiver {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := Listen(listener, t.TempDir())
	t.Cleanup(r.Close)
	return r
}

func post(t testing.TB, url, kind, encoding string, body []byte) (int, string) {
	t.Helper()
	request, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	request.Header = http.Header{"Content-Type": {kind}, "Content-Encoding": {encoding}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header.Get("Content-Type") + " " + string(reply)
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func encode(spans []*trace.Span) []byte {
	body, _ := proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: spans}}}}})
	return body
}

func export(t testing.TB, r *Receiver, spans []*trace.Span) {
	t.Helper()
	if status, reply := post(t, r.url+"/v1/traces", protobufType, "gzip", zipped(encode(spans))); status != http.StatusOK || reply != protobufType+" " {
		t.Fatalf("got %d %s", status, reply)
	}
}

func newSpan(request, id, parent int, kind trace.Span_SpanKind, at time.Time, ms float64, name string, pairs ...string) *trace.Span {
	s := &trace.Span{
		TraceId: binary.BigEndian.AppendUint64(make([]byte, 8), uint64(request)), SpanId: binary.BigEndian.AppendUint64(nil, uint64(id)),
		Kind: kind, Name: name, StartTimeUnixNano: uint64(at.UnixNano()), EndTimeUnixNano: uint64(at.UnixNano() + int64(ms*1e6)),
	}
	if parent != 0 {
		s.ParentSpanId = binary.BigEndian.AppendUint64(nil, uint64(parent))
	}
	for pair := range slices.Chunk(pairs, 2) {
		s.Attributes = append(s.Attributes, &common.KeyValue{Key: pair[0], Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: pair[1]}}})
	}
	return s
}

// spansOf traces a request that runs the queries inside a handler's span. They come in order of their ends.
func spansOf(n int, r sourcetest.Request, queries int) []*trace.Span {
	var spans []*trace.Span
	for i := range queries {
		spans = append(spans, newSpan(n, 10+i, 2, trace.Span_SPAN_KIND_CLIENT, r.Time.Add(time.Duration(i)*time.Millisecond), 1, "SELECT", "db.system.name", "postgresql",
			"db.query.text", fmt.Sprintf("SELECT * FROM items WHERE id = %d AND key = '%s'", i, sourcetest.Secret)))
	}
	return append(spans,
		newSpan(n, 2, 1, trace.Span_SPAN_KIND_INTERNAL, r.Time, 1, "handle", "code.file.path", "/tmp/run/0/checkout/checkout/orders.go", "code.line.number", "88"),
		newSpan(n, 1, 0, trace.Span_SPAN_KIND_SERVER, r.Time, r.MS, r.Method, "http.request.method", r.Method, "url.path", r.Path, "http.response.status_code", fmt.Sprint(r.Status)))
}

func texts(reading source.Reading) (lines []string) {
	for _, f := range reading.Findings {
		lines = append(lines, f.Kind+" "+f.Endpoint+": "+f.Text)
	}
	return lines
}

func TestSuite(t *testing.T) {
	base, head := listen(t), listen(t)
	spans := map[string][]*trace.Span{}
	for n, r := range sourcetest.Requests(start) {
		if queries := map[string]int{"base POST": 2, "head POST": 51}[r.Side+" "+r.Method]; r.Service == sourcetest.Service {
			spans[r.Side] = append(spans[r.Side], spansOf(n, r, queries)...)
		}
	}
	export(t, base, spans[source.Base])
	export(t, base, spans[source.Base][:20])
	slices.Reverse(spans[source.Head])
	for part := range slices.Chunk(spans[source.Head], 512) {
		export(t, head, part)
	}
	reading := sourcetest.Run(t, sourcetest.Case{Source: New(base, head, redact.New()), Query: sourcetest.NewQuery(start), HoldsRequests: true})
	const statement = "`SELECT * FROM items WHERE id = ? AND key = ?`"
	if diff := cmp.Diff([]string{
		"queries POST /orders: head runs the query " + statement + " 51 times a request where base does so 2 times, from `checkout/orders.go:88`",
		"span_time POST /orders: head spends 51.0 ms a request in " + statement + " where base spends 2.0 ms, from `checkout/orders.go:88`",
		"dependency POST /orders: head calls `postgresql` 51 times a request, and base 2 times",
	}, texts(reading)); diff != "" {
		t.Error(diff)
	}
}

func TestTheSpanThatGotSlowerIsBlamedAndNotThoseThatWaitForIt(t *testing.T) {
	receivers := [2]*Receiver{listen(t), listen(t)}
	at := func(ms int) time.Time { return start.Add(time.Duration(1000+ms) * time.Millisecond) }
	for side, tax := range []float64{2, 40} {
		export(t, receivers[side], []*trace.Span{
			newSpan(1, 1, 0, trace.Span_SPAN_KIND_SERVER, at(0), tax+6, "POST /orders"),
			newSpan(1, 2, 1, trace.Span_SPAN_KIND_INTERNAL, at(0), tax+5, "filters"),
			newSpan(1, 3, 1, trace.Span_SPAN_KIND_INTERNAL, at(1), tax+3, "handle"),
			newSpan(1, 4, 3, trace.Span_SPAN_KIND_INTERNAL, at(2), tax, "tax"),
			newSpan(1, 5, 3, trace.Span_SPAN_KIND_INTERNAL, at(3), 1, "stock"),
		})
	}
	reading, err := New(receivers[0], receivers[1], redact.New()).Read(t.Context(), sourcetest.NewQuery(start))
	if diff := cmp.Diff([]string{"span_time POST /orders: head spends 39.0 ms a request in `tax` where base spends 1.0 ms"}, texts(reading)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestJSONWithHexIdsAndOldNames(t *testing.T) {
	const batch = `{"resourceSpans": [{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "orders"}}]}, "future": 1,
	  "scopeSpans": [{"spans": [%s {"traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": "EEE19B7EC3C1B174", "kind": 2,
	    "startTimeUnixNano": "1700000001000000000", "endTimeUnixNano": 1700000001007000000, "attributes": [
	    {"key": "http.method", "value": {"stringValue": "GET"}}, {"key": "http.target", "value": {"stringValue": "/orders/7?full=1"}},
	    {"key": "http.status_code", "value": {"intValue": "503"}}]}]}]}]}`
	const children = `{"traceId": "5b8efff798038103d269b633813fc60c", "spanId": "0000000000000002", "parentSpanId": "eee19b7ec3c1b174", "kind": 3, "name": "GET",
	  "attributes": [{"key": "http.method", "value": {"stringValue": "GET"}}, {"key": "http.url", "value": {"stringValue": "http://u:p@stock:8080/x?key=1"}}]},
	  {"traceId": "5b8efff798038103d269b633813fc60c", "spanId": "0000000000000003", "parentSpanId": "eee19b7ec3c1b174", "kind": 3, "name": "query", "attributes": [
	  {"key": "db.system", "value": {"stringValue": "mysql"}}, {"key": "db.statement", "value": {"stringValue": "SELECT a FROM t2 WHERE b IN (1, 2, 3)"}},
	  {"key": "code.filepath", "value": {"stringValue": "app.py"}}, {"key": "code.lineno", "value": {"intValue": 12}}]},`
	base, head := listen(t), listen(t)
	for r, more := range map[*Receiver]string{base: "", head: children} {
		body := fmt.Sprintf(batch, more)
		if r == head {
			body = strings.Replace(body, `"orders"`, `"another-teams"`, 1)
		}
		if status, reply := post(t, r.url, jsonType+"; charset=utf-8", "", []byte(body)); status != http.StatusOK || reply != jsonType+" {}" {
			t.Fatalf("got %d %s", status, reply)
		}
	}
	reading, err := New(base, head, nil).Read(t.Context(), sourcetest.NewQuery(start))
	if got := reading.Traffic.Of(source.Head).Total; err != nil || got != (source.Tally{Requests: 1, ServerErrors: 1, P95: 7}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if diff := cmp.Diff([]string{
		"span_count GET /orders/{id}: head enters the span `GET stock` once a request where base does so 0 times",
		"queries GET /orders/{id}: head runs the query `SELECT a FROM t2 WHERE b IN (?)` once a request where base does so 0 times, from `app.py:12`",
		"dependency GET /orders/{id}: head calls `mysql` once a request, and base 0 times",
		"dependency GET /orders/{id}: head calls `stock` once a request, and base 0 times",
		"source : its spans call the service `orders`",
	}, texts(reading)); diff != "" {
		t.Error(diff)
	}
}

func TestBadExportsAreRefusedAndReported(t *testing.T) {
	r := listen(t)
	for _, c := range []struct {
		path, kind, encoding string
		body                 []byte
		want                 int
	}{
		{"traces", protobufType, "", []byte("rubbish"), 400}, {"traces", jsonType, "", []byte("{"), 400}, {"traces", jsonType, "gzip", []byte("{}"), 400},
		{"traces", "text/plain", "", nil, 415}, {"traces", jsonType, "br", nil, 415},
		{"traces", protobufType, "gzip", zipped(make([]byte, maxBatch+1)), 413},
		{"traces", protobufType, "", bytes.Repeat([]byte{10, 0}, 2*mostMessages+1), 400},
		{"metrics", protobufType, "", nil, 200}, {"logs", jsonType, "", []byte("{}"), 200},
	} {
		if status, reply := post(t, r.url+"/v1/"+c.path, c.kind, c.encoding, c.body); status != c.want {
			t.Errorf("%s %s %s: got %d %s, want %d", c.path, c.kind, c.encoding, status, reply, c.want)
		}
	}
	reading, err := New(nil, r, nil).Read(t.Context(), sourcetest.NewQuery(start))
	if err != nil || len(reading.Gaps) != 2 || !strings.HasPrefix(reading.Gaps[0], "7 exports") {
		t.Errorf("got %+v, %v", reading.Gaps, err)
	}
}

func TestGRPC(t *testing.T) {
	r, transport := listen(t), &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	frame := func(compressed byte, message []byte) []byte {
		return append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(message))), message...)
	}
	spans := func(n int) []byte {
		return encode(spansOf(n, sourcetest.Request{Time: start, Method: "POST", Path: "/orders", Status: 200, MS: 2}, 1))
	}
	const traces, accepted = "trace.v1.TraceService", "0 0000000000"
	for _, c := range []struct {
		service, encoding string
		body              []byte
		want              string
	}{
		{traces, "", frame(0, spans(1)), accepted}, {traces, "gzip", frame(1, zipped(spans(2))), accepted}, {traces, "gzip", frame(0, spans(3)), accepted},
		{"metrics.v1.MetricsService", "", frame(0, nil), accepted}, {"logs.v1.LogsService", "", frame(0, nil), accepted},
		{traces, "", frame(0, spans(4))[:9], "3 "}, {traces, "", nil, "3 "}, {traces, "zstd", frame(1, nil), "12 "},
	} {
		request, _ := http.NewRequest(http.MethodPost, r.url+grpcServices+c.service+"/Export", bytes.NewReader(c.body))
		request.Header = http.Header{"Content-Type": {grpcType}, "Grpc-Encoding": {c.encoding}}
		response, err := transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		reply, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if got := fmt.Sprintf("%s %x", response.Trailer.Get("Grpc-Status"), reply); got != c.want {
			t.Errorf("%s %s of %d bytes: got %q, want %q", c.service, c.encoding, len(c.body), got, c.want)
		}
	}
	if reading, err := New(nil, r, nil).Read(t.Context(), sourcetest.NewQuery(start)); err != nil || reading.Traffic.Total().Requests != 3 {
		t.Errorf("got %+v, %v", reading.Traffic.Total(), err)
	}
}

func TestAServiceWithNoSDKIsNotWaitedFor(t *testing.T) {
	q := sourcetest.NewQuery(time.Now().Add(time.Hour))
	if _, err := New(listen(t), listen(t), nil).Preflight(t.Context(), q); !errors.Is(err, ErrSilent) {
		t.Errorf("got %v", err)
	}
}

func TestAFloodIsSampledEvenlyAndKeepsItsRatios(t *testing.T) {
	r := listen(t)
	// The padding fills a segment with few spans. Batches cut through traces, as an SDK's do.
	padding := strings.Repeat("x", 8<<10)
	var spans []*trace.Span
	for n := range 350 {
		request := sourcetest.Request{Time: start.Add(time.Duration(n) * 10 * time.Millisecond), Method: "POST", Path: "/orders", Status: 200, MS: 2}
		spans = append(spans, spansOf(n, request, 5)...)
	}
	for part := range slices.Chunk(spans, 25) {
		for _, s := range part {
			s.TraceState = padding
		}
		if err := r.file(batch{body: encode(part)}); err != nil {
			t.Fatal(err)
		}
	}
	if files, _ := os.ReadDir(r.spool.dir); len(files) > mostSegments {
		t.Errorf("%d segments are kept", len(files))
	}
	reading, err := New(nil, r, nil).Read(t.Context(), sourcetest.NewQuery(start))
	if err != nil || !reading.Traffic.Sampled || len(reading.Traffic.Of(source.Head).Timeline) != 4 {
		t.Fatalf("got %+v, %v", reading.Traffic.Of(source.Head), err)
	}
	if diff := cmp.Diff([]string{"dependency POST /orders: head calls `postgresql` 5 times a request"}, texts(reading)); diff != "" {
		t.Error(diff)
	}
}

func flood(requests int) (batches []batch) {
	var spans []*trace.Span
	for n := range requests {
		spans = append(spans, spansOf(n, sourcetest.Request{Time: start.Add(time.Duration(n) * time.Microsecond), Method: "POST", Path: "/orders", Status: 200, MS: 2}, 50)...)
	}
	for part := range slices.Chunk(spans, 512) {
		batches = append(batches, batch{body: encode(part)})
	}
	return batches
}

// BenchmarkReceive is what a batch of 512 spans costs while the test runs, the sender's part included.
func BenchmarkReceive(b *testing.B) {
	r, body := listen(b), flood(10)[0].body
	for b.Loop() {
		post(b, r.url+"/v1/traces", protobufType, "", body)
	}
}

// BenchmarkReadFullSpool is the most that one side's spans add to a run.
func BenchmarkReadFullSpool(b *testing.B) {
	r := listen(b)
	for _, batch := range flood(3000) {
		if len(r.spool.kept) < mostSegments {
			r.spool.add(batch)
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := New(nil, r, nil).Read(b.Context(), sourcetest.NewQuery(start)); err != nil {
			b.Fatal(err)
		}
	}
}
