package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/text/format"
)

// UnequalData says that head could not be given as much data as base.
type UnequalData struct {
	// Difference is a clause such as "head has 5 rows in `books`, and base 500".
	Difference string
	// Obstacle says what came of running base's seed on head. It is empty when that was not tried.
	Obstacle string
}

func (e *UnequalData) Error() string {
	if e.Obstacle == "" {
		return e.Difference
	}
	return e.Difference + "; base's seed, run on head, " + e.Obstacle
}

// EqualiseData gives two started sides the same amount of data, or returns an *UnequalData. Head keeps
// its own seed when that gives as much as base's, as after an honest change for a new schema. Otherwise,
// or when the amount cannot be seen, it is started again with base's, and borrowed is true.
func EqualiseData(ctx context.Context, base, head *Side) (borrowed bool, err error) {
	want, found := base.amount(), gapBetween(ctx, base, head)
	if found.text == "" && want.shown {
		return false, ctx.Err()
	}
	loan, seedText, err := lendSeed(base, head)
	if err != nil {
		return false, err
	}
	unequal := &UnequalData{Difference: found.text}
	// A file that goes into a database is counted there.
	if !want.shown && total(want.rows)+total(head.amount().rows) == 0 {
		if difference := shrunkDataFile(base, head); difference != "" {
			return false, &UnequalData{Difference: difference}
		}
	}
	if !want.shown && want.databases == 0 {
		if difference := otherData(base, head, seedText); difference != "" {
			return false, &UnequalData{Difference: difference}
		}
	}
	if loan != nil {
		if unequal.Obstacle = tryLoan(ctx, base, head, *loan); unequal.Obstacle == "" {
			return true, ctx.Err()
		}
		unequal.Difference = cmp.Or(found.text, "head changes how the service is seeded, and the amount that it seeds cannot be seen")
	}
	switch {
	case ctx.Err() != nil || unequal.Difference == "":
		return false, ctx.Err()
	case !found.slight:
		return false, unequal
	case loan != nil:
		return false, head.reseed(ctx, ownSeed(head.spec.Service))
	}
	return false, nil
}

// tryLoan starts head with base's seed, and says what is wrong with the outcome, if anything.
func tryLoan(ctx context.Context, base, head *Side, loan seedRecipe) (obstacle string) {
	want, own := base.amount(), head.amount()
	if err := head.reseed(ctx, loan); err != nil {
		message, _, _ := strings.Cut(err.Error(), "\n")
		return "fails: " + message
	}
	got := head.amount()
	if found := gapBetween(ctx, base, head); found.text != "" && !found.slight {
		return "does not mend that"
	}
	// A seed may also migrate. Base's would then hide what head does to the schema, such as dropping an index.
	if own.hasTables() && !reflect.DeepEqual(got.schema(), own.schema()) {
		return "does not give head's tables"
	}
	if !want.shown && got.overHTTP.records < want.overHTTP.records {
		return "is refused by its API"
	}
	return ""
}

var (
	dataVariable = regexp.MustCompile(`(?i)(^|_)(ROWS|RECORDS|ITEMS|SEEDS?|FIXTURES?|DATASET|DATA|SAMPLES?)(_|$)`)
	// tuningVariable names a setting of how the service works, whose change is what a run is there to measure.
	tuningVariable = regexp.MustCompile(`(?i)MAX|MIN|LIMIT|PAGE|BATCH|CHUNK|BUFFER|QUEUE|WORKER|THREAD|PROC|CONCURREN|POOL|CONN|RETR|CACHE|TTL|TIME|DELAY|SLEEP|WAIT|` +
		`INTERVAL|LATENCY|LEVEL|ROUNDS|COST|RATE|PORT|VERSION|MEMORY|GOGC|(^|_)(MS|SECONDS|SECS?)$`)
)

// otherData finds the changes to the config by which a service that loads its own data, with no database
// to count it in, would load less. A variable that the text of base's seed names is the seed's affair.
func otherData(base, head *Side, seedText string) string {
	theirs, ours := base.spec.Service, head.spec.Service
	// A service that has only moved leaves no folder behind.
	if theirs.Dir != ours.Dir && theirs.Dir != "" && theirs.Seed == "" && exists(filepath.Join(head.files.dir(), theirs.Dir)) {
		return fmt.Sprintf("head runs the service in %s, though it still has base's folder %s, and the data that each holds cannot be counted",
			format.Quote(cmp.Or(ours.Dir, ".")), format.Quote(theirs.Dir))
	}
	if name := cutSetting(theirs.Env, ours.Env, seedText); name != "" {
		return fmt.Sprintf("head changes %s, which may set how much data the service holds, and that data cannot be counted", format.Quote("env."+name))
	}
	if name := cutSetting(settingsIn(theirs.Build+" "+theirs.Start), settingsIn(ours.Build+" "+ours.Start), ""); name != "" {
		return fmt.Sprintf("head changes %s in its commands, which may set how much data the service holds, and that data cannot be counted", format.Quote(name))
	}
	return ""
}

var numericSetting = regexp.MustCompile(`(?:--([\w-]+)[= ]+|\b([A-Z_]+)=)(\d+)\b`)

// settingsIn finds the flags and variables to which a command gives a number.
func settingsIn(command string) map[string]string {
	settings := map[string]string{}
	for _, match := range numericSetting.FindAllStringSubmatch(command, -1) {
		settings[strings.ReplaceAll(match[1], "-", "_")+match[2]] = match[3]
	}
	return settings
}

// cutSetting names a changed setting that may give head less data, unless seedText names it.
func cutSetting(theirs, ours map[string]string, seedText string) string {
	all := maps.Collect(maps.All(theirs))
	maps.Copy(all, ours)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		before, beforeErr := strconv.Atoi(theirs[name])
		after, afterErr := strconv.Atoi(ours[name])
		cut := beforeErr == nil && afterErr == nil && before >= 10 && after <= before/2
		if theirs[name] != ours[name] && !tuningVariable.MatchString(name) && (cut || dataVariable.MatchString(name)) &&
			!regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b`).MatchString(seedText) {
			return name
		}
	}
	return ""
}
