// Package limits finds the pools and limits that a repository sets, and proposes other values for them.
// It only proposes: whether a value helps is for a measurement to say.
package limits

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Setting is a whole number that a file gives a name to.
type Setting struct {
	File string
	Line int
	// Path is its name, after those of the blocks that it stands in.
	Path  []string
	Value int
	// Variable is the entry of service.env through which the measured service gets it, if any.
	Variable string
	// start and end enclose the digits in the file.
	start, end int
}

// Name is the setting's own name or, where that says too little, its block's and its own.
func (s Setting) Name() string {
	last := len(s.Path) - 1
	switch own := s.Path[last]; {
	case last == 0:
		return own
	case own == "default" || own == "value":
		return s.Path[last-1]
	case kindOf(own) <= otherLimit && kindOf(s.Path[last-1]) > otherLimit || kindOf(own) == noLimit:
		return s.Path[last-1] + "." + own
	default:
		return own
	}
}

const longestLine = 1000

var (
	// assignment covers `size: 2`, `"size": "2"`, `size: int = 2`, `SetSize(2)`, `getenv("SIZE", "2")`,
	// `${SIZE:-2}`, `<size>2`, `--size 2` and `size 2;`.
	assignment = regexp.MustCompile(`([A-Za-z_][\w.-]*)["']?(?:\s*:\s*\w+\s*=|\s*(?::=|:-|=>|\)?\s*(?:\|\||\?\?)|[:=(,>])|\s)\s*["']?(\d{1,9})(?:[^\w.:-]|$)`)
	// blockName is the last name of a line that opens a block: `pool:`, `variable "pool" {`, `- name: POOL`, `new Pool({`.
	blockName = regexp.MustCompile(`([A-Za-z_][\w.-]*)["']?[\s:=({\[>,]*$`)
	inline    = regexp.MustCompile(`([A-Za-z_][\w.-]*)["']?[\s:=(]*[{(][^{}()]*$`)
	nameField = regexp.MustCompile(`\bname["']?\s*[:=]\s*["']?([\w.-]+)`)
	section   = regexp.MustCompile(`^\[+([\w.:-]+)\]+\s*$`)
	comment   = regexp.MustCompile(`(^|\s)(#|//|/\*|<!--)|^\s*(;|\*|-- )`)
)

type block struct {
	indent int
	name   string
}

// read finds the numbers of any text by its indentation and its punctuation, so that one rule serves YAML,
// JSON, TOML, HCL, .env files, templates and code, and no file has to be written out again.
func read(file, text string) (settings []Setting) {
	var blocks []block
	offset, number, previous := 0, 0, ""
	for whole := range strings.Lines(text) {
		start, line := offset, strings.TrimRight(whole, "\r\n")
		offset, number = offset+len(whole), number+1
		if at := comment.FindStringIndex(line); at != nil {
			line = line[:at[0]]
		}
		if strings.TrimSpace(line) == "" || len(line) > longestLine {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.indent >= indent })
		if name := section.FindStringSubmatch(line); name != nil {
			blocks = []block{{-1, name[1]}}
			continue
		}
		for _, match := range assignment.FindAllStringSubmatchIndex(line, -1) {
			s := Setting{File: file, Line: number, start: start + match[4], end: start + match[5]}
			s.Value, _ = strconv.Atoi(line[match[4]:match[5]])
			s.Path = pathOf(blocks, previous, line[:match[2]], line[match[2]:match[3]])
			settings = append(settings, s)
		}
		if name := blockName.FindStringSubmatch(line); name != nil {
			blocks = append(blocks, block{indent, name[1]})
		}
		previous = line
	}
	return settings
}

// pathOf names a number by the blocks around it, the line above it, and what is before its name on its own line.
func pathOf(blocks []block, above, before, name string) (names []string) {
	for _, b := range blocks {
		names = append(names, b.name)
	}
	if pairs := nameField.FindAllStringSubmatch(above+" "+before, -1); name == "value" && pairs != nil {
		return append(names, pairs[len(pairs)-1][1], name)
	}
	if opened := inline.FindStringSubmatch(before); opened != nil {
		names = append(names, opened[1])
	}
	return append(names, name)
}

// kind is what a setting limits.
type kind int

const (
	noLimit kind = iota
	otherLimit
	concurrency
	rate
	pool
)

var (
	// notASize matches the numbers beside a pool's size, which more of would not give it more room.
	notASize = regexp.MustCompile(`(?i)timeout|idle|life|age$|recycle|ttl|port$|interval|delay|retr|window|period|duration|wait|(^|[._-])min|ms$|seconds$|millis`)
	kinds    = map[kind]*regexp.Regexp{
		pool:        regexp.MustCompile(`(?i)pool|conn(ection)?s|(max|open)[._-]?conn|conn(ection)?[._-]?(limit|max)|max[._-]?(overflow|open|active|sockets)`),
		rate:        regexp.MustCompile(`(?i)(^|[._-])(rate|rps|qps|rpm)|rate.?limit|burst|throttl|quota|per[._-]?(sec|min|hour)|max[._-]?requests`),
		concurrency: regexp.MustCompile(`(?i)worker|thread|concurren|parallel|semaphore|in.?flight|backlog|queue|permits|slots|maxprocs`),
		otherLimit:  regexp.MustCompile(`(?i)limit|max|capacity|cache|buffer|batch|timeout`),
	}
)

func kindOf(name string) kind {
	for k := pool; k > noLimit; k-- {
		if kinds[k].MatchString(name) && (k == otherLimit || !notASize.MatchString(name)) {
			return k
		}
	}
	return noLimit
}

func (s Setting) kind() kind { return kindOf(s.Name()) }

var configTypes = []string{".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf", ".properties", ".env", ".xml", ".tf", ".tfvars"}

func isConfig(file string) bool {
	return slices.Contains(configTypes, path.Ext(file)) || strings.HasPrefix(path.Base(file), ".env")
}
