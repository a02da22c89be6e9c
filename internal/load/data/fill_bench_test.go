package data_test

import (
	"database/sql"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/loadgate/loadgate/internal/load/data"
)

const benchTables = 20

// benchSchema is a tree of tables under a user, each with three indexes and a row to clone.
func benchSchema() string {
	schema := "CREATE TABLE users (id SERIAL_KEY);\nINSERT INTO users VALUES (1);\n"
	for i := 1; i < benchTables; i++ {
		schema += fmt.Sprintf(`CREATE TABLE %[1]s (id SERIAL_KEY, parent int NOT NULL, slug varchar(40) NOT NULL UNIQUE, body text,
				amount int NOT NULL, created_at timestamp NOT NULL, FOREIGN KEY (parent) REFERENCES %[2]s (id));
			CREATE INDEX %[1]s_parent ON %[1]s (parent);
			INSERT INTO %[1]s VALUES (1, 1, 'first', 'a few words about it', 5, '2026-03-01 12:00:00');
`, benchTable(i), benchTable(i/3))
	}
	return schema
}

func benchTable(i int) string {
	if i == 0 {
		return "users"
	}
	return fmt.Sprintf("things%d", i)
}

// plainInsert is the least that a database can do for as many rows: it checks no foreign key, and gathers
// no statistics.
func plainInsert(b testing.TB, kind data.Kind, rows int) time.Duration {
	db := open(b, kind, benchSchema())
	db.DB.SetMaxOpenConns(1)
	each := rows / (benchTables - 1)
	counter := fmt.Sprintf("(WITH RECURSIVE up (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM up WHERE n <= %d) SELECT n FROM up) counter", each)
	if kind == data.Postgres {
		counter = fmt.Sprintf("generate_series(2, %d) n", each+1)
	}
	db.run(map[data.Kind]string{
		data.Postgres: "SET session_replication_role = replica",
		data.MySQL:    "SET foreign_key_checks = 0, sql_mode = 'PIPES_AS_CONCAT' /*M! , max_recursive_iterations = 9999999 */ /*!80000 , cte_max_recursion_depth = 9999999 */",
		data.SQLite:   "PRAGMA synchronous = OFF",
	}[kind])
	began := time.Now()
	tx := must[*sql.Tx](b)(db.DB.Begin())
	for i := 1; i < benchTables; i++ {
		const values = "n, n, 'first' || (n + 10000000), 'a few words about it', 5, '2026-03-01 12:00:00'"
		must[sql.Result](b)(tx.Exec(fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s", benchTable(i), values, counter)))
	}
	if err := tx.Commit(); err != nil {
		b.Fatal(err)
	}
	return time.Since(began)
}

// watchMemory returns a function that says the most resident memory that this process has had since, in MB.
func watchMemory(b *testing.B) (peak func() float64) {
	self := must[*process.Process](b)(process.NewProcess(int32(os.Getpid())))
	var most uint64
	var watching sync.WaitGroup
	done := make(chan struct{})
	watching.Go(func() {
		for {
			if memory, err := self.MemoryInfo(); err == nil {
				most = max(most, memory.RSS)
			}
			select {
			case <-done:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	})
	return func() float64 {
		close(done)
		watching.Wait()
		return float64(most) / 1e6
	}
}

// BenchmarkFill times all of one side's fill: reading the schema, both steps, sequences and statistics.
func BenchmarkFill(b *testing.B) {
	for _, kind := range kinds {
		for _, rows := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", kind, rows), func(b *testing.B) {
				plain := plainInsert(b, kind, rows)
				peak := watchMemory(b)
				for b.Loop() {
					b.StopTimer()
					db := open(b, kind, benchSchema())
					b.StartTimer()
					filler := prepare(b, db)
					must[data.Result](b)(filler.Small(b.Context(), data.Restraints{}))
					added := 0
					for _, filled := range must[data.Result](b)(filler.Large(b.Context(), data.Size{Rows: rows})) {
						added += filled.Added
					}
					if added < rows {
						b.Fatalf("added %d rows", added)
					}
				}
				b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/plain.Seconds(), "x-plain-insert")
				b.ReportMetric(peak(), "peak-MB")
			})
		}
	}
}
