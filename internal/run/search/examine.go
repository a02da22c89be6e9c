package search

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/load/account"
	"github.com/loadgate/loadgate/internal/load/data"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
	"github.com/loadgate/loadgate/internal/repo/openapi"
	"github.com/loadgate/loadgate/internal/repo/suggest"
	"github.com/loadgate/loadgate/internal/text/format"
)

// The failures of a service that starts, and then answers only with errors, or turns every request away.
const (
	stageServe  = "serve"
	stageRefuse = "refuse"
)

// routes is what the commit's files say that the service serves.
type routes struct {
	endpoints []endpoint.Endpoint
	spec      *openapi.Spec
}

// examine questions a service that has started, and keeps the guess if it works. It says what it
// changed in the hope of a better one, or "".
func (p *prover) examine(ctx context.Context) (how string, err error) {
	side := p.pair.HeadSide
	live := &account.Service{URL: side.URL(), Lookup: side.Lookup}
	if err := p.awaitAnswer(ctx, live); err != nil {
		return "", err
	}
	query := p.query(ctx)
	live.Revive = p.reviver(live)
	found := live.Find(ctx, query)
	if ending, exited := side.Exited(); exited {
		return "", &service.Failure{Stage: service.StageStart, Message: "the service " + ending + " on its first requests", Log: side.LogTail()}
	}
	output := p.Grants.Redactor.String(strings.Join(live.Errors, "\n") + "\n" + side.LogTail())
	// A service may hide its database's errors, from its replies and from its log.
	p.lacksTables = side.LacksTables(ctx) && side.UnusedServer(ctx) == ""
	if len(live.Errors) > 1 && len(found.Open)+len(found.Guarded) == 0 {
		message := "the service answers every request with an error"
		if p.lacksTables {
			message += ", and its database has no tables until `seed` runs its migrations"
		}
		return "", &service.Failure{Stage: stageServe, Message: message, Log: output}
	}
	if live.TurnsAllAway(ctx) {
		return "", &service.Failure{Stage: stageRefuse, Message: "the service answers every request with 400 or a redirect to HTTPS, so it must be told to allow plain HTTP to 127.0.0.1", Log: output}
	}

	seen := suggest.Seen{Ready: p.readyRoute(ctx, live, query.Routes), Auth: found.Auth}
	if query.Spec != nil {
		seen.Spec = query.Spec.Source
	}
	p.guess.Confirm(seen)
	if p.question, p.log = "", ""; found.Obstacle != "" {
		p.askForUser(found, len(live.Errors) > 0, output)
	}
	p.best = p.guess.Clone()

	if p.usesSQLiteInstead(ctx) {
		p.guess.DropDatabase()
		return "with no database server, since it uses SQLite", nil
	}
	if len(live.Errors) > 0 || p.lacksTables {
		how = p.guess.Mend(suggest.Trouble{Step: suggest.Serving, Output: output, LacksTables: p.lacksTables})
	}
	if how == "" && found.Obstacle != "" {
		how = p.guess.MakeUser()
	}
	return how, ctx.Err()
}

// askForUser leaves only a comment in the config where nearly all of the service is open to anyone, and so can be measured as it is.
func (p *prover) askForUser(found account.Finding, hadErrors bool, output string) {
	question := "Which user may loadgate log in as? " + p.Grants.Redactor.String(found.Obstacle) + ". Make one in `seed`, and name it under `auth`."
	if found.MostlyOpen {
		p.guess.Ask(question)
		return
	}
	if said := errorLine(output); hadErrors && said != "" {
		question += " Its log says " + format.Quote(said) + "."
	}
	p.question = question
	p.guess.Ask(question)
}

// reviver starts the service again, a few times, when a request of the wrong shape has ended it.
func (p *prover) reviver(live *account.Service) func(context.Context) {
	const mostRevivals, timeToExit = 6, 200 * time.Millisecond
	side, revivals := p.pair.HeadSide, 0
	return func(ctx context.Context) {
		if revivals == mostRevivals {
			return
		}
		time.Sleep(timeToExit)
		if _, exited := side.Exited(); exited {
			revivals++
			live.Errors = append(live.Errors, side.LogTail())
			_ = side.RestartProcess(ctx) // the side then counts as exited
			live.URL = side.URL()
		}
	}
}

// awaitAnswer waits for more than an open port, which a server may have before it has loaded the service.
func (p *prover) awaitAnswer(ctx context.Context, live *account.Service) error {
	side := p.pair.HeadSide
	for began := time.Now(); live.Status(ctx, "/") == 0; time.Sleep(100 * time.Millisecond) {
		if ending, exited := side.Exited(); exited {
			return &service.Failure{Stage: service.StageStart, Message: "the service " + ending, Log: side.LogTail()}
		}
		if time.Since(began) > time.Minute {
			return &service.Failure{Stage: service.StageReady, Message: "the service listens on $PORT, but does not answer HTTP", Log: side.LogTail()}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// query gathers the routes of the code, which is traced once, and of the spec.
func (p *prover) query(ctx context.Context) account.Query {
	if p.code == nil {
		all := p.pair.Everything(ctx, false)
		p.code = &routes{endpoints: all.Routes, spec: all.InRepo.Head.Under(all.Prefix)}
		for _, pick := range all.Picks {
			p.code.endpoints = append(p.code.endpoints, pick.Endpoint)
		}
		for _, left := range all.LeftOut {
			p.code.endpoints = append(p.code.endpoints, left.Endpoint)
		}
	}
	spec, url := p.code.spec, p.pair.HeadSide.URL()
	// A service with no spec is measured by its routes, so neither error matters.
	if route := p.pair.Head.OpenAPI; spec == nil && strings.HasPrefix(route, "/") {
		spec, _ = openapi.Fetch(ctx, url, route, nil)
	}
	if spec == nil {
		spec, _ = openapi.Discover(ctx, url, nil, p.guess.Ready())
	}
	endpoints := slices.Clone(p.code.endpoints)
	for _, op := range spec.All() {
		endpoints = append(endpoints, op.Endpoint)
	}
	slices.SortFunc(endpoints, endpoint.Compare)
	var known []account.User
	for _, login := range p.guess.KnownUsers() {
		known = append(known, account.User{Name: login.Name, Email: login.Name, Password: login.Password})
	}
	return account.Query{
		Known:  known,
		Routes: slices.Compact(endpoints), Spec: spec, UserExists: p.guess.HasAdmin(),
		User: account.User{Name: suggest.UserName, Email: suggest.UserEmail, Password: suggest.ThrowawayPassword},
	}
}

func (p *prover) readyRoute(ctx context.Context, live *account.Service, endpoints []endpoint.Endpoint) string {
	const mostRoutes = 6
	candidates := []string{p.guess.Ready()}
	for _, e := range endpoints {
		if suggest.IsHealthRoute(e.Path) && len(candidates) < mostRoutes {
			candidates = append(candidates, e.Path)
		}
	}
	for _, route := range candidates {
		if route != "" && live.Status(ctx, route)/100 == http.StatusOK/100 {
			return route
		}
	}
	return ""
}

func (p *prover) usesSQLiteInstead(ctx context.Context) bool {
	side := p.pair.HeadSide
	if side.UnusedServer(ctx) == "" {
		return false
	}
	databases, _ := side.Databases(ctx) // with none to be seen, the server stays
	return slices.ContainsFunc(databases, func(database data.Database) bool { return database.Kind == data.SQLite })
}
