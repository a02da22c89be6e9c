package impact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
	"github.com/loadgate/loadgate/internal/repo/policy"
)

type files = map[string]string

const document = "openapi: 3.0.3\npaths: {/a: {get: {}}}\n"

func diff(t *testing.T, base, head files) impact.Query {
	t.Helper()
	fixture := gittest.New(t)
	from, to := fixture.Commit(base), fixture.Commit(head)
	query := impact.Query{Settings: &policy.Settings{}}
	repo, err := git.Open(t.Context(), fixture.Dir)
	if err == nil {
		query.Diff, err = repo.Diff(t.Context(), from, to)
	}
	if err != nil {
		t.Fatal(err)
	}
	return query
}

func run(t *testing.T, query impact.Query, service config.Service) impact.Selection {
	t.Helper()
	result := impact.SelectFor(t.Context(), policy.Unit{Base: service, Head: service}, query)
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result
}

func TestAnotherServicesFolder(t *testing.T) {
	request := diff(t, files{"mail/openapi.yaml": document, "mail/app.rb": "a"}, files{"mail/app.rb": "b"})
	request.Settings.Units = []policy.Unit{{}, {Head: config.Service{Dir: "mail"}}}
	root, mail := run(t, request, config.Service{}), run(t, request, config.Service{Dir: "mail"})
	equal(t, len(root.Picks) == 0 && !root.NothingToPick, true)
	equal(t, root.InRepo.Head == nil, true)
	equal(t, names(mail.Picks), "GET /a")
	equal(t, mail.InRepo.Head.Source, "mail/openapi.yaml")

	needsMail := config.Service{Needs: []config.Need{{Name: "mail", Command: "ruby mail/app.rb"}}}
	noted(t, run(t, request, needsMail).Result, "mail/app.rb is used by one of the service's commands")
}

func TestFilesBehindEachKindOfCommand(t *testing.T) {
	query := diff(t, files{"openapi.yaml": document, "ops/go.sh": "a"}, files{"ops/go.sh": "b"})
	for _, service := range []config.Service{{Build: "ops/go.sh"}, {Start: "sh ./ops/go.sh"}, {Seed: "ops/go.sh"}, {Env: map[string]string{"BASH_ENV": "ops/go.sh"}}} {
		equal(t, names(run(t, query, service).Picks), "GET /a")
	}
	equal(t, names(run(t, query, config.Service{Start: "./app", Test: "ops/go.sh"}).Picks), "")
	query.Settings.Target = &config.Target{}
	equal(t, names(run(t, query, config.Service{}).Picks), "GET /a")
}

func TestEveryPartOfTheDocumentCounts(t *testing.T) {
	request := diff(t, files{"app/x.yaml": "openapi: 3.0.3\npaths: {$ref: ../shared/paths.inc}", "shared/paths.inc": "/a: {get: {}}"}, files{"shared/paths.inc": "/a: {put: {}}"})
	service := config.Service{Dir: "app", OpenAPI: "x.yaml"}
	result := run(t, request, service)
	equal(t, result.Picks[0].Reason, "app/x.yaml: operation added → PUT /a")
	equal(t, result.Notes, nil)
	equal(t, result.InRepo.Base.Operations[0].Method+result.InRepo.Head.Operations[0].Method, "GETPUT")

	request.Settings.Skip.Paths = []string{"shared/**"}
	equal(t, len(run(t, request, service).Picks), 0)
}

func TestDocumentsThatCannotBeUsed(t *testing.T) {
	request := diff(t, files{"openapi.yaml": document, "api/v2.yaml": document + "\t["}, files{"openapi.yaml": document + "\t[", "api/v2.yaml": document})
	has := func(got any, want string) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q is not in: %v", want, got)
		}
	}
	has(run(t, request, config.Service{}).InRepo.SpecErr, "openapi.yaml:3: not valid YAML")
	has(run(t, request, config.Service{OpenAPI: "gone.yaml"}).InRepo.SpecErr, "gone.yaml: the OpenAPI file does not exist")

	mended := run(t, request, config.Service{OpenAPI: "api/v2.yaml"}).InRepo
	equal(t, mended.SpecErr == nil && mended.Head != nil && mended.Base == nil, true)
	has(mended.Warnings, "base's OpenAPI document is not used: api/v2.yaml:3")

	route := config.Service{OpenAPI: "/openapi.json"}
	served, err := impact.LoadSpecs(t.Context(), request.Diff, request.Settings, policy.Unit{Base: route, Head: route})
	equal(t, err == nil && served.SpecErr == nil && served.Head == nil && served.Base == nil, true)
}
