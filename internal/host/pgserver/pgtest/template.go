package pgtest

import (
	"context"
	"fmt"
	"sync"
	"testing"
)

// Template returns a function like URL whose databases are copies of one that prepare has filled,
// once. prepare must close its connections.
func Template(prepare func(ctx context.Context, url string) error) func(testing.TB) string {
	name := fmt.Sprintf("template_%d", databases.Add(1))
	prepared := sync.OnceValue(func() error {
		url, err := running.Load().CreateDatabase(context.Background(), name)
		if err != nil {
			return err
		}
		return prepare(context.Background(), url)
	})
	return func(t testing.TB) string {
		t.Helper()
		own := fmt.Sprintf("test_%d", databases.Add(1))
		server, err := start()
		if err == nil {
			err = prepared()
		}
		if err == nil {
			err = server.Exec(t.Context(), "CREATE DATABASE "+own+" TEMPLATE "+name)
		}
		if err != nil {
			t.Fatal(err)
		}
		// Dropping it would cost a checkpoint, and Main deletes it with the server.
		return server.URL(own)
	}
}
