package java

import (
	"regexp"
	"slices"
	"strings"
)

func (c *class) isBean() bool {
	return c.annotations.has("Component", "Service", "Repository", "Controller", "RestController", "Configuration",
		"ControllerAdvice", "RestControllerAdvice", "SpringBootApplication")
}

var (
	// requestHooks match the types through which Spring calls the service on any request.
	requestHooks = regexp.MustCompile(`(Filter|FilterBean|Interceptor|InterceptorAdapter|ArgumentResolver|ExceptionResolver|BodyAdvice|` +
		`MessageConverter|UserDetailsService|AuthenticationProvider|EntryPoint|AccessDeniedHandler|PermissionEvaluator)$`)
	// backgroundHooks match those through which it runs jobs and consumes messages.
	backgroundHooks = regexp.MustCompile(`^(Runnable|Callable|Job|QuartzJobBean|Tasklet|Item(Reader|Writer|Processor)|\w*MessageListener)$`)
	unsupported     = regexp.MustCompile(`^((javax|jakarta)\.ws\.rs|io\.micronaut\.http|io\.javalin|spark|io\.vertx\.ext\.web|ratpack|` +
		`io\.helidon\.webserver|com\.sun\.net\.httpserver|(javax|jakarta)\.servlet\.annotation|io\.grpc\.stub|com\.netflix\.graphql\.dgs|` +
		`org\.springframework\.(graphql\.data|data\.rest\.core\.annotation|web\.(reactive\.function\.server|servlet\.function)\.RouterFunction))\b`)
)

// linkSpring adds the calls that the framework makes.
func (p *program) linkSpring(c *class) {
	if what := p.global(c); what != "" {
		p.b.Everywhere(c.def, what)
		for _, m := range c.members {
			p.b.Everywhere(m.def, what)
		}
	}
	configures := c.annotations.has("Configuration", "SpringBootApplication", "AutoConfiguration")
	if configures || c.annotations.has("ConfigurationProperties", "Entity") {
		p.b.Load(p.startup, c.def)
	}
	// These are found by scanning, or used by generated code.
	if c.annotations.has("Constraint", "Converter", "JsonComponent") {
		p.b.Load(p.startup, p.facts[c].whole)
	}
	for _, m := range c.members {
		switch {
		case m.annotations.has("EventListener", "TransactionalEventListener"), m.name == "onApplicationEvent":
			p.linkListener(c, m)
		case m.annotations.has("Scheduled"):
			p.b.Spawn(p.startup, m.def)
		case configures, m.annotations.has("Bean", "PostConstruct"), m.kind == field && c.annotations.has("ConfigurationProperties"):
			p.b.Load(p.startup, m.def)
		case c.isBean() && p.isCallback(c, m) && !p.extends(c, backgroundHooks) && !p.implementsSpec(c):
			p.b.Load(p.startup, m.def)
		case m.empty && m.kind == method && c.annotations.has("Mapper"):
			p.linkMapping(c, m)
		}
	}
}

// global says why a class affects every route, if it does.
func (p *program) global(c *class) string {
	switch {
	case c.annotations.has("ControllerAdvice", "RestControllerAdvice"):
		return "advice for every controller"
	case c.annotations.has("Aspect"):
		return "an aspect, which may wrap any call"
	case !c.isInterface && p.extends(c, requestHooks):
		return "a filter or hook that runs on every request"
	}
	imports := slices.Clone(c.file.wildcards)
	for _, i := range c.file.imports {
		imports = append(imports, i.name)
	}
	slices.Sort(imports)
	for _, name := range imports {
		if framework := unsupported.FindString(name); framework != "" {
			return "code built on " + framework + ", whose routes loadgate cannot find"
		}
	}
	return ""
}

func (p *program) extends(c *class, pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(p.facts[c].foreign, func(super foreignSuper) bool { return pattern.MatchString(lastName(super.name)) })
}

// linkListener lets whatever makes an event reach its listeners. Spring's own events are of start-up.
func (p *program) linkListener(c *class, m *member) {
	if len(m.parameters) == 1 {
		if event := p.class(c, m.parameters[0].name); event != nil {
			p.b.Refer(p.facts[event].whole, m.def)
			return
		}
	}
	p.b.Load(p.startup, m.def)
}

// linkMapping joins a MapStruct method to the others that its generated body will call: those that
// convert a part of its source, and those that its annotations name.
func (p *program) linkMapping(c *class, m *member) {
	parts := p.partsOf(c, m)
	mappers := []*class{c}
	for _, name := range c.types {
		if used := p.class(c, name); used != nil {
			mappers = append(mappers, used)
		}
	}
	for _, mapper := range mappers {
		for _, other := range mapper.members {
			converts := len(other.parameters) == 1 && parts[spelling(other.parameters[0])]
			if converts || other.annotations.has("Named", "AfterMapping", "BeforeMapping", "ObjectFactory") || m.annotationsMention(other.name) {
				p.b.Refer(m.def, other.def)
			}
		}
	}
}

// partsOf spells the types of the elements and the fields of a method's parameters.
func (p *program) partsOf(c *class, m *member) map[string]bool {
	parts := map[string]bool{}
	add := func(t typeRef) {
		parts[spelling(t)] = true
		for _, argument := range t.arguments {
			parts[spelling(argument)] = true
		}
	}
	for _, parameter := range m.parameters {
		for _, argument := range parameter.arguments {
			add(argument)
		}
		if source := p.class(c, parameter.name); source != nil {
			for _, owner := range p.facts[source].lineage {
				for _, property := range owner.members {
					if property.kind == field {
						add(property.typ)
					}
				}
			}
		}
	}
	return parts
}

// spelling treats all collections of a type alike, as MapStruct does.
func spelling(t typeRef) string {
	if len(t.arguments) == 1 && slices.Contains([]string{"List", "Set", "Collection", "Iterable", "[]"}, lastName(t.name)) {
		return "[]" + spelling(t.arguments[0])
	}
	return lastName(t.name)
}

func (m *member) annotationsMention(name string) bool {
	return slices.ContainsFunc(m.annotations, func(a annotation) bool {
		return slices.ContainsFunc(a.arguments["expression"], func(e *expr) bool { return e != nil && strings.Contains(e.text, name+"(") })
	})
}
