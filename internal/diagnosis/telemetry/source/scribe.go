package source

import (
	"context"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/text/calllog"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Scribe makes what one source says fit to keep. A source embeds it, and so gets its Name.
type Scribe struct {
	Source   string
	Redactor *redact.Redactor
}

func (s Scribe) Name() string { return s.Source }

// Cut redacts text, and keeps at most that many bytes of it.
func (s Scribe) Cut(text string, most int) string {
	// The margin keeps a secret that straddles the cut whole until it has been recognised.
	const margin = 8 << 10
	if len(text) > most+margin {
		text = text[:most+margin]
	}
	if text = s.Redactor.String(text); len(text) > most {
		text = text[:most] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// Clean puts a source's text on one short line.
func (s Scribe) Clean(text string) string { return format.Excerpt(s.Cut(text, 2<<10)) }

// Quote is Clean, marked as a quotation.
func (s Scribe) Quote(text string) string { return format.Quote(s.Cut(text, 2<<10)) }

// Record journals a call. It keeps little of each, since a late source is asked many times.
func (s Scribe) Record(ctx context.Context, started time.Time, request string, reply []byte, err error) {
	const most = 1500
	call := calllog.Call{
		Kind: "telemetry", Target: s.Source, Started: started, Seconds: time.Since(started).Seconds(),
		Request: s.Cut(request, most), Reply: s.Cut(string(reply[:min(len(reply), 16<<10)]), most),
	}
	if err != nil {
		call.Error = err.Error()
	}
	calllog.Record(ctx, call)
}
