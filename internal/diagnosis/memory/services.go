package memory

import (
	"context"
	"slices"
	"time"

	"github.com/loadgate/loadgate/report"
)

// Endpoint names an endpoint of a service.
type Endpoint struct {
	// Service is empty unless the repository has several.
	Service string `json:"service,omitempty"`
	// Name is the method and the path, such as "GET /orders/{id}".
	Name string `json:"endpoint"`
}

func (e Endpoint) node() Node { return endpointNode(e.Service, e.Name) }

func (e Endpoint) cleaned() Endpoint { return Endpoint{name(e.Service), name(e.Name)} }

func endpointOf(e report.Endpoint) Endpoint {
	return Endpoint{e.Service, e.Method + " " + e.Path}.cleaned()
}

type serviceRecord struct {
	Name string `json:"name,omitempty"`
	// Names is keyed by the telemetry source.
	Names map[string]string `json:"names,omitempty"`
}

func (s serviceRecord) node() Node { return serviceNode(s.Name) }

// call is a dependency that traces showed. Its endpoint's name is empty when it is not of a single one.
type call struct {
	Endpoint
	To string `json:"to"`
	// New means that only head made it.
	New bool `json:"new,omitempty"`
}

func (c call) dependency() Node { return Node{dependencyKind, c.To} }

func (run Run) calls() []call {
	var found []call
	for _, f := range run.Report.Findings {
		if f.Kind == "dependency" && name(f.Subject) != "" {
			found = append(found, call{Endpoint{f.Service, f.Endpoint}.cleaned(), name(f.Subject), f.Base == 0 && f.Head > 0})
		}
	}
	return found
}

func (g *graph) addCall(c call, at time.Time) {
	callers := []Node{g.addService(c.Service).node()}
	if c.Name != "" {
		callers = append(callers, c.node())
	}
	for _, caller := range callers {
		g.link(caller, calls, c.dependency(), at)
		g.link(c.dependency(), calledBy, caller, at)
	}
}

func (g *graph) addService(name string) serviceRecord {
	service, known := loadOne[serviceRecord](g, serviceNode(name))
	if !known {
		service.Name = name
		g.put(service)
	}
	return service
}

func (g *graph) addEndpoint(e Endpoint, at time.Time) {
	g.link(g.addService(e.Service).node(), serves, e.node(), at)
	g.put(e)
}

func (g *graph) addNames(serviceName string, bySource map[string]string, at time.Time) {
	service := g.addService(serviceName)
	if service.Names == nil {
		service.Names = map[string]string{}
	}
	for source, called := range bySource {
		if source, called = name(source), name(called); called == "" {
			continue
		}
		g.unlink(service.node(), namedAs, Node{nameKind, source + ": " + service.Names[source]})
		g.link(service.node(), namedAs, Node{nameKind, source + ": " + called}, at)
		service.Names[source] = called
	}
	g.put(service)
}

// Names returns what each telemetry source called the service when it last knew it.
func (s *Store) Names(ctx context.Context, service string) (bySource map[string]string, err error) {
	err = s.read(ctx, func(g *graph) {
		found, _ := loadOne[serviceRecord](g, serviceNode(name(service)))
		bySource = found.Names
	})
	return bySource, err
}

// Service is what is known of one service.
type Service struct {
	// Name is "default" for a repository's only service.
	Name string `json:"name"`
	// Names holds what each telemetry source calls it.
	Names     map[string]string `json:"names,omitempty"`
	Endpoints []Endpoint        `json:"endpoints,omitempty"`
	Calls     []string          `json:"calls,omitempty"`
}

// Services lists the services, with everything in alphabetical order.
func (s *Store) Services(ctx context.Context) (services []Service, err error) {
	err = s.read(ctx, func(g *graph) { services = g.services() })
	return services, err
}

func (g *graph) services() []Service {
	services, endpoints := []Service{}, loadAll[Endpoint](g, endpointKind)
	for _, stored := range loadAll[serviceRecord](g, serviceKind) {
		services = append(services, Service{
			Name: stored.node().Key, Names: stored.Names, Calls: g.callsOf(stored.node()),
			Endpoints: slices.DeleteFunc(slices.Clone(endpoints), func(e Endpoint) bool { return e.Service != stored.Name }),
		})
	}
	return services
}

func (g *graph) callsOf(caller Node) []string {
	const most = 500
	var dependencies []string
	for _, n := range g.targets(caller, calls, most) {
		dependencies = append(dependencies, n.Key)
	}
	slices.Sort(dependencies)
	return dependencies
}
