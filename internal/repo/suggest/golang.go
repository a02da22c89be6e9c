package suggest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	goMain       = regexp.MustCompile(`(?m)^func main\(\)`)
	goServes     = regexp.MustCompile(`ListenAndServe|\bhttp\.(?:Serve\(|Server\{)|\b(?:gin\.(?:Default|New)|echo\.New|fiber\.New)\(`)
	goServerName = regexp.MustCompile(`(?i)server|serve|api|web|http|app`)
	goSubcommand = regexp.MustCompile(`(?:Use|Name):\s*"(serve|server)[" ]`)
	goPortFlag   = regexp.MustCompile(`\.(?:String|Int|Uint)(?:Var)?\((?:&[\w.]+,\s*)?"((?:http[-.])?(?:port|addr|address|listen(?:-addr)?))"`)
	goRouter     = regexp.MustCompile(`(\w+) :?= (?:http\.NewServeMux|chi\.NewRouter|mux\.NewRouter|gin\.Default|gin\.New|echo\.New|fiber\.New)\(`)
	goPrefixes   = regexp.MustCompile(`\.(?:Route|Mount|StripPrefix)\(\s*"/\w`)
	viperSetting = regexp.MustCompile(`viper\.Get(?:String|Int)\("(\w+)"`)
	viperPrefix  = regexp.MustCompile(`\.SetEnvPrefix\("(\w+)"`)
	// ginDefaultPort is a Run with no address, for which gin reads PORT.
	ginDefaultPort = regexp.MustCompile(`(\.Run\(\))`)
	goMigrate      = regexp.MustCompile(`(?:Use: *|Name: *|case |\.Bool(?:Var)?\((?:&[\w.]+, *)?)"(migrate)[" ]`)
	goSeed         = regexp.MustCompile(`(?:Use: *|Name: *|case )"(seed)[" ]`)
	goMySQL        = regexp.MustCompile(`(?m)^\s*(?:require )?\S*(?:go-sql-driver|driver)/mysql v\S+$`)
	goPostgres     = regexp.MustCompile(`(?m)^\s*(?:require )?\S*(?:jackc/pgx|lib/pq|driver/postgres|pgdriver|go-pg/pg)\S* v\S+$`)
)

func goServices(p *project) []Guess {
	mains := goServerPackages(p)
	if len(mains) == 0 {
		return nil
	}
	binary := "app"
	if p.has(binary) {
		binary = "app.bin"
	}
	s := Guess{
		stack: "Go",
		build: goBuild(binary, mains[0]),
		start: "./" + binary,
		ready: goReadyRoute(p),
	}
	if subcommand, ok := p.search(goSubcommand); ok {
		s.start += " " + subcommand.value
	}
	read := p.variables()
	// Viper reads a setting from the variable of the same name in upper case, after its prefix.
	prefix, _ := p.search(viperPrefix)
	for _, setting := range p.searchAll(viperSetting) {
		read = append(read, strings.ToUpper(strings.TrimPrefix(prefix.value+"_"+setting.value, "_")))
	}
	if prefix.value != "" && slices.Contains(read, strings.ToUpper(prefix.value)+"_PORT") {
		s.set(strings.ToUpper(prefix.value)+"_PORT", "${PORT}")
	}
	switch flag, hasFlag := p.search(goPortFlag); {
	case len(s.env) > 0 || s.passPort(read):
	case hasFlag && strings.HasSuffix(flag.value, "port"):
		s.start += " --" + flag.value + " $PORT"
	case hasFlag:
		s.start += " --" + flag.value + " 127.0.0.1:$PORT"
	case slices.ContainsFunc(p.searchAll(ginDefaultPort), func(h hit) bool { return strings.Contains(p.read(h.file), "gin-gonic/gin") }):
	default:
		s.todo = append(s.todo, listenOnPort)
	}
	manifest := p.read("go.mod")
	s.read = read
	s.addDrivers(goPostgres.MatchString(manifest), goMySQL.MatchString(manifest))
	if strings.Contains(manifest, "gin-gonic/gin ") {
		s.set("GIN_MODE", "release")
	}
	if migrate, ok := p.search(goMigrate); ok {
		s.otherSeeds = []string{"./" + binary + " " + migrate.value, "./" + binary + " --" + migrate.value}
	}
	if _, ok := p.search(goSeed); ok {
		s.userSeeds = []string{"./" + binary + " seed"}
	}
	s.addGoHelpers(p)
	if bare := "./" + binary; strings.HasPrefix(s.start, bare+" serve") {
		s.otherStarts = []string{bare}
	}
	for i, main := range mains[1:] {
		other := fmt.Sprintf("./app%d.bin", i+2)
		s.helpers = append(s.helpers, helper{other, goBuild(other, main)})
		s.otherStarts = append(s.otherStarts, other+strings.TrimPrefix(s.start, "./"+binary))
	}
	return []Guess{s}
}

func goBuild(program, main string) string {
	return "go build -o " + program + " " + shellWord(strings.TrimSuffix("./"+main, "/."))
}

// goServerPackages lists the few main packages that are likeliest to be the server, in a module that has one.
func goServerPackages(p *project) (mains []string) {
	const most = 3
	if _, serves := p.search(goServes); !serves {
		return nil
	}
	serving, scores := p.searchAll(goServes), map[string]int{}
	for _, main := range p.searchAll(goMain) {
		dir, score := path.Dir(main.file), 0
		if asideFolder.MatchString(dir) || strings.Contains(p.read(main.file), "//go:build ignore") {
			continue
		}
		if slices.ContainsFunc(serving, func(h hit) bool { return path.Dir(h.file) == dir }) {
			score += 2
		}
		if dir == "." || goServerName.MatchString(path.Base(dir)) {
			score += 3
		}
		if scores[dir] = score; !slices.Contains(mains, dir) {
			mains = append(mains, dir)
		}
	}
	slices.SortStableFunc(mains, func(a, b string) int { return scores[b] - scores[a] })
	return mains[:min(len(mains), most)]
}

func goReadyRoute(p *project) string {
	_, mounts := p.search(goPrefixes)
	for _, router := range p.searchAll(goRouter) {
		text := p.read(router.file)
		// Where routers are mounted, only what the outermost registers before that has no prefix.
		if mounts {
			at := goPrefixes.FindStringIndex(text)
			if at == nil {
				continue
			}
			text = text[:at[0]]
		}
		if route := readyRoute(text, router.value); route != "" {
			return route
		}
	}
	return ""
}

// addGoHelpers offers the module's other programs as seeds, where they are named like one.
func (s *Guess) addGoHelpers(p *project) {
	for _, main := range p.searchAll(goMain) {
		dir := path.Dir(main.file)
		name := path.Base(dir)
		program := "./" + name + ".bin"
		switch {
		case strings.Contains(dir, " "):
			continue
		case userCommand.MatchString(name):
			s.userSeeds = append(s.userSeeds, program)
		case strings.HasPrefix(name, "migrat"):
			s.otherSeeds = append(s.otherSeeds, program+" up", program)
		default:
			continue
		}
		s.helpers = append(s.helpers, helper{program, goBuild(program, dir)})
	}
}
