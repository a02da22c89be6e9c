package limits

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/loadgate/loadgate/internal/diagnosis"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
)

const (
	// MostTries bounds the trials, each of which costs a build and a measurement.
	MostTries    = 4
	largestFile  = 256 << 10
	mostFiles    = 5000
	mostSettings = 20
)

// Search is what is known of a regression and its service.
type Search struct {
	Base, Head fs.FS
	// Files are head's.
	Files   []git.File
	Changes []git.Change
	Service config.Service
	// MayEdit says whether a fix may change a file.
	MayEdit func(file string) bool
	Cause   diagnosis.Kind
	// Users is how many requests were under way at once.
	Users int
}

// Edit gives a setting another value.
type Edit struct {
	Setting
	To int
}

// Proposals are the trials to make, in their order.
type Proposals struct {
	Trials [][]Edit
	// Unreached are limits that the change lowered, and that nothing passes on to the measured service.
	Unreached []Setting
}

type finder struct {
	Search
	texts map[string]string
}

// Propose goes from the smallest edit to the largest: it puts back one limit that the change lowered, then all
// of them, and then raises, step by step, those of the kind that the cause points to.
func Propose(search Search) (p Proposals) {
	f := &finder{Search: search, texts: map[string]string{}}
	var restored []Edit
	for _, edit := range f.lowered() {
		if f.reach(&edit.Setting) {
			restored = append(restored, edit)
		} else {
			p.Unreached = append(p.Unreached, edit.Setting)
		}
	}
	for _, edit := range restored[:min(len(restored), 2)] {
		p.Trials = append(p.Trials, []Edit{edit})
	}
	if len(restored) > 1 {
		p.Trials = append(p.Trials, restored)
	}

	raisable := f.raisable()
	raisable = raisable[:min(len(raisable), 2)]
	for step := range MostTries {
		for _, s := range raisable {
			edit := Edit{s, f.raised(s, step)}
			tried := slices.ContainsFunc(restored, func(r Edit) bool { return r.File == s.File && r.start == s.start && (r.To >= edit.To || r.To == 0) })
			if !tried && edit.To > s.Value {
				p.Trials = append(p.Trials, []Edit{edit})
			}
		}
	}
	p.Trials = p.Trials[:min(len(p.Trials), MostTries)]
	return p
}

// raised is zero past the last step. A pool gets at most eight times its first step, since a database
// has only so many connections.
func (f *finder) raised(s Setting, step int) int {
	if s.kind() == rate {
		return s.Value * []int{4, 20, 100, 1000}[step]
	}
	return max(2*s.Value, f.Users) * []int{1, 2, 8, 0}[step]
}

// lowered lists the edits that put back the limits that the change made tighter, the likeliest first.
func (f *finder) lowered() (edits []Edit) {
	for _, change := range f.Changes {
		if change.OldPath == "" || change.NewPath == "" || !f.MayEdit(change.NewPath) {
			continue
		}
		// Settings of one name are matched in their order.
		before := map[string][]int{}
		for _, s := range read(change.OldPath, textOf(f.Base, change.OldPath)) {
			before[s.Name()] = append(before[s.Name()], s.Value)
		}
		for _, s := range read(change.NewPath, f.text(change.NewPath)) {
			values := before[s.Name()]
			if len(values) == 0 {
				continue
			}
			before[s.Name()] = values[1:]
			// Zero often means no limit.
			tighter := values[0] > s.Value || values[0] == 0 && s.Value > 0 && s.kind() > otherLimit
			if tighter && s.kind() != noLimit && f.added(s) && len(edits) < mostSettings && !f.overridden(s) {
				edits = append(edits, Edit{s, values[0]})
			}
		}
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(f.likelihood(b.Setting), f.likelihood(a.Setting)) })
	return edits
}

var (
	blamed = map[diagnosis.Kind][]kind{
		diagnosis.PoolExhausted: {pool}, diagnosis.Throttling: {rate, concurrency},
		diagnosis.Serialized: {pool, concurrency}, diagnosis.Timeouts: {pool, concurrency},
	}
	// mayHold spares most files the reading of their numbers.
	mayHold = regexp.MustCompile(`(?i)pool|conn|rate|limit|max|burst|throttl|quota|rps|qps|worker|thread|concurren|semaphore`)
)

// raisable lists the settings of the kind that the cause points to. A queue or a time-out has too many other
// causes to suspect a setting that the change left alone.
func (f *finder) raisable() (settings []Setting) {
	wanted := blamed[f.Cause]
	if wanted == nil {
		return nil
	}
	anywhere := f.Cause == diagnosis.PoolExhausted || f.Cause == diagnosis.Throttling
	for _, file := range f.places(anywhere) {
		if len(settings) == mostSettings || !f.MayEdit(file) || !mayHold.MatchString(f.text(file)) {
			continue
		}
		for _, s := range read(file, f.text(file)) {
			// A pool that is far larger than the load runs dry only by leaking, which more room would merely hide.
			binds := s.Value > 0 && (s.kind() == rate || s.Value <= 2*f.Users)
			if slices.Contains(wanted, s.kind()) && binds && (anywhere || f.added(s)) && len(settings) < mostSettings && !f.overridden(s) && f.reach(&s) {
				settings = append(settings, s)
			}
		}
	}
	slices.SortStableFunc(settings, func(a, b Setting) int { return cmp.Compare(f.likelihood(b), f.likelihood(a)) })
	return settings
}

// places lists the changed files and, if all are wanted, then the config files and the rest. The order matters in a
// repository that is too large to read whole.
func (f *finder) places(all bool) []string {
	var changed, configs, rest []string
	isChanged := map[string]bool{}
	for _, change := range f.Changes {
		changed, isChanged[change.NewPath] = append(changed, change.NewPath), true
	}
	for _, file := range f.Files {
		switch {
		case !all || isChanged[file.Path]:
		case isConfig(file.Path):
			configs = append(configs, file.Path)
		default:
			rest = append(rest, file.Path)
		}
	}
	return slices.Concat(changed, configs, rest)
}

// likelihood orders settings. A variable or a config file overrides the default that the code has.
func (f *finder) likelihood(s Setting) (score int) {
	for _, holds := range []bool{slices.Contains(blamed[f.Cause], s.kind()), s.kind() > otherLimit, f.added(s), s.Variable != "", isConfig(s.File)} {
		if score *= 2; holds {
			score++
		}
	}
	return score
}

// added reports whether the change wrote the setting's line.
func (f *finder) added(s Setting) bool {
	return slices.ContainsFunc(f.Changes, func(c git.Change) bool {
		return c.NewPath == s.File && slices.ContainsFunc(c.Added, func(r git.LineRange) bool { return r.First <= s.Line && s.Line <= r.Last })
	})
}

// text is a file of head's. It is empty for one that is missing, large, or past the number that are read.
func (f *finder) text(file string) string {
	if _, known := f.texts[file]; !known && len(f.texts) < mostFiles {
		f.texts[file] = textOf(f.Head, file)
	}
	return f.texts[file]
}

func (f *finder) anyText(among, holds func(string) bool) bool {
	return slices.ContainsFunc(f.Files, func(file git.File) bool { return among(file.Path) && holds(f.text(file.Path)) })
}

func textOf(tree fs.FS, file string) string {
	if info, err := fs.Lstat(tree, file); err != nil || !info.Mode().IsRegular() || info.Size() > largestFile {
		return ""
	}
	content, _ := fs.ReadFile(tree, file)
	return string(content)
}

// Apply gives the files of head that the edits change. Nothing but the digits differs.
func Apply(head fs.FS, edits []Edit) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	lastFirst := func(a, b Edit) int { return cmp.Compare(b.start, a.start) }
	for _, edit := range slices.SortedFunc(slices.Values(edits), lastFirst) {
		content := files[edit.File]
		if content == nil {
			if content, err = fs.ReadFile(head, edit.File); err != nil {
				return nil, err
			}
		}
		files[edit.File] = slices.Concat(content[:edit.start], []byte(strconv.Itoa(edit.To)), content[edit.end:])
	}
	return files, nil
}
