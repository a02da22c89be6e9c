package python

import "github.com/loadgate/loadgate/internal/impact/graph"

// linker holds what is worked out about one commit.
type linker struct {
	*graph.Builder
	files []*file

	modules  map[string]*module
	roots    map[string][]string
	located  map[location]*module
	packages set

	shared    frame
	frames    []*frame
	targets   map[*binding]target
	results   map[*function]value
	callSites map[string][]*expr

	classes     map[*classDef]*class
	classList   []*class
	classByWord map[string][]*class
	// tablesByWord is classByWord for the models that are stored.
	tablesByWord map[string][]*class
	written      map[*binding]*graph.Def
	mentioned    set
	settings     map[string][]*binding

	routers  map[*expr]*router
	patterns map[*expr]*graph.Router
	rooted   set
	// afterRoutes holds work that must know every handler and view.
	afterRoutes []func()
	// registered holds the units that an adapter has given their place.
	registered map[*unit]bool
	// referred holds the units that some code names.
	referred map[*unit]bool
	guessed  set
	hinted   map[hint]*graph.Def
}

func link(b *graph.Builder, files []*file) {
	l := &linker{
		Builder: b, files: files,
		modules: map[string]*module{}, roots: map[string][]string{}, located: map[location]*module{}, packages: set{},
		shared:  frame{bindings: map[*binding]value{}, calls: map[*expr]value{}},
		targets: map[*binding]target{}, results: map[*function]value{},
		classes: map[*classDef]*class{}, classByWord: map[string][]*class{}, tablesByWord: map[string][]*class{}, written: map[*binding]*graph.Def{}, mentioned: set{}, settings: map[string][]*binding{},
		routers: map[*expr]*router{}, patterns: map[*expr]*graph.Router{}, rooted: set{},
		registered: map[*unit]bool{}, referred: map[*unit]bool{}, guessed: set{}, hinted: map[hint]*graph.Def{},
	}
	for _, f := range files {
		for _, u := range f.units {
			l.Add(&u.def)
		}
	}
	l.indexModules()
	l.indexSettings()
	l.indexClasses()
	l.findRoutes()
	for _, work := range l.afterRoutes {
		work()
	}
	l.referAll()
	l.findCallbacks()
	l.offerMembers()
	l.findStartup()
}

// joiner makes a Def that stands for all of the given ones.
func (l *linker) joiner(defs ...*graph.Def) *graph.Def {
	joiner := &graph.Def{}
	for _, def := range defs {
		l.Refer(joiner, def)
	}
	return joiner
}
