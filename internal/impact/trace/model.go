package trace

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// maxSourceSize keeps one generated file from using up the memory.
const maxSourceSize = 4 << 20

// model is one language's graphs of both commits.
type model struct {
	language   *graph.Language
	base, head *version
}

// version is one language in one commit.
type version struct {
	*commit
	graph *graph.Graph
	// unread says why each file that could not be parsed could not.
	unread map[string]error
	// failure is set when the front end itself broke down.
	failure error
	changes []graph.Change
	// walked adds to changes the definitions that name a changed file.
	walked []graph.Change
	// edited holds the changed definitions that the other commit has too.
	edited map[*graph.Def]bool
	hits   []graph.Hit
}

func (m *model) lacksRoutes() bool { return len(m.base.graph.Routes)+len(m.head.graph.Routes) == 0 }

// blob is a file to parse, and a commit that has it.
type blob struct {
	git.File
	in  *commit
	err error
}

// build parses each distinct file once, then links both commits.
func (a *analysis) build(ctx context.Context, language *graph.Language) (*model, error) {
	var blobs []blob
	slotOf := map[git.File]int{}
	for _, c := range []*commit{a.head, a.base} {
		for _, file := range c.sources[language] {
			if _, known := slotOf[file]; !known {
				slotOf[file] = len(blobs)
				blobs = append(blobs, blob{File: file, in: c})
			}
		}
	}
	summaries := language.Start(len(blobs))
	if err := parseAll(ctx, summaries, blobs); err != nil {
		return nil, err
	}
	m := &model{language, &version{commit: a.base}, &version{commit: a.head}}
	scope := graph.Scope{Declares: func(file string) bool { return within(file, a.dir) }, Foreign: a.foreign}
	var linking sync.WaitGroup
	for _, v := range []*version{m.base, m.head} {
		v.unread = map[string]error{}
		var slots []int
		for _, file := range v.sources[language] {
			slots = append(slots, slotOf[file])
			if err := blobs[slotOf[file]].err; err != nil {
				v.unread[file.Path] = err
			}
		}
		linking.Go(func() {
			builder := graph.NewBuilder(ctx, v.tree, v.paths)
			v.failure = survive(func() error { summaries.Link(builder, slots); return nil })
			if ctx.Err() == nil {
				v.graph = builder.Finish(scope)
			}
		})
	}
	linking.Wait()
	return m, ctx.Err()
}

func parseAll(ctx context.Context, summaries graph.Summaries, blobs []blob) error {
	group, ctx := errgroup.WithContext(ctx)
	// One more than the cores, since each worker also waits for git.
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for slot := range blobs {
		b := &blobs[slot]
		if b.Size > maxSourceSize {
			b.err = errors.New("it is larger than 4 MB")
			continue
		}
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			src, err := b.in.tree.ReadFile(b.Path)
			if err != nil {
				return err
			}
			b.err = survive(func() error { return summaries.Parse(ctx, slot, b.Path, graph.Clean(src)) })
			return nil
		})
	}
	return group.Wait()
}

// survive turns a front end's panic into an error. The source is untrusted, and one strange file
// must not take a server's other runs down with it.
func survive(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("loadgate's analysis broke down: %v", cause)
		}
	}()
	return work()
}

// reportUnread falls back for each unparsable file that changed or may use something that did.
func (a *analysis) reportUnread(m *model) {
	for _, v := range []*version{m.base, m.head} {
		if v.failure != nil {
			a.warnings = append(a.warnings, fmt.Sprintf("%s could not be analysed: %v", m.language.Name, v.failure))
			for file := range v.edits {
				a.broad = append(a.broad, Broad{file, "could not be analysed"})
			}
		}
		names := changedNames(v.changes)
		for file, err := range v.unread {
			_, edited := v.edits[file]
			if a.foreign(file) && !edited {
				continue
			}
			if edited {
				a.broad = append(a.broad, Broad{file, "could not be parsed"})
			} else if used := v.mayUse(file, names); used != "" {
				a.broad = append(a.broad, Broad{used, "may be used by " + file + ", which could not be parsed"})
			} else {
				continue
			}
			if v == m.head || m.head.unread[file] == nil {
				a.warnings = append(a.warnings, fmt.Sprintf("%s could not be parsed: %v", file, err))
			}
		}
	}
}

// changedNames maps the last part of each changed name to its file.
func changedNames(changes []graph.Change) map[string]string {
	names := map[string]string{}
	for _, change := range changes {
		names[change.Def.Name[strings.LastIndexByte(change.Def.Name, '.')+1:]] = change.File
	}
	return names
}

// mayUse returns a changed file whose names the unparsed file mentions. One too large to read may
// mention any.
func (v *version) mayUse(unparsed string, names map[string]string) (file string) {
	text := v.text(unparsed)
	if text == "" && len(v.changes) > 0 {
		return v.changes[0].File
	}
	for word := range graph.Words(text) {
		if file := names[word]; file != "" {
			return file
		}
	}
	return ""
}
