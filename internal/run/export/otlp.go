package export

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/loadgate/loadgate/report"
)

func (t Targets) sendTrace(ctx context.Context, w walk) error {
	body, err := proto.Marshal(&collector.ExportTraceServiceRequest{ResourceSpans: []*trace.ResourceSpans{{
		Resource:   &resource.Resource{Attributes: attributes(text("service.name", "loadgate"))},
		ScopeSpans: []*trace.ScopeSpans{{Scope: &common.InstrumentationScope{Name: "loadgate"}, Spans: spans(w)}},
	}}})
	if err != nil {
		return err
	}
	reply, err := t.post(ctx, t.otlp, t.otlp.header, body)
	if err != nil {
		return err
	}
	var response collector.ExportTraceServiceResponse
	if proto.Unmarshal(reply, &response) == nil && response.GetPartialSuccess().GetRejectedSpans() > 0 {
		partial := response.GetPartialSuccess()
		return fmt.Errorf("it rejected %d of the spans: %.200q", partial.GetRejectedSpans(), partial.GetErrorMessage())
	}
	return nil
}

// spans takes its ids from the journal's hashes, so a run that is sent twice is the same trace.
func spans(w walk) []*trace.Span {
	root := rootSpan(w)
	all := []*trace.Span{root}
	for _, e := range w.entries {
		span := &trace.Span{
			TraceId: root.TraceId, ParentSpanId: root.SpanId, SpanId: w.Records[e.Seq].Hash[24:],
			Name: string(e.Action), Kind: trace.Span_SPAN_KIND_INTERNAL,
			StartTimeUnixNano: uint64(e.Started.UnixNano()), EndTimeUnixNano: uint64(ended(e).UnixNano()),
			Attributes: attributes(text("loadgate.run.id", w.ID), number("loadgate.step.seq", e.Seq), text("loadgate.step.outcome", outcome(e))),
		}
		if e.Refused != "" {
			span.Status = failed(e.Refused)
		}
		all = append(all, span)
	}
	return all
}

func rootSpan(w walk) *trace.Span {
	rep := w.Report
	root := &trace.Span{
		TraceId: w.hash[:16], SpanId: w.hash[16:24], Name: "loadgate run", Kind: trace.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: uint64(w.start.UnixNano()), EndTimeUnixNano: uint64(w.end.UnixNano()),
		Attributes: attributes(
			text("loadgate.run.id", w.ID), text("loadgate.repository", w.Repository),
			text("loadgate.verdict", string(rep.Verdict)), text("loadgate.cause", rep.Cause),
			text("vcs.ref.base.revision", rep.BaseCommit), text("vcs.ref.head.revision", rep.HeadCommit),
			number("loadgate.endpoints", len(rep.Endpoints)),
			number("loadgate.journal.length", len(w.Records)), text("loadgate.journal.hash", hex.EncodeToString(w.hash)),
		),
	}
	if rep.Verdict == report.Error {
		root.Status = failed(rep.Reason)
	}
	return root
}

func failed(message string) *trace.Status {
	return &trace.Status{Code: trace.Status_STATUS_CODE_ERROR, Message: strings.ToValidUTF8(message, "\uFFFD")}
}

func attributes(all ...*common.KeyValue) []*common.KeyValue {
	return slices.DeleteFunc(all, func(pair *common.KeyValue) bool { return pair == nil })
}

// text is nil for an empty value. Protobuf refuses the broken UTF-8 that a service's log may hold.
func text(key, value string) *common.KeyValue {
	if value == "" {
		return nil
	}
	return &common.KeyValue{Key: key, Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: strings.ToValidUTF8(value, "\uFFFD")}}}
}

func number(key string, value int) *common.KeyValue {
	return &common.KeyValue{Key: key, Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: int64(value)}}}
}
