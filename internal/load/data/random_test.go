package data_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/load/data"
)

// randomTable is a table's name and the definitions of its key's columns, each "name type".
type randomTable struct {
	name string
	key  []string
}

// randomSchema makes tables with any mix of keys, references, checks and indexes. All can be filled.
func randomSchema(random *rand.Rand, kind data.Kind) (schema string) {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	names := func(columns []string) string {
		var bare []string
		for _, column := range columns {
			bare = append(bare, strings.Fields(column)[0])
		}
		return strings.Join(bare, ", ")
	}
	var tables []randomTable
	for _, i := range random.Perm(6) {
		table := randomTable{name: []string{"users", "orgs", "cats", "dogs", "hens", "owls"}[i]}
		var definitions, constraints, required []string
		var references [][]string
		for r := range min(random.IntN(4), 2*len(tables)) {
			parent, nullable := tables[random.IntN(len(tables))], pick(" NOT NULL", " NOT NULL", "")
			var columns []string
			for k, key := range parent.key {
				columns = append(columns, fmt.Sprintf("r%d_%d %s", r, k, strings.Fields(key)[1]))
				definitions = append(definitions, columns[k]+nullable)
			}
			constraints = append(constraints, fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)", names(columns), parent.name, names(parent.key)))
			if references = append(references, columns); nullable != "" && len(required)+len(columns) <= 4 {
				required = append(required, columns...)
			}
		}
		own := "id " + pick("int", "bigint", "varchar(12)", "char(36)")
		if table.key = [][]string{{own}, {own}, append(slices.Clone(required), own), required}[random.IntN(4)]; len(table.key) == 0 {
			table.key = []string{own}
		}
		definitions = append(definitions, own+" NOT NULL")
		for c := range random.IntN(4) {
			name := fmt.Sprintf("c%d", c)
			column := pick("int", "smallint", "decimal(9,2)", "varchar(5)", "varchar(40)", "date", "timestamp")
			definitions = append(definitions, name+" "+column+pick(" NOT NULL", " NULL"))
			switch random.IntN(4) {
			case 0:
				constraints = append(constraints, fmt.Sprintf("UNIQUE (%s)", names(append(slices.Concat(references[:min(1, len(references))]...), name))))
			case 1:
				if check := map[string]string{"int": "> 41", "decimal(9,2)": "BETWEEN 10 AND 20", "varchar(5)": "IN ('x', 'y')", "varchar(40)": "LIKE '%@%'"}[column]; check != "" {
					constraints = append(constraints, fmt.Sprintf("CHECK (%s %s)", name, check))
				}
			}
		}
		if len(references) > 0 && random.IntN(2) == 0 {
			constraints = append(constraints, fmt.Sprintf("UNIQUE (%s)", names(slices.Concat(references[random.IntN(len(references)):]...))))
		}
		if len(table.key) == 1 && random.IntN(3) == 0 {
			definitions = append(definitions, "up "+strings.Fields(table.key[0])[1])
			constraints = append(constraints, fmt.Sprintf("FOREIGN KEY (up) REFERENCES %s (%s)", table.name, names(table.key)))
		}
		definitions = append(definitions, "flag boolean", "password varchar(9)", "PRIMARY KEY ("+names(table.key)+")")
		schema += fmt.Sprintf("CREATE TABLE %s (%s);\n", table.name, strings.Join(append(definitions, constraints...), ", "))
		if kind != data.MySQL && len(references) > 0 && random.IntN(4) == 0 {
			schema += fmt.Sprintf("CREATE UNIQUE INDEX %[1]s_flagged ON %[1]s (%s) WHERE flag;\n", table.name, names(references[0]))
		}
		tables = append(tables, table)
	}
	if first, last := tables[0], tables[len(tables)-1]; len(last.key) == 1 { // often a cycle
		schema += fmt.Sprintf("ALTER TABLE %s ADD back %s REFERENCES %s (%s)", first.name, strings.Fields(last.key[0])[1], last.name, names(last.key))
	}
	return schema
}

// checkRandomSchema fills an empty schema, and then again with what it wrote as the service's own rows.
func checkRandomSchema(t *testing.T, kind data.Kind, seed uint64) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 0))
		schema := randomSchema(random, kind)
		db := open(t, kind, schema)
		if seed%2 == 0 {
			earlier := options
			earlier.Seed, earlier.Now = seed+100, options.Now.AddDate(0, 1, 0)
			filler := must[*data.Filler](t)(data.Prepare(t.Context(), oneEach(db), earlier))
			must[data.Result](t)(filler.Small(t.Context(), data.Restraints{}))
		}
		if fillAll(t, 1000+random.IntN(1000), db); t.Failed() {
			t.Log(schema)
		}
	})
}

func TestRandomSchemasAreFilled(t *testing.T) {
	onEachKind(t, func(t *testing.T, kind data.Kind) {
		for seed := range map[data.Kind]uint64{data.Postgres: 4, data.MySQL: 4, data.SQLite: 20}[kind] {
			checkRandomSchema(t, kind, seed)
		}
	})
}
