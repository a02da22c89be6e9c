package settings

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"
)

// Lookup answers as os.LookupEnv does.
type Lookup = func(name string) (string, bool)

// Part is a field of Variables, or Job.
type Part interface {
	Machine | Server | Profiles | Sandbox | Memory | Models | Export | Job
}

// Read parses one part, and names every mistake in it at once. An empty variable counts as unset,
// and so does every variable when lookup is nil. No error quotes a value, which may be a secret.
func Read[P Part](lookup Lookup) (P, error) {
	fields := reflect.TypeFor[P]()
	values := map[string]string{}
	for field := range fields.Fields() {
		if lookup == nil {
			break
		}
		value, _ := lookup(field.Tag.Get("env"))
		if field.Tag.Get("spaces") != "kept" {
			value = strings.TrimSpace(value)
		}
		values[field.Tag.Get("env")] = value
	}
	var part P
	err := env.ParseWithOptions(&part, env.Options{Environment: values, FuncMap: map[reflect.Type]env.ParserFunc{reflect.TypeFor[time.Duration](): parseDuration}})
	all, failed := errors.AsType[env.AggregateError](err)
	if !failed {
		return part, err
	}
	for i, mistake := range all.Errors {
		if bad, ok := errors.AsType[env.ParseError](mistake); ok {
			field, _ := fields.FieldByName(bad.Name)
			all.Errors[i] = fmt.Errorf("%s must be %s", field.Tag.Get("env"), field.Tag.Get("want"))
		}
	}
	return part, errors.Join(all.Errors...)
}

// Here is the Machine of this process.
func Here() Machine {
	machine, _ := Read[Machine](os.LookupEnv) // Its fields are strings, which cannot be wrong.
	return machine
}

// ThisJob is the Job of this process, and is empty outside GitHub Actions.
func ThisJob() Job {
	job, _ := Read[Job](os.LookupEnv) // Its fields are strings, which cannot be wrong.
	return job
}
