package suggest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Trouble is how a guess failed.
type Trouble struct {
	Step Step
	// Output is the failure's message and the end of the command's output.
	Output string
	// Ports are those on which the service listened in place of its own.
	Ports []int
	// LacksTables says that its database was seen to have none, whatever the output says.
	LacksTables bool
}

// Step is where a guess failed.
type Step int

// The steps. Refusing is for a service that started and then turned every request away, Serving for one
// that answered with errors, and Needing for a store that did not start.
const (
	Building Step = iota
	Seeding
	Starting
	Refusing
	Serving
	Needing
)

// Mend changes the guess to meet the trouble, and says how. It returns "" when no rule fits.
func (s *Guess) Mend(t Trouble) string {
	for _, mend := range []func(Trouble) string{
		s.movePort, s.admitLoopback, s.installTool, s.choosePython, s.takeOlderPython, s.allowOlderRust, s.addPythonPackage, s.emptyDotenv, s.copyExamples, s.fillEmbedded, s.fillStatic, s.startStore, s.editConnection, s.setAsTold, s.supplyVariables, s.migrate, s.makeFolder,
	} {
		if change := mend(t); change != "" && !slices.Contains(s.mended, change) {
			s.mended = append(s.mended, change)
			return change
		}
	}
	return ""
}

// Next moves on to another candidate for the step's command, and says which. It returns "" when none is left.
func (s *Guess) Next(failed Step) string {
	switch {
	case failed == Building && next(&s.build, &s.otherBuilds):
		return "building with `" + s.build + "`"
	case failed == Seeding && s.createUser != "":
		s.createUser = ""
		return "making no user"
	case failed == Seeding && next(&s.seed, &s.otherSeeds):
		return "seeding with `" + s.seed + "`"
	case failed == Seeding && s.seed != "":
		s.seed = ""
		return "starting with no seed"
	case failed == Starting && next(&s.start, &s.otherStarts):
		return "starting with `" + s.start + "`"
	}
	return ""
}

var (
	missingProgram = regexp.MustCompile(`([\w.+-]+): (?:command )?not found`)
	// wrongManager matches a package manager that refuses a project which pins another version of it.
	wrongManager  = regexp.MustCompile(`defines "packageManager": "(yarn)@|configured to use v?[\d.]+ of (pnpm)`)
	pinnedManager = regexp.MustCompile(`"packageManager": *"((?:pnpm|yarn)@[\d.]+)`)
)

const withoutRedis = "without Redis, which is not installed"

// installTool adds a package manager that the machine lacks, or has another version of, in a place of the side's own.
func (s *Guess) installTool(t Trouble) string {
	tool := cmp.Or(capture(missingProgram, t.Output), capture(wrongManager, t.Output))
	change := "installing " + tool
	switch {
	case slices.Contains(s.mended, change):
		return ""
	case tool == "redis-server" && !slices.Contains(s.mended, withoutRedis):
		s.redis, s.env = false, slices.DeleteFunc(s.env, func(v variable) bool {
			return redisPart.MatchString(v.name) || strings.Contains(v.value, "${REDIS_PORT}")
		})
		return withoutRedis
	case tool == "pnpm" || tool == "yarn" || tool == "bun":
		pinned := capture(pinnedManager, s.project.read("package.json"))
		if strings.HasPrefix(pinned, "yarn@") && !strings.HasPrefix(pinned, "yarn@1.") {
			pinned = "@yarnpkg/cli-dist" + strings.TrimPrefix(pinned, "yarn")
		}
		s.before = append(s.before, "npm install -g "+cmp.Or(pinned, tool))
	case tool == "uv" || tool == "poetry" || tool == "pipenv":
		s.before = append(s.before, "python3 -m venv .tools && .tools/bin/pip install -q "+tool)
		word := regexp.MustCompile(`(^|\s)` + tool + ` `)
		commands := []*string{&s.build, &s.start, &s.seed, &s.createUser, &s.addPackage}
		for _, others := range [][]string{s.otherBuilds, s.otherStarts, s.otherSeeds, s.userSeeds} {
			for i := range others {
				commands = append(commands, &others[i])
			}
		}
		for _, command := range commands {
			*command = word.ReplaceAllString(*command, "${1}.tools/bin/"+tool+" ")
		}
	default:
		return ""
	}
	return change
}

var missingDotenv = regexp.MustCompile(`(?i)\.env\b.*(not found|no such file)|(ENOENT|loading|load|open|read).*[ '"/]\.env\b`)

// insistsOnDotenv matches the usual ways to load a .env that fail without one.
var insistsOnDotenv = regexp.MustCompile(`--env-file[= ]\.env\b|joho/godotenv|vlucas/phpdotenv`)

// expectDotenv saves the build that would find out that the file is needed.
func (s *Guess) expectDotenv() {
	if p := s.project; insistsOnDotenv.MatchString(p.read("package.json") + p.read("go.mod") + p.read("composer.json")) {
		s.before = appendNew(s.before, touchDotenv)
	}
}

const touchDotenv = "touch .env"

func (s *Guess) emptyDotenv(t Trouble) string {
	if !missingDotenv.MatchString(t.Output) || slices.Contains(s.before, touchDotenv) {
		return ""
	}
	s.before = append(s.before, touchDotenv)
	return "giving it an empty .env"
}

var missingEmbed = regexp.MustCompile(`(?m)^(\w[\w/.-]*\.go):\d+:\d+: pattern (?:all:)?(\w[\w/-]*?)(?:/\*)?: (?:no matching files|cannot embed)`)

// fillEmbedded stands in for a front end that Go embeds, and that a load test of the API does not need.
func (s *Guess) fillEmbedded(t Trouble) string {
	match := missingEmbed.FindStringSubmatch(t.Output)
	if match == nil {
		return ""
	}
	return s.emptyFrontEnd(path.Join(path.Dir(match[1]), match[2]))
}

var missingStatic = regexp.MustCompile(`(?i)(?:directory|folder|"root" path) ["'](?:\S*/checkout/|\./)?(\w[\w/-]*)["'] (?:does not|must) exist`)

// fillStatic does the same for a front end that the service serves from a folder.
func (s *Guess) fillStatic(t Trouble) string {
	folder := capture(missingStatic, t.Output)
	if folder == "" {
		return ""
	}
	return s.emptyFrontEnd(strings.TrimPrefix(folder, s.project.dir+"/"))
}

func (s *Guess) emptyFrontEnd(folder string) string {
	s.before = appendNew(s.before, "mkdir -p "+folder+" && touch "+folder+"/index.html")
	return "with an empty " + folder
}

var (
	unreachable = regexp.MustCompile(`(?i)refused|could not connect|can't connect|can't reach|unable to connect|failed to connect|no such host|could not translate host|ENOTFOUND|EAI_AGAIN`)
	storeSigns  = []struct {
		store string
		sign  *regexp.Regexp
	}{{redis, regexp.MustCompile(`\b6379\b`)}, {postgres, regexp.MustCompile(`\b5432\b|could not translate host`)}, {mysql, regexp.MustCompile(`\b3306\b|mysqld\.sock`)}}
)

// startStore starts the store whose usual port the service knocked on.
func (s *Guess) startStore(t Trouble) string {
	for _, known := range storeSigns {
		switch {
		case !unreachable.MatchString(t.Output) || !known.sign.MatchString(t.Output):
			continue
		case known.store == redis && !s.redis:
			s.redis = true
		case known.store != redis && s.database != known.store:
			if s.database != "" {
				s.DropDatabase()
			}
			s.database = known.store
		case known.store != redis:
			return s.addDatabasePort()
		default:
			continue
		}
		s.passStores(nil)
		return "starting " + known.store + " for it"
	}
	return ""
}

var (
	fileTrouble  = regexp.MustCompile(`(?i)no such file or directory|ENOENT|unable to open database|read-only file system|permission denied|directory .{0,60}not exist`)
	sqliteFolder = regexp.MustCompile(`["'](?:sqlite:/*|file:)?(?:\./)?(\w[\w/-]*)/[\w.-]+\.(?:db|sqlite3?)\b`)
	missingFile  = regexp.MustCompile(`(?:/checkout/|[\s'"]\./|[\s'"])(\w[\w-]*(?:/\w[\w-]*)*)/[\w.-]+['":]`)
)

// makeFolder gives the service a place for its data inside the checkout.
func (s *Guess) makeFolder(t Trouble) string {
	if t.Step == Building {
		return ""
	}
	for line := range strings.Lines(t.Output) {
		if !fileTrouble.MatchString(line) {
			continue
		}
		name := slices.DeleteFunc(slices.Clone(s.read), s.isSet).find(folderVariable)
		folder := strings.TrimPrefix(capture(missingFile, line), s.project.dir+"/")
		// SQLite's error does not name the file.
		if inCode, _ := s.project.search(sqliteFolder); strings.Contains(line, "unable to open database") {
			folder = cmp.Or(inCode.value, folder)
		}
		if folder != "" && !s.project.has(folder) && !slices.Contains(s.folders, folder) {
			s.folders = append(s.folders, folder)
			return "making the folder " + folder
		} else if strings.Contains(name, "_") && s.supply(name) {
			return "setting " + name
		}
		s.folders = appendNew(s.folders, "data")
		return "making the folder data"
	}
	return ""
}

// MissingProgram names the program that an output says is not installed, or is "".
func MissingProgram(output string) string { return capture(missingProgram, output) }
