package javascript

import (
	"slices"

	"github.com/loadgate/loadgate/internal/impact/graph"
)

// machine links one commit.
type machine struct {
	b       *graph.Builder
	files   []*file
	modules map[string]*module
	paths   *resolver
	// loading is the innermost module whose top level is running.
	loading *module
	loaded  bool

	steps  int
	effort map[*function]*effort
	// probing holds the functions whose probes are under way.
	probing []*function
	// Work that waits until every module has run.
	unprobed   []*closure
	unfinished []*class
	unfilled   []func()
	classes    []*class

	read          map[*unit]bool
	probedMethods map[*member]bool
	guessing
	routing
	settings
	nest       nestModel
	operations operationModel
}

// frame is the state of one function, or of a module's top level, while it is interpreted.
type frame struct {
	*machine
	module *module
	scope  *scope
	this   value
	// home is the class whose base `super` names.
	home *class
	// unit is the definition to which references are charged.
	unit *unit
	// defining is the call that is all of unit, or the target of the assignment that is.
	defining *expr
	attribution
	// running is true when calls are followed.
	running bool
	// dead is true in a branch that is known not to be taken.
	dead   bool
	depth  int
	result value
	// callers are the parts whose calls led here, any of which may be what declares a route.
	callers []*unit
}

// attribution says whether the routes that code registers count.
type attribution struct {
	// quiet code is read only for its references, since its routes are already known.
	quiet bool
	// trial is the function that was entered with no caller. If a real call to it turns up, the routes
	// of the trial are dropped in favour of that call's.
	trial *function
}

func link(b *graph.Builder, files []*file) {
	m := &machine{b: b, files: files, modules: map[string]*module{}, effort: map[*function]*effort{}, read: map[*unit]bool{}}
	m.probedMethods = map[*member]bool{}
	m.guessing = guessing{offers: map[string][]offer{}, offered: map[offerKey]bool{}, channels: map[string]*unit{}}
	m.routing = routing{claimed: map[*unit]bool{}, registers: map[*unit]bool{}, untraced: map[*unit]func(){}}
	m.byKey = map[string][]setting{}
	for _, f := range files {
		m.modules[f.path] = &module{file: f}
		b.Add(&f.top.Def)
		for _, u := range f.units {
			b.Add(&u.Def)
		}
	}
	m.paths = newResolver(b, m.modules)
	for _, mod := range m.entriesFirst() {
		m.load(mod)
	}
	m.loaded = true
	m.settle()
	m.finishNest()
	m.finishOperations()
	m.settle()
	m.finishRouting()
	m.finishClasses()
	m.finishGuesses()
	m.connectUnits()
}

// settle does the work that waits, and the work that this gives rise to.
func (m *machine) settle() {
	for {
		switch {
		case len(m.unfinished) > 0:
			for _, c := range take(&m.unfinished) {
				m.decorate(c)
			}
		case len(m.unprobed) > 0:
			closures := take(&m.unprobed)
			slices.SortStableFunc(closures, func(a, b *closure) int { return b.fn.urgency() - a.fn.urgency() })
			for _, c := range closures {
				if c.wanted || !c.ran {
					m.probe(c)
				}
			}
		case len(m.unfilled) > 0:
			for _, fill := range take(&m.unfilled) {
				fill()
			}
		default:
			return
		}
	}
}

func take[T any](queue *[]T) []T {
	items := *queue
	*queue = nil
	return items
}

// urgency puts first the functions most likely to call the others with real routers.
func (fn *function) urgency() int {
	switch {
	case fn.createsRouter:
		return 2
	case len(fn.registersOn) > 0:
		return 1
	}
	return 0
}

func (m *machine) depend(from, to *unit) {
	if from != nil && to != nil {
		m.read[to] = true
		m.b.Refer(&from.Def, &to.Def)
	}
}

func (f *frame) get(s *slot) value {
	v := s.get()
	// How the application is made is start-up code, and no dependency of each route that names it.
	if v.kind != isRouter || !v.router.app {
		f.depend(f.unit, s.unit)
	}
	return v
}

// connectUnits ties each unit to the code around it, now that routes are told from other calls.
func (m *machine) connectUnits() {
	for _, f := range m.files {
		framework := unsupportedFramework(f)
		for _, u := range f.units {
			parent := &u.parent.Def
			m.b.Load(&u.Def, &f.top.Def)
			switch {
			case m.claimed[u], u.role == inert:
			case u.role == job:
				m.b.Spawn(parent, &u.Def)
			case u.role == effect, u.parent == f.top:
				m.b.Load(parent, &u.Def)
			case u.role == local && m.registers[u.parent]:
				if !m.read[u] {
					m.b.Load(parent, &u.Def)
				}
			default:
				m.b.Refer(parent, &u.Def)
			}
			if framework != "" && u.Kind != graph.Import {
				m.b.Everywhere(&u.Def, framework+", which loadgate cannot analyse")
			}
		}
	}
}
