// Package graph is the language-neutral model of a service: definitions, the references between
// them, and the routers that make some of them endpoints. A front end describes one commit to a
// [Builder]. This package resolves whole paths and walks from changed definitions to routes.
//
// # Writing a front end
//
// A front end is two functions, joined by [NewLanguage] and listed in trace's languages.go.
//
//   - parse turns one file into a summary of the front end's own type. It runs in parallel, on clean
//     UTF-8, and its result serves both commits. Tests and vendored code never get here. Keep no
//     syntax tree in the summary: trees are many times the size of their source.
//   - link receives the summaries of one commit, sorted by path, resolves names, and calls the
//     Builder. Both commits are linked at once, so link must not write to a summary or a Def.
//
// # Definitions
//
// Every token of a file must count towards the Hash of exactly one [Def]. Lines do not decide what
// changed: a Def has changed when the other commit has none with its Name and Hash. So make Defs
// small, and leave the inner ones out of the Hash of the one around them:
//
//   - a function, a method, a field, a constant, a variable, a class less its members;
//   - each imported name, as an [Import];
//   - each statement that registers a route, mounts a router or adds middleware, with its inline
//     handler. Its Name may be empty. The code around it must NOT refer to it, or a new route would
//     look like a change to start-up code;
//   - what is left of the file's top-level code.
//
// # References
//
// [Builder.Refer] says that one Def calls, reads, extends or is otherwise affected by another. For a
// call through an interface or a base class, let the abstract method refer to each implementation.
// When a receiver's type is unknown, use [Builder.Guess] and [Builder.Offer], which match by name in
// linear time. Put string literals in Def.Strings, and a changed template or query file leads to the
// Def that names it.
//
// # Routes
//
// Make a [Router] for each application, group, blueprint or controller, then call [Builder.Route],
// [Builder.Mount] and [Builder.Use] in any order (but see Middleware.OnlyLater). A router that is
// mounted nowhere is a root. Paths may keep the framework's spelling; see [Template].
//
// # What a change picks
//
//   - The routes whose handlers reach it.
//   - The routes that a middleware which reaches it wraps; or everything, when that is nearly all.
//   - Everything, when a Def given to [Builder.Everywhere] reaches it.
//   - Everything, when no route reaches it but start-up code does. Start-up code is the Defs given to
//     [Builder.Serve], their callers, and all that those refer to or [Builder.Load].
//   - Everything, when a job that start-up code gives to [Builder.Spawn] reaches it.
//   - Otherwise nothing, as far as the graph can tell. Package trace then looks for callers that it
//     cannot show: the service's commands, decorators and reflection.
//
// Package syntax parses with tree-sitter and computes hashes. Package tracetest runs tables of
// cases. Package java is a front end to read as an example.
package graph
