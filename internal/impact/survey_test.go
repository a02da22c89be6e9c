package impact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/impact"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/git/gittest"
)

type files = map[string]string

const document = "openapi: 3.0.3\npaths: {/a: {get: {}}}\n"

func diff(t *testing.T, base, head files) impact.Request {
	t.Helper()
	fixture := gittest.New(t)
	request := impact.Request{Base: fixture.Commit(base), Head: fixture.Commit(head)}
	var err error
	if request.Repo, err = git.Open(t.Context(), fixture.Dir); err != nil {
		t.Fatal(err)
	}
	return request
}

func run(t *testing.T, request impact.Request, service config.Service) impact.Survey {
	t.Helper()
	request.BaseService, request.HeadService = service, service
	result, err := impact.SurveyDiff(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAnotherServicesFolder(t *testing.T) {
	request := diff(t, files{"mail/openapi.yaml": document, "mail/app.rb": "a"}, files{"mail/app.rb": "b"})
	request.OtherDirs = []string{"", "mail"}
	root, mail := run(t, request, config.Service{}), run(t, request, config.Service{Dir: "mail"})
	equal(t, len(root.Impact.Broad), 0)
	equal(t, root.Head == nil, true)
	equal(t, len(mail.Impact.Broad), 1)
	equal(t, mail.Head.Source, "mail/openapi.yaml")
}

func TestEveryPartOfTheDocumentCounts(t *testing.T) {
	request := diff(t, files{"app/x.yaml": "openapi: 3.0.3\npaths: {$ref: ../shared/paths.inc}", "shared/paths.inc": "/a: {get: {}}"}, files{"shared/paths.inc": "/a: {put: {}}"})
	service := config.Service{Dir: "app", OpenAPI: "x.yaml"}
	result := run(t, request, service)
	equal(t, result.Impact.Documents, []string{"shared/paths.inc"})
	equal(t, len(result.Impact.Broad), 0)
	equal(t, result.Base.Operations[0].Method+result.Head.Operations[0].Method, "GETPUT")

	request.Skip.Paths = []string{"shared/**"}
	equal(t, len(run(t, request, service).Impact.Documents), 0)
}

func TestDocumentsThatCannotBeUsed(t *testing.T) {
	request := diff(t, files{"openapi.yaml": document, "api/v2.yaml": document + "\t["}, files{"openapi.yaml": document + "\t[", "api/v2.yaml": document})
	has := func(got any, want string) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%q is not in: %v", want, got)
		}
	}
	has(run(t, request, config.Service{}).SpecErr, "openapi.yaml:3: not valid YAML")
	has(run(t, request, config.Service{OpenAPI: "gone.yaml"}).SpecErr, "gone.yaml: the OpenAPI file does not exist")

	mended := run(t, request, config.Service{OpenAPI: "api/v2.yaml"})
	equal(t, mended.SpecErr == nil && mended.Head != nil && mended.Base == nil, true)
	has(mended.Warnings, "base's OpenAPI document is not used: api/v2.yaml:3")

	request.HeadService.OpenAPI, request.BaseService.OpenAPI = "/openapi.json", "/openapi.json"
	served, err := impact.SurveySpecs(t.Context(), request)
	equal(t, err == nil && served.SpecErr == nil && served.Head == nil && served.Base == nil, true)
}
