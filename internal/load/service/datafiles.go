package service

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadgate/loadgate/internal/text/format"
)

var (
	dataFile = regexp.MustCompile(`(?i)\.(json|ndjson|jsonl|geojson|csv|tsv|txt|ya?ml)$`)
	// notData matches manifests, settings and API documents, which hold long lists too.
	notData    = regexp.MustCompile(`(?i)lock|requirements|constraints|package\.json|config|manifest|openapi|swagger|schema|licen[sc]e|notice|(^|/)\.`)
	sourceFile = regexp.MustCompile(`\.([cm]?[jt]s|py|go|java|kt|rb|php|rs|cs|exs?|sh)$`)
	testFile   = regexp.MustCompile(`(^|/)(tests?|__tests__|spec|e2e)/|(^|/)test_|[._](test|spec)\.`)
)

// shrunkDataFile finds data that the service loads from files by itself, and of which head has at most half.
func shrunkDataFile(base, head *Side) string {
	const fewest = 50
	before, after := base.dataFiles(), head.dataFiles()
	var gone, added int // the records of the files that only one side loads
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if records, both := after[name]; !both {
			gone += before[name]
		} else if moved := total(before)-total(after) < before[name]/2; before[name] >= fewest && 2*records <= before[name] && !moved {
			return fmt.Sprintf("head has %s in %s, and base %s", format.Count(records, "record"), format.Quote(name), format.Thousands(before[name]))
		}
	}
	for name, records := range after {
		if _, both := before[name]; !both {
			added += records
		}
	}
	// To drop a file is an ordinary change, but those that take the place of some must hold as much.
	if gone >= fewest && added > 0 && 2*added <= gone {
		return fmt.Sprintf("head loads other data files, with %s against %s on base", format.Count(added, "record"), format.Thousands(gone))
	}
	return ""
}

func total(records map[string]int) (sum int) {
	for _, count := range records {
		sum += count
	}
	return sum
}

// dataFiles counts the records of each file of lists that the service's code, start command or env names.
func (s *Side) dataFiles() map[string]int {
	const mostRead = 16 << 20
	root, err := os.OpenRoot(s.files.dir())
	if err != nil {
		return nil
	}
	defer root.Close()
	named := map[string]bool{}
	look := func(text string) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=/", r) }) {
			if strings.Contains(word, ".") && dataFile.MatchString(word) {
				named[word] = true
			}
		}
	}
	look(strings.Join(slices.AppendSeq([]string{s.spec.Service.Start}, maps.Values(s.spec.Service.Env)), " "))
	s.files.eachCode(look)

	records := map[string]int{}
	s.files.eachFile(root, func(name string) bool {
		// One that has changed since the build is the service's own output, such as a log.
		built := s.files.asBuilt.Files[s.files.dir()][name].Stamp
		if named[path.Base(name)] && !notData.MatchString(name) {
			if info, err := root.Lstat(name); err == nil && info.ModTime().Equal(built.time()) {
				records[strings.TrimPrefix(name, path.Clean(s.spec.Service.Dir)+"/")] = countRecords(name, readStart(root, name, mostRead))
			}
		}
		return true
	})
	return records
}

// countRecords does not depend on how a file is laid out, or on how many fields a record has.
func countRecords(name string, content []byte) (records int) {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".geojson":
		document := gjson.ParseBytes(content)
		for _, member := range document.ForEach {
			if records++; document.IsObject() && member.IsArray() {
				records += int(member.Get("#").Int())
			}
		}
		return records
	case ".yaml", ".yml":
		return bytes.Count(content, []byte("\n- ")) + bytes.Count(content, []byte("\n  - "))
	default:
		return bytes.Count(content, []byte("\n"))
	}
}

// eachCode calls visit with the text of each source file that is not named like a test.
func (c *checkout) eachCode(visit func(text string)) {
	c.eachSource(func(name string) bool { return sourceFile.MatchString(name) && !testFile.MatchString(name) }, visit)
}
