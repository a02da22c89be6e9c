package suggest

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

// dockerfile is what a Dockerfile's stages say, taken together.
type dockerfile struct {
	runs                        []string
	entrypoint, command, health string
	// port is the first that it exposes.
	port     string
	env      map[string]string
	workdirs []string
	// copies gives the source of each file or folder that is copied under a name, by that name.
	copies map[string]string
}

var (
	dockerComment = regexp.MustCompile(`(?m)^[ \t]*#.*\n?`)
	continuation  = regexp.MustCompile(`\\[ \t]*\n\s*`)
	dockerFlags   = regexp.MustCompile(`^(--\S+\s+)+`)
	assignment    = regexp.MustCompile(`(\w+)=("[^"]*"|'[^']*'|\S*)`)
	plainWord     = regexp.MustCompile(`^[\w@%+=:,./${}-]+$`)
	shellCommand  = regexp.MustCompile(`^(/\w+)*/?(ba)?sh$`)
)

func parseDockerfile(text string) dockerfile {
	d := dockerfile{env: map[string]string{}, copies: map[string]string{}}
	for line := range strings.Lines(continuation.ReplaceAllString(dockerComment.ReplaceAllString(text, ""), " ")) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		rest := dockerFlags.ReplaceAllString(strings.Join(words[1:], " "), "")
		switch arguments := strings.Fields(rest); strings.ToUpper(words[0]) {
		case "RUN":
			d.runs = append(d.runs, strings.Split(shellForm(rest), " && ")...)
		case "ENTRYPOINT":
			d.entrypoint = shellForm(rest)
		case "CMD":
			d.command = shellForm(rest)
		case "HEALTHCHECK":
			d.health = rest
		case "EXPOSE":
			d.port, _, _ = strings.Cut(arguments[0], "/")
		case "WORKDIR":
			d.workdirs = append(d.workdirs, path.Clean(rest))
		case "ENV":
			if !strings.Contains(arguments[0], "=") {
				rest = arguments[0] + `="` + strings.Trim(strings.Join(arguments[1:], " "), `"`) + `"`
			}
			for _, match := range assignment.FindAllStringSubmatch(rest, -1) {
				d.env[match[1]] = strings.Trim(match[2], `"'`)
			}
		case "COPY":
			if len(arguments) == 2 && path.Base(arguments[0]) != "." {
				name := arguments[1]
				if name == "." || strings.HasSuffix(name, "/") {
					name = arguments[0]
				}
				d.copies[path.Base(name)] = arguments[0]
			}
		}
	}
	return d
}

// shellForm turns ["a", "b c"] into a line for the shell, and leaves such a line as it is.
func shellForm(text string) string {
	var words []string
	if json.Unmarshal([]byte(text), &words) != nil {
		return text
	}
	return joinWords(words)
}

func joinWords(words []string) string {
	if len(words) == 3 && shellCommand.MatchString(words[0]) && words[1] == "-c" {
		return words[2]
	}
	quoted := slices.Clone(words)
	for i, word := range quoted {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

var (
	// buildStep names what builds a project. Any other line may set up the image's system, which here is the user's.
	buildStep = regexp.MustCompile(`^(\w+=\S* +)*(go|npm|npx|yarn|pnpm|bun|deno|pip3?|python3?|uv|poetry|cargo|make|cmake|mvn|gradle|\./mvnw|\./gradlew|` +
		`bundle|composer|dotnet|mix|gcc|cc|g\+\+|clang|javac|rustc|mkdir|chmod \+x) `)
	systemWide   = regexp.MustCompile(`--system|--break-system|\bcache (clean|clear|purge)|\bconfig\b|\benv -w|\bself\b|\bglobal\b|\$\{?(TARGET|BUILD)`)
	absolutePath = regexp.MustCompile(`(^|[\s="'])(/[\w.@/-]*)`)
	// elsewhere finds what may lead off the checkout or off this machine.
	elsewhere  = regexp.MustCompile(`\w://|~|\.\./|\$\{?HOME\b|(?i)(passw|secret|token|key)\w*[= ]|--?\w*-?host[= ][a-z]`)
	initSystem = regexp.MustCompile(`^(exec |\S*(tini|dumb-init)( --)? )+`)
)

// build is the Dockerfile's steps as they would be run in a checkout.
func (d dockerfile) build() string {
	var steps []string
	for _, step := range d.runs {
		if step = strings.TrimSpace(step); buildStep.MatchString(step+" ") && !systemWide.MatchString(step) && !strings.ContainsAny(step, ";|`") && !elsewhere.MatchString(step) {
			steps = append(steps, d.intoCheckout(step))
		}
	}
	return andThen(slices.Compact(steps)...)
}

// intoCheckout makes the image's absolute paths relative to the checkout.
func (d dockerfile) intoCheckout(command string) string {
	return absolutePath.ReplaceAllStringFunc(command, func(found string) string {
		before, name, _ := strings.Cut(found, "/")
		if name = "/" + name; strings.HasPrefix(name, "/dev/") {
			return found
		}
		for _, dir := range d.workdirs {
			if rest, inside := strings.CutPrefix(name+"/", dir+"/"); inside {
				return before + strings.TrimSuffix("./"+rest, "/")
			}
		}
		return before + "." + name
	})
}

// start gives a container's command as it would be run in a checkout.
func (d dockerfile) start(command string) string {
	words := strings.Fields(initSystem.ReplaceAllString(command, ""))
	for i, word := range words {
		source, copied := d.copies[path.Base(word)]
		switch {
		case copied && plainWord.MatchString(source) && !strings.Contains(word, "="):
			if words[i] = d.intoCheckout(source); i == 0 {
				words[i] = "./" + path.Clean(words[i])
			}
		case i == 0 && strings.Contains(word, "bin/") && strings.HasPrefix(word, "/"):
			words[i] = path.Base(word)
		}
	}
	return d.intoCheckout(strings.Join(words, " "))
}
