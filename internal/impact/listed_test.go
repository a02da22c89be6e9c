package impact_test

import (
	"testing"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

func TestAServiceWithNoTracerAndNoSpecHasItsRoutesListed(t *testing.T) {
	t.Parallel()
	source := gittest.New(t)
	const books = "get '/books' do\nend\n"
	base := source.Commit(files{"web/app.rb": books, "other/app.rb": "get '/other' do\nend\n"})
	head := source.Commit(files{"web/app.rb": books + "post '/books' do\nend\n"})
	repo, err := git.Open(t.Context(), source.Dir)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse(config.FileName, []byte("service: {dir: web, start: ruby app.rb}"))
	if err != nil {
		t.Fatal(err)
	}
	changes, err := repo.Changes(t.Context(), base, head)
	if err != nil {
		t.Fatal(err)
	}
	got := impact.Select(t.Context(), impact.Query{Diff: git.Diff{Repo: repo, Base: base, Head: head, Changes: changes}, Settings: policy.Alone(cfg)})[0]
	if len(got.Picks) != 2 || got.NothingToPick || len(got.Routes) != 1 {
		t.Fatalf("got %+v", got.Result)
	}
	for _, pick := range got.Picks {
		if pick.New != (pick.Method == "POST") {
			t.Errorf("%s: New is %v", pick.Endpoint, pick.New)
		}
	}
}
