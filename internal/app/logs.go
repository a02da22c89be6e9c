package app

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	firstSilence   = time.Minute
	longestSilence = time.Hour
)

// quietRepeats writes a warning or an error that keeps coming back only at growing intervals, with
// the number of times that it was left out. An outage fails every poll of every loop.
type quietRepeats struct {
	slog.Handler
	// subject holds the attributes from WithAttrs that tell one record from another.
	subject string
	*repeats
}

type repeats struct {
	sync.Mutex
	byText map[string]repeat
}

type repeat struct {
	silentUntil time.Time
	silence     time.Duration
	leftOut     int
}

func withQuietRepeats(handler slog.Handler) slog.Handler {
	return quietRepeats{Handler: handler, repeats: &repeats{byText: map[string]repeat{}}}
}

// identity leaves out the attributes that change from one try to the next, such as its number.
func identity(attr slog.Attr) string {
	switch attr.Key {
	case "error", "err", "run", "delivery", "repository", "pull":
		return " " + attr.String()
	}
	return ""
}

func (q quietRepeats) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		q.subject += identity(attr)
	}
	q.Handler = q.Handler.WithAttrs(attrs)
	return q
}

func (q quietRepeats) WithGroup(name string) slog.Handler {
	q.Handler = q.Handler.WithGroup(name)
	return q
}

func (q quietRepeats) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		text := record.Message + q.subject
		for attr := range record.Attrs {
			text += identity(attr)
		}
		leftOut, due := q.note(text, record.Time)
		if !due {
			return nil
		}
		if leftOut > 0 {
			record = record.Clone()
			record.Add("repeats", leftOut)
		}
	}
	return q.Handler.Handle(ctx, record)
}

func (r *repeats) note(text string, now time.Time) (leftOut int, due bool) {
	r.Lock()
	defer r.Unlock()
	if last := r.byText[text]; now.Before(last.silentUntil) {
		last.leftOut++
		r.byText[text] = last
		return 0, false
	}
	// What has stayed away for a further silence is news again.
	maps.DeleteFunc(r.byText, func(_ string, old repeat) bool { return now.Sub(old.silentUntil) > old.silence })
	last := r.byText[text]
	silence := min(max(2*last.silence, firstSilence), longestSilence)
	r.byText[text] = repeat{silentUntil: now.Add(silence), silence: silence}
	return last.leftOut, true
}
