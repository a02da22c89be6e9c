package web

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/audit"
	"github.com/loadgate/loadgate/internal/diagnosis/memory"
	"github.com/loadgate/loadgate/internal/run"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/pipeline"
	"github.com/loadgate/loadgate/report"
)

// WriteRun writes a journal's page as one file.
func WriteRun(w io.Writer, id, repository string, records []pipeline.Record) error {
	return render(w, "run.html", newRunPage(runSource{ID: id, Repository: repository, records: records}))
}

// runSource is a journal, and what a server knows of its run besides.
type runSource struct {
	ID, Repository string
	// Change is such as "#12", and ChangeURL its page on GitHub.
	Change, ChangeURL string
	Head              string
	Started           time.Time
	// Approval is the command that would let the commit run.
	Approval, WhyUnapproved string
	// Public marks a page that holds only what the comment holds. SignIn is the operator's way to the rest.
	Public bool
	SignIn string
	// FromHistory marks a page that is Public because of the link that led to it.
	FromHistory bool

	records []pipeline.Record
	// journalLength is where the server noted the journal's end.
	journalLength int
	// result outranks the journal's report: a run can break between steps, or be accepted later.
	result *report.Report
	// state and doing describe a run that has no result.
	state       badge
	doing       string
	live        string
	historyLink func(memory.Endpoint) string
	cloneURL    string
}

type runPage struct {
	frame
	runSource
	Badge    badge
	Headline []span
	// Detail is a reason that the headline could not hold.
	Detail string
	Damage string
	Report report.Report
	// Base is the merge base.
	Base, Intent, Config string

	Next report.Next

	Tallies  []tally
	Cause    []span
	Evidence []report.Finding
	Analysis [][]span
	// Endpoints are shown in full, and Rest in a line each.
	Endpoints []endpointCard
	Rest      []cardGroup
	// Findings leaves out MoreFindings of the report's.
	Findings     []report.Finding
	MoreFindings int
	// Picks are the endpoints that have yet to be measured.
	Picks   []pick
	Flame   *flameGraph
	Memory  []memoryUse
	Fills   []filled
	Machine machine
	Entries []audit.Step
	Calls   []call
	Scripts []script
	Logs    []serviceLogs
	Verify  string
}

// PullURL is empty where the repository's address is not known.
func (p runPage) PullURL(number int) string { return pullURL(p.cloneURL, number) }

type pick struct {
	state.Pick
	Service string
}

// call leaves out what was asked and answered, which can hold a text that the screen rejected.
type call struct {
	Kind, Target string
	Started      time.Time
	Seconds      float64
}

type serviceLogs struct{ Service, Base, Head string }

// filled is the tables of one service that got made-up rows, or refused them.
type filled struct {
	Service string
	Tables  []state.FilledTable
}

func newRunPage(source runSource) runPage {
	entries, view, damage := source.read()
	p := runPage{
		runSource: source, Damage: damage, Report: view.Report, Base: view.Base, Intent: view.Intent, Config: view.Config,
		Entries: audit.Steps(entries), Scripts: scripts(view), Flame: newFlameGraph(view.Profiles),
	}
	p.Head = cmp.Or(view.Head, source.Head)
	if p.Started.IsZero() && len(entries) > 0 {
		p.Started = entries[0].Started
	}
	switch {
	case source.result != nil:
		p.conclude(*source.result)
	case view.Ended && source.doing == "":
		p.conclude(view.Report)
	default:
		p.Badge, p.Headline = cmp.Or(source.state, unfinishedBadge), prose(cmp.Or(source.doing, "The run stopped before its report"), nil)
		p.Report.Verdict, p.Report.Analysis = "", ""
	}
	p.frame = frame{Title: strings.TrimSpace(fmt.Sprintf("%s · %s %s", p.Badge.Word, source.Repository, source.Change)), Live: source.live}
	p.Machine = newMachine(entries, source.state == runningBadge, p.Report.Verdict == report.Skipped)
	p.Findings, p.MoreFindings = shownFindings(p.Report)
	cards := endpointCards(p.Report, source.historyLink)
	p.Tallies = tallies(cards, len(p.Report.LeftOut))
	p.Endpoints, p.Rest = splitCards(cards)
	for i := range p.Endpoints {
		p.Endpoints[i].addDetail(view.Services, p.Findings)
	}
	p.explain()
	p.addServices(view.Services)
	for _, c := range view.Calls {
		p.Calls = append(p.Calls, call{c.Kind, c.Target, c.Started, c.Seconds})
	}
	if n := len(source.records); n > 0 && source.live == "" {
		p.Verify = fmt.Sprintf("loadgate runs verify %s --length %d --hash %x", source.ID, n, source.records[n-1].Hash)
	}
	return p
}

// read decodes as much of the journal as is sound.
func (s runSource) read() (_ []pipeline.Entry, _ run.View, damage string) {
	entries, err := pipeline.History(s.records)
	if err != nil {
		damage = err.Error()
	} else if len(entries) < s.journalLength {
		damage = fmt.Sprintf("it has %d of the %d entries that were written", len(entries), s.journalLength)
	}
	state := audit.Latest(entries).State
	if state.Stage == "" {
		return entries, run.View{}, damage
	}
	view, err := run.Inspect(state)
	view.RecallScripts(entries)
	if err != nil {
		damage = cmp.Or(damage, err.Error())
	}
	return entries, view, damage
}

func (p *runPage) conclude(result report.Report) {
	p.Report, p.Badge, p.Next = result, verdictBadge(result.Verdict), result.Next()
	headline := result.Headline()
	if reason := strings.TrimRight(result.Reason, ".: \n"); !strings.Contains(headline, reason) {
		p.Detail = result.Reason
	}
	// The badge says the verdict.
	if _, rest, ok := strings.Cut(headline, ": "); ok {
		headline = rest
	}
	for _, e := range result.Endpoints {
		if result.Verdict == report.Pass {
			e.Variant = "" // The headline of a pass leaves it out.
		}
		name := e.Request()
		if rest, ok := strings.CutPrefix(headline, name+" "); ok {
			p.Headline, headline = []span{{Text: name, Code: true}}, " "+rest
			break
		}
	}
	p.Headline = append(p.Headline, prose(capitalized(headline), nil)...)
}

// shownFindings keeps those that the comment lists, which include all that are cited, and the first of the others.
func shownFindings(r report.Report) (shown []report.Finding, more int) {
	const most = 300
	posted := r.AsPosted().Findings
	for i, f := range r.Findings {
		if i < most || slices.ContainsFunc(posted, func(listed report.Finding) bool { return listed.ID == f.ID }) {
			shown = append(shown, f)
		}
	}
	return shown, len(r.Findings) - len(shown)
}

func (p *runPage) explain() {
	findings := map[string]report.Finding{}
	for _, f := range p.Findings {
		findings[f.ID] = f
	}
	if p.Report.Cause != "" {
		p.Cause = prose(p.Report.Cause, findings)
	}
	if d := p.Report.Diagnosis; d != nil {
		for _, id := range d.Evidence {
			if f, ok := findings[id]; ok {
				p.Evidence = append(p.Evidence, f)
			}
		}
	}
	// For a run that ended early, the analysis may only repeat the headline.
	if strings.TrimRight(p.Report.Analysis, ". \n") == strings.TrimRight(p.Report.Reason, ". \n") {
		return
	}
	for text := range strings.Lines(p.Report.Analysis) {
		if text = strings.TrimSpace(text); text != "" {
			p.Analysis = append(p.Analysis, prose(text, findings))
		}
	}
}

// OnBase is the address of a line of base on GitHub. It is empty when the repository's is not known.
func (p runPage) OnBase(l report.Location) string {
	if at := strings.LastIndex(p.ChangeURL, "/pull/"); at >= 0 {
		return p.ChangeURL[:at+1] + l.BlobPath(p.Report.BaseCommit)
	}
	return ""
}

func (p *runPage) addServices(services []run.ServiceView) {
	for _, s := range services {
		if s.Fill != nil && len(s.Fill.Tables) > 0 {
			p.Fills = append(p.Fills, filled{s.Name, s.Fill.Tables})
		}
		if s.Result != nil {
			// A leak's card has the chart already.
			leaks := slices.ContainsFunc(p.Endpoints, func(c endpointCard) bool { return c.Service == s.Name && c.Class == report.Memory })
			if use := newMemoryUse(s.Name, s.Result.Memory, nil); use.Chart != nil && !leaks {
				p.Memory = append(p.Memory, use)
			}
			p.Logs = append(p.Logs, serviceLogs{s.Name, s.BaseLog, s.HeadLog})
		} else if p.Report.Verdict == "" {
			for _, picked := range s.Picks {
				p.Picks = append(p.Picks, pick{picked, s.Name})
			}
		}
	}
}

type script struct {
	Service, Text string
	// RestAs names the service whose script has the lines that this one leaves out.
	RestAs string
}

// scripts shows once the long runtime with which every service's script ends.
func scripts(view run.View) []script {
	all := audit.Scripts(view)
	shown := make([]script, len(all))
	for i, s := range all {
		if shown[i] = (script{Service: s.Service, Text: s.Text}); i == 0 {
			continue
		}
		first, lines := slices.Collect(strings.Lines(all[0].Text)), slices.Collect(strings.Lines(s.Text))
		for len(first) > 0 && len(lines) > 1 && first[len(first)-1] == lines[len(lines)-1] {
			first, lines = first[:len(first)-1], lines[:len(lines)-1]
			shown[i].RestAs = all[0].Service
		}
		shown[i].Text = strings.Join(lines, "")
	}
	for i := range shown {
		shown[i].Text = startOf(shown[i].Text, mostScriptBytes/len(shown))
	}
	return shown
}
