package commands

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/report"
)

// migrationName matches 0007_add.sql, 7-add.up.sql, 20250301120000_add.sql and Flyway's V7__add.sql.
var migrationName = regexp.MustCompile(`^(V?)(\d{1,18})(__|_|-)[^.]+(\.up|\.down)?\.sql$`)

var (
	migrationsFolder = regexp.MustCompile(`(?i)(^|/)[^/]*migrat[^/]*/`)
	foreignFolder    = regexp.MustCompile(`(^|/)(vendor|node_modules|third_party|testdata|fixtures|tests?|examples?)/`)
	// harmlessNeighbour needs no change when a migration is added: a dot file, a text, the Go file that
	// embeds the folder, or one of Flyway's repeatable migrations.
	harmlessNeighbour = regexp.MustCompile(`^(\..*|.*\.(md|txt)|\D.*\.go|R__.*\.sql)$`)
)

// migration is a numbered SQL file.
type migration struct {
	path, prefix, digits, separator, direction string
	number                                     uint64
}

// newestMigration is ok only when adding one file after it is plainly all that a migration takes: the
// repository has one folder of migrations, with nothing else in it such as checksums or a journal.
func newestMigration(paths []string) (newest migration, ok bool) {
	var folder string
	for _, file := range paths {
		if !migrationsFolder.MatchString(file) || foreignFolder.MatchString(file) || harmlessNeighbour.MatchString(path.Base(file)) {
			continue
		}
		parts := migrationName.FindStringSubmatch(path.Base(file))
		// Flyway's V2_1__add.sql has a version of several parts.
		if parts == nil || parts[1] != "" && parts[3] != "__" || folder != "" && folder != path.Dir(file) {
			return migration{}, false
		}
		folder = path.Dir(file)
		if number, _ := strconv.ParseUint(parts[2], 10, 64); parts[4] != ".down" && number >= newest.number {
			newest = migration{file, parts[1], parts[2], parts[3], parts[4], number}
		}
	}
	return newest, newest.path != ""
}

// nextDigits counts on, or gives the time where the numbers are times.
func (m migration) nextDigits(now time.Time) string {
	const dateAndTime, unixDigits = "20060102150405", 10
	next, width := m.number+1, len(m.digits)
	var stamp uint64
	switch {
	case width >= len("20060102") && width <= len(dateAndTime) && strings.HasPrefix(m.digits, "20"):
		stamp, _ = strconv.ParseUint(now.UTC().Format(dateAndTime)[:width], 10, 64)
	case width == unixDigits && strings.HasPrefix(m.digits, "1"):
		stamp = uint64(now.Unix())
	}
	digits := strconv.FormatUint(max(next, stamp), 10)
	return strings.Repeat("0", max(width-len(digits), 0)) + digits
}

// sections are the lines that start the two halves of a migration.
type sections struct {
	up, down string
	// upWithoutTransaction is empty for a tool that has no such line.
	upWithoutTransaction string
}

// knownSections are those of goose, dbmate, sql-migrate, tern and node-pg-migrate.
var knownSections = []sections{
	{"-- +goose Up", "-- +goose Down", "-- +goose NO TRANSACTION\n-- +goose Up"},
	{"-- migrate:up", "-- migrate:down", "-- migrate:up transaction:false"},
	{"-- +migrate Up", "-- +migrate Down", "-- +migrate Up notransaction"},
	{down: "---- create above / drop below ----"},
	{up: "-- Up Migration", down: "-- Down Migration"},
}

func (s sections) markedIn(content string) bool {
	content = strings.ToLower(content)
	return s.up != "" && strings.Contains(content, strings.ToLower(s.up)) || strings.Contains(content, strings.ToLower(s.down))
}

// write builds an index without blocking writes where it can. That takes a statement of its own, outside
// any transaction, and some tools send a file's statements together.
func (s sections) write(fix report.Fix) string {
	mark, up := s.up, fix.Transactional
	if fix.SQL != fix.Transactional && s.upWithoutTransaction != "" && strings.Count(fix.SQL, ";") == 1 {
		mark, up = s.upWithoutTransaction, fix.SQL
	}
	return asLines(mark+"\n"+up) + "\n" + asLines(s.down+"\n"+fix.Undo)
}

func asLines(text string) string { return strings.TrimSpace(text) + "\n" }

// unknownMark finds what another tool reads in a file, or its own record of the migration.
var unknownMark = regexp.MustCompile(`(?im)^\s*(--|#)\W*(liquibase|changeset|depends:|(up|down)s?\s*$)|insert\s+into\s+\S*(migration|version)`)

// next returns the files of the migration that follows m, whose text is content, or none when its style is unknown.
func (m migration) next(content string, fix report.Fix, now time.Time) []github.File {
	stem := path.Join(path.Dir(m.path), m.prefix+m.nextDigits(now)+m.separator+"add_missing_index")
	known := slices.IndexFunc(knownSections, func(s sections) bool { return s.markedIn(content) })
	switch {
	case m.direction != "":
		return []github.File{newFile(stem+".up.sql", asLines(fix.Transactional)), newFile(stem+".down.sql", asLines(fix.Undo))}
	case known >= 0:
		return []github.File{newFile(stem+".sql", knownSections[known].write(fix))}
	case unknownMark.MatchString(content):
		return nil
	default:
		return []github.File{newFile(stem+".sql", asLines(fix.Transactional))}
	}
}
