package graph

import (
	"context"
	"io/fs"
)

// Kind marks the definitions that need special treatment.
type Kind uint8

const (
	// Code is any ordinary definition.
	Code Kind = iota
	// Import binds one imported name: Name is the local name, and Hash covers where it comes from.
	// Adding or removing one changes nothing; pointing it elsewhere changes whatever refers to it.
	// It is left out of chains unless it is the change. An import for side effects alone is Code.
	Import
	// Setup is start-up code whose product handlers use, such as `store := NewStore(pool)`. A change
	// at or below it picks the routes that refer to it, or everything when those are most routes.
	Setup
)

// Def is a piece of source that changes as a whole. Its address is its identity.
type Def struct {
	// Name is shown in chains, such as "findOrder" or "OrderService.find". It need not be unique, and
	// must not depend on position. A Def with no name is left out of chains.
	Name string
	Kind Kind
	// File is the path in the repository. A Def with no file only joins others, and never changes.
	File        string
	First, Last int
	// Hash covers the tokens, but not comments, layout or inner Defs.
	Hash uint64
	// Strings are the literals that may name a file, a folder or a glob; see [MayNameFile].
	Strings []string
}

type edgeKind uint8

const (
	refers edgeKind = 1 << iota
	guesses
	spawns
	loads
)

type edge struct {
	node int32
	kind edgeKind
}

type node struct {
	def     *Def
	in, out []edge
}

// Builder collects one commit's definitions, references and routes. Its methods ignore a nil Def,
// and add a Def that they have not seen. It is not safe for concurrent use.
type Builder struct {
	files      fs.FS
	paths      []string
	index      map[*Def]int32
	nodes      []node
	names      map[string]*Def
	serving    []int32
	everywhere map[int32]string
	routes     []placedRoute
	sequence   int
	// loaders maps a file to the Def that stands for loading it.
	loaders   map[string]*Def
	limit     string
	cancelled func() error
}

// NewBuilder starts the graph of a commit that has these files.
func NewBuilder(ctx context.Context, files fs.FS, paths []string) *Builder {
	return &Builder{
		files: files, paths: paths, cancelled: ctx.Err,
		index: map[*Def]int32{}, names: map[string]*Def{}, everywhere: map[int32]string{}, loaders: map[string]*Def{},
	}
}

// Paths lists the commit's files of every kind, sorted, less tests and vendored code.
func (b *Builder) Paths() []string { return b.paths }

// ReadFile returns a file of the commit, such as a manifest, as clean UTF-8, or nil if it cannot.
func (b *Builder) ReadFile(path string) []byte {
	data, err := fs.ReadFile(b.files, path)
	if err != nil {
		return nil
	}
	return Clean(data)
}

// Add makes definitions known. Add every one, including those that nothing refers to.
func (b *Builder) Add(defs ...*Def) {
	for _, def := range defs {
		if def != nil {
			b.id(def)
		}
	}
}

// Refer records that a change to `to` is a change to `from`.
func (b *Builder) Refer(from, to *Def) { b.connect(from, to, refers) }

// Spawn records that `from` hands `to` to a thread, a scheduler or a command-line parser. It is a
// reference, except that it does not make `to` start-up code.
func (b *Builder) Spawn(from, to *Def) { b.connect(from, to, spawns) }

// Load records that running `from` runs `to`, as importing a module runs its top-level code. It only
// spreads start-up code: a handler does not reach a change through it.
func (b *Builder) Load(from, to *Def) { b.connect(from, to, loads) }

// Loads says that a Def with no file stands for loading this one, which may hold no code that runs then.
func (b *Builder) Loads(loader *Def, file string) {
	b.Add(loader)
	b.loaders[file] = loader
}

// Guess records that `from` uses a member of this name on a value of unknown type.
func (b *Builder) Guess(from *Def, name string) { b.connect(from, b.named(name), guesses) }

// Offer makes def a match for every Guess of the name.
func (b *Builder) Offer(name string, def *Def) { b.connect(b.named(name), def, guesses) }

// Serve marks code that sets up or starts the server: it creates the application, registers routes
// or listens. Its callers are found from there, so a tool's entry point needs no marking.
func (b *Builder) Serve(def *Def) {
	if def != nil {
		b.serving = append(b.serving, b.id(def))
	}
}

// Everywhere marks code whose effect cannot be tied to routes: a global filter or error handler, a
// route whose path cannot be worked out, or any Def in a file that imports a web framework with no
// adapter. what is a noun phrase, such as "a servlet filter" or "Koa, which loadgate cannot analyse".
func (b *Builder) Everywhere(def *Def, what string) {
	if def != nil {
		b.everywhere[b.id(def)] = what
	}
}

// Limit records that the front end gave up on something, so that any change may reach any route. what
// is a noun phrase, such as "route set-up that is too intricate to follow".
func (b *Builder) Limit(what string) { b.limit = what }

// StopIfCancelled panics once the Builder's context has ended, which unwinds a front end from any depth.
// Adding a definition or a reference calls it. So must an interpreter, at each step.
func (b *Builder) StopIfCancelled() {
	if err := b.cancelled(); err != nil {
		panic(err)
	}
}

func (b *Builder) named(name string) *Def {
	def := b.names[name]
	if def == nil {
		def = &Def{}
		b.names[name] = def
	}
	return def
}

func (b *Builder) id(def *Def) int32 {
	b.StopIfCancelled()
	id, known := b.index[def]
	if !known {
		id = int32(len(b.nodes))
		b.index[def] = id
		b.nodes = append(b.nodes, node{def: def})
	}
	return id
}

func (b *Builder) connect(from, to *Def, kind edgeKind) {
	if from == nil || to == nil || from == to {
		return
	}
	source, target := b.id(from), b.id(to)
	// A Def's references arrive together, so this drops most repeats without a set.
	if in := b.nodes[target].in; len(in) > 0 && in[len(in)-1] == (edge{source, kind}) {
		return
	}
	b.nodes[target].in = append(b.nodes[target].in, edge{source, kind})
	b.nodes[source].out = append(b.nodes[source].out, edge{target, kind})
}
