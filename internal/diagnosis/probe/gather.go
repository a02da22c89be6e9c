package probe

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/logs"
)

const mostLines = 3

// Gather sums up what was seen, while the sides are still up. It reads the logs and asks for query
// plans only on behalf of the regressed endpoints, the worst first. died says that head did.
func (p *Probe) Gather(regressed []string, died bool) *Evidence {
	began := time.Now()
	regressed = regressed[:min(len(regressed), 8)]
	for _, name := range regressed {
		p.record(name) // Head may have died before the endpoint's first round.
	}
	evidence := &Evidence{}
	for _, r := range p.endpoints {
		e := r.summary()
		e.Counted = p.counted(r, slices.Index(regressed, r.name))
		e.Database = p.connections(r)
		evidence.Endpoints = append(evidence.Endpoints, e)
	}
	if p.head.process != nil {
		p.gatherProcesses(evidence)
		if len(regressed) > 0 {
			p.gatherLogs(evidence, regressed, died)
		}
	}
	evidence.Seconds = (p.spent + time.Since(began)).Seconds()
	return evidence
}

func (p *Probe) gatherProcesses(evidence *Evidence) {
	var base gauges
	if p.base.process != nil {
		base = p.base.process.finish()
	}
	evidence.Peak = new(holdings(base, p.head.process.finish()))
	evidence.Postgres = p.head.database.reached || p.head.database.failures > 0
	evidence.DatabaseProblem = p.redactor.String(cmp.Or(p.head.database.problem(), p.base.database.problem()))
}

func (p *Probe) gatherLogs(evidence *Evidence, regressed []string, died bool) {
	for _, o := range []*output{p.base.output, p.head.output} {
		if o != nil && o.err != nil {
			evidence.LogProblem = "the sides' logs could not be compared (" + o.err.Error() + ")"
			return
		}
	}
	base, head := p.base.output.finish(), p.head.output.finish()
	comparison := logs.Compare(base, head, died)
	onBase, onHead := base.Statements(p.redactor.String), head.Statements(p.redactor.String)
	for i := range evidence.Endpoints {
		e := &evidence.Endpoints[i]
		if !slices.Contains(regressed, e.Name) {
			continue
		}
		e.Logged = logged(onBase, onHead, e)
		for _, line := range comparison.Best(e.Name, e.failing(), mostLines) {
			line.Message, line.Frames = p.redactor.String(line.Message), p.ownFrames(line.Frames)
			e.Lines = append(e.Lines, line)
		}
	}
}

// foreign is a file outside the checkout, of a dependency inside it, or of a runtime that gives short paths.
var foreign = regexp.MustCompile(`^/|(^|/)(node_modules|site-packages|dist-packages|vendor)/|@v\d|` +
	`^(runtime|net/http|database/sql|javax?|jakarta|jdk|sun|org/(apache|hibernate|springframework/(web|aop|jdbc|orm|data|transaction)))/`)

// ownFrames keeps the frames that may be in the repository, with paths from its root where the
// trace gives the checkout's.
func (p *Probe) ownFrames(frames []logs.Frame) []logs.Frame {
	const most = 24
	var own []logs.Frame
	for _, frame := range frames {
		file := strings.TrimPrefix(path.Clean(frame.File), p.head.dir+"/")
		if frame.File = p.redactor.String(file); !foreign.MatchString(file) && len(own) < most && !slices.Contains(own, frame) {
			own = append(own, frame)
		}
	}
	return own
}
