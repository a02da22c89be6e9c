// Package otlp receives the sides' traces over OTLP, by HTTP or gRPC, and reads them as a source.
package otlp

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// maxBatch bounds a request's body, before and after decompression.
	maxBatch = 8 << 20
	// exportDelay is short, so that a side exports during its own round rather than the other's.
	exportDelay = 200 * time.Millisecond

	protobufType, jsonType = "application/x-protobuf", "application/json"
)

// Receiver takes one side's traces. While the test runs it only files them: decoding would take
// processor time from the sides, and more of it during the rounds of the side with more spans.
type Receiver struct {
	server *http.Server
	url    string
	// turns bounds the bodies that are in memory at once.
	turns chan struct{}

	lock     sync.Mutex
	spool    spool
	last     time.Time
	verified bool
	refused  int
}

// Listen serves on the listener, and keeps what it receives in dir.
func Listen(listener net.Listener, dir string) *Receiver {
	r := &Receiver{url: "http://" + listener.Addr().String(), turns: make(chan struct{}, 2), spool: spool{dir: dir, stride: 1}}
	mux, discard := http.NewServeMux(), r.accept(func(batch) error { return nil })
	for _, path := range []string{"/{$}", "/v1/traces", grpcServices + "trace.v1.TraceService/Export"} {
		mux.HandleFunc("POST "+path, r.accept(r.file))
	}
	// Code that sets up its own exporters sends these whatever the variables say, and would log a refusal.
	for _, path := range []string{"/v1/metrics", "/v1/logs", grpcServices + "metrics.v1.MetricsService/Export", grpcServices + "logs.v1.LogsService/Export"} {
		mux.HandleFunc("POST "+path, discard)
	}
	r.server = &http.Server{
		Handler: mux, ReadHeaderTimeout: time.Minute, ReadTimeout: time.Minute, MaxHeaderBytes: 32 << 10, Protocols: new(http.Protocols),
		// Streams that wait for their turn cannot fill the connection's window, and so starve the one that has it.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 8, MaxReceiveBufferPerStream: 256 << 10, MaxReceiveBufferPerConnection: 3 << 20},
	}
	r.server.Protocols.SetHTTP1(true)
	r.server.Protocols.SetUnencryptedHTTP2(true)
	go r.server.Serve(listener) //nolint:errcheck // It ends with an error when closed.
	return r
}

// Env points an OpenTelemetry SDK at the receiver. It names no protocol, since an SDK that lacks the
// exporter for the one named fails to start.
func (r *Receiver) Env() []string {
	return []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + r.url,
		// This wins over the general one, so one inherited from the terminal must not stand. It has no
		// path, which Go's gRPC exporter would take as a part of the host.
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + r.url,
		"OTEL_BSP_SCHEDULE_DELAY=200", "OTEL_BSP_MAX_QUEUE_SIZE=16384",
	}
}

func (r *Receiver) accept(keep func(batch) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		kind, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
		status, message := r.receive(request, kind, keep)
		if status != http.StatusOK {
			r.lock.Lock()
			r.refused++
			r.lock.Unlock()
		}
		if isGRPC(request) {
			answerGRPC(w, status, message)
		} else {
			answer(w, kind == jsonType, status, message)
		}
	}
}

func (r *Receiver) receive(request *http.Request, kind string, keep func(batch) error) (status int, message string) {
	encoding := strings.ToLower(cmp.Or(request.Header.Get("Content-Encoding"), request.Header.Get("Grpc-Encoding"), "identity"))
	if kind != jsonType && kind != protobufType && !isGRPC(request) || encoding != "gzip" && encoding != "identity" {
		return http.StatusUnsupportedMediaType, "send protobuf or JSON, plain or with gzip"
	}
	r.turns <- struct{}{}
	defer func() { <-r.turns }()
	body, err := io.ReadAll(http.MaxBytesReader(nil, request.Body, maxBatch))
	b := batch{json: kind == jsonType, gzip: encoding == "gzip", body: body}
	if err == nil && isGRPC(request) {
		b, err = unframe(body)
	}
	if err == nil {
		err = keep(b)
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge, "the batch is larger than 8 MiB"
	case err != nil:
		return http.StatusBadRequest, "the body is not a valid export request"
	default:
		return http.StatusOK, ""
	}
}

// file decodes only until one batch has been valid, so that an exporter that is set up wrongly is told.
func (r *Receiver) file(b batch) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	if !r.verified {
		if _, err := b.decode(); err != nil {
			return err
		}
		r.verified = true
	}
	r.last = time.Now()
	r.spool.add(b)
	return nil
}

// answer writes an empty response, or with a message a Status, whose second field that is.
func answer(w http.ResponseWriter, json bool, status int, message string) {
	kind, body := protobufType, []byte(nil)
	switch {
	case json && message == "":
		kind, body = jsonType, []byte("{}")
	case json:
		kind, body = jsonType, []byte(`{"message":"`+message+`"}`)
	case message != "":
		body = protowire.AppendString(protowire.AppendTag(nil, 2, protowire.BytesType), message)
	}
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(status)
	_, _ = w.Write(body) // An exporter that has gone needs no answer.
}

// heard reports whether the side has sent anything, and when it last sent spans.
func (r *Receiver) heard() (bool, time.Time) {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.verified || r.refused > 0, r.last
}

// Close stops serving. It may be called on nil.
func (r *Receiver) Close() {
	if r == nil {
		return
	}
	r.server.Close()
	r.lock.Lock()
	defer r.lock.Unlock()
	r.spool.close()
}
