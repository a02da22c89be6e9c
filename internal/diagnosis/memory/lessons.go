package memory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

const maxLessonsOfChange = 100

// LessonStatus is where a lesson is in its life.
type LessonStatus string

// The statuses. Only a Confirmed lesson is ever recalled, listed or exported.
const (
	Draft     LessonStatus = "draft"
	Confirmed LessonStatus = "confirmed"
	// Forgotten keeps no text, only the id, so that a repeated command cannot bring the lesson back.
	Forgotten LessonStatus = "forgotten"
)

// Lesson is a cause in a person's words.
type Lesson struct {
	ID     string       `json:"id"`
	Status LessonStatus `json:"status"`
	Text   string       `json:"text,omitempty"`
	// Author is the writer who taught or confirmed it.
	Author string `json:"author,omitempty"`
	// Source is the issue, pull request or ticket from which it was drafted.
	Source string `json:"source,omitempty"`
	// Origin is the pull request that it is about, with its head at the time.
	Origin
	At time.Time `json:"at"`
	// CauseIDs are the regressions that it explains, and with whose likes it is recalled.
	CauseIDs []string `json:"cause_ids,omitempty"`
}

func (l Lesson) node() Node { return Node{lessonKind, l.ID} }

// LessonID is the short id of the lesson that a request makes, the same each time it is tried.
func LessonID(request string) string { return digest(request)[:10] }

// ErrNoLesson is the error for an id that this repository does not have.
var ErrNoLesson = errors.New("no such lesson")

// Teach stores a Draft or a Confirmed lesson about the latest regression of its pull request, or
// failing that of the pull request alsoAbout. If the id is known, it returns what is stored.
func (s *Store) Teach(ctx context.Context, l Lesson, alsoAbout int) (stored Lesson, err error) {
	l.Text, l.Author, l.Source, l.At = clean(l.Text, maxTextBytes), name(l.Author), name(l.Source), moment(l.At)
	if l.Text == "" {
		return Lesson{}, errors.New("a lesson needs text")
	}
	err = s.update(ctx, func(g *graph) {
		var known bool
		if stored, known = loadOne[Lesson](g, l.node()); known {
			return
		}
		l.CauseIDs = g.latestCauses(l.Origin)
		if other := (Origin{PullRequest: alsoAbout}); len(l.CauseIDs) == 0 && alsoAbout > 0 {
			if l.CauseIDs = g.latestCauses(other); len(l.CauseIDs) > 0 {
				l.Origin = other
			}
		}
		stored = l
		g.saveLesson(l)
	})
	return stored, err
}

func (g *graph) latestCauses(o Origin) (ids []string) {
	for _, run := range g.runsOf(o.change()) {
		// A run outlives the causes that expired.
		for _, c := range load[Cause](g, run.Causes...) {
			ids = append(ids, c.ID)
		}
		if len(ids) > 0 {
			break
		}
	}
	return ids
}

// Confirm turns a draft into a lesson, of which the confirmer is the author. It leaves any other as it is.
func (s *Store) Confirm(ctx context.Context, id, by string) (Lesson, error) {
	return s.editLesson(ctx, id, func(g *graph, l *Lesson) {
		if l.Status != Draft {
			return
		}
		l.Status, l.Author, l.At = Confirmed, name(by), moment(time.Time{})
		if len(l.CauseIDs) == 0 {
			for _, c := range g.causesOf(l.change()) {
				if c.Commit == l.Commit {
					l.CauseIDs = append(l.CauseIDs, c.ID)
				}
			}
		}
		g.saveLesson(*l)
	})
}

// Forget removes a lesson or a draft.
func (s *Store) Forget(ctx context.Context, id string) error {
	_, err := s.editLesson(ctx, id, func(g *graph, l *Lesson) {
		g.unlink(l.change(), taught, l.node())
		for _, c := range load[Cause](g, nodesOf(causeKind, l.CauseIDs)...) {
			g.unlink(c.node(), explainedBy, l.node())
			g.amend(c, func(c *Cause) {
				c.LessonIDs = slices.DeleteFunc(slices.Clone(c.LessonIDs), func(other string) bool { return other == l.ID })
			})
		}
		g.remove(vector{LessonID: l.ID}.node())
		g.put(Lesson{ID: l.ID, Status: Forgotten, At: l.At})
	})
	return err
}

func (s *Store) editLesson(ctx context.Context, id string, edit func(*graph, *Lesson)) (l Lesson, err error) {
	err = s.update(ctx, func(g *graph) {
		if l = g.lesson(id); g.err == nil {
			edit(g, &l)
		}
	})
	return l, err
}

func (g *graph) saveLesson(l Lesson) {
	g.put(l)
	if l.Status != Confirmed {
		return
	}
	g.link(l.change(), taught, l.node(), l.At)
	for _, c := range load[Cause](g, nodesOf(causeKind, l.CauseIDs)...) {
		g.link(c.node(), explainedBy, l.node(), l.At)
		g.amend(c, func(c *Cause) { c.LessonIDs = append(c.LessonIDs, l.ID) })
	}
}

// Lessons lists the confirmed lessons, the newest first.
func (s *Store) Lessons(ctx context.Context) (lessons []Lesson, err error) {
	err = s.read(ctx, func(g *graph) { lessons = g.lessons() })
	return lessons, err
}

// Lesson returns a lesson in any status, with the regressions that it explains.
func (s *Store) Lesson(ctx context.Context, id string) (l Lesson, causes []Cause, err error) {
	err = s.read(ctx, func(g *graph) {
		l = g.lesson(id)
		causes = load[Cause](g, nodesOf(causeKind, l.CauseIDs)...)
	})
	return l, causes, err
}

func (g *graph) lesson(id string) Lesson {
	l, known := loadOne[Lesson](g, Node{lessonKind, strings.ToLower(name(id))})
	if !known {
		g.fail(ErrNoLesson)
	}
	return l
}

func confirmedOnly(lessons []Lesson) []Lesson {
	return slices.DeleteFunc(lessons, func(l Lesson) bool { return l.Status != Confirmed })
}

func (g *graph) lessons() []Lesson {
	lessons := confirmedOnly(loadAll[Lesson](g, lessonKind))
	slices.SortFunc(lessons, func(a, b Lesson) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.ID, b.ID)) })
	return lessons
}
