package suggest

import (
	"path"
	"regexp"
	"strings"
)

var (
	rustServer   = regexp.MustCompile(`(?m)^(?:\[dependencies\.)?(axum|actix-web|rocket|warp|poem|salvo|tide|hyper|tiny_http|ntex|loco-rs)\b`)
	rustListens  = regexp.MustCompile(`TcpListener::bind`)
	checkedQuery = regexp.MustCompile(`\bquery(?:_as|_scalar|_file\w*)?!`)
	cargoName    = regexp.MustCompile(`(?ms)^\[package\].*?^name *= *"([\w-]+)"`)
	cargoBinary  = regexp.MustCompile(`(?ms)^\[\[bin\]\].*?^name *= *"([\w-]+)"`)
)

// rustServices gives one service for a workspace, whose other programs are further candidates.
func rustServices(p *project) []Guess {
	var servers, others []string
	var manifests string
	for _, file := range p.sources {
		if path.Base(file) != "Cargo.toml" || asideFolder.MatchString(file) {
			continue
		}
		manifest := p.read(file)
		manifests += manifest
		for _, program := range rustPrograms(p, path.Dir(file), manifest) {
			if start := "target/release/" + shellWord(program); rustServer.MatchString(manifest) || goServerName.MatchString(program) {
				servers = appendNew(servers, start)
			} else {
				others = appendNew(others, start)
			}
		}
	}
	_, listens := p.search(rustListens)
	s := Guess{stack: "Rust", build: "cargo build --release", otherStarts: append(servers, others...), read: p.variables()}
	if !listens && !rustServer.MatchString(manifests) || !next(&s.start, &s.otherStarts) {
		return nil
	}
	if capture(rustServer, manifests) == "rocket" {
		s.set("ROCKET_PORT", "${PORT}")
	} else if !s.passPort(s.read) {
		s.todo = append(s.todo, listenOnPort)
	}
	if p.first(".sqlx", "sqlx-data.json") != "" {
		s.set("SQLX_OFFLINE", "true")
	} else if strings.Contains(manifests, "sqlx") {
		_, s.buildsOnTables = p.search(checkedQuery)
	}
	s.addDrivers(strings.Contains(manifests, "postgres"), strings.Contains(manifests, "mysql"))
	return []Guess{s}
}

var olderRust = regexp.MustCompile(`rustc [\d.]+ is not supported by|requires rustc [\d.]+`)

// allowOlderRust tries the compiler that is installed. A project often asks for the newest without using it.
func (s *Guess) allowOlderRust(t Trouble) string {
	const flag = " --ignore-rust-version"
	if !olderRust.MatchString(t.Output) || strings.Contains(s.build, flag) {
		return ""
	}
	s.build = strings.Replace(s.build, "cargo build", "cargo build"+flag, 1)
	return "with the older Rust that is installed"
}

func rustPrograms(p *project, crate, manifest string) (programs []string) {
	programs = appendNew(programs, capture(cargoBinary, manifest))
	if len(programs) == 0 && p.has(path.Join(crate, "src/main.rs")) {
		programs = appendNew(programs, capture(cargoName, manifest))
	}
	for _, file := range p.sources {
		if path.Dir(file) == path.Join(crate, "src/bin") {
			programs = appendNew(programs, strings.TrimSuffix(path.Base(file), ".rs"))
		}
	}
	return programs
}
