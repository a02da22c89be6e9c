package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadgate/loadgate/internal/app/web/webtest"
	"github.com/loadgate/loadgate/report"
)

func TestMapOfAHundredEndpointsStartsWithTheRegression(t *testing.T) {
	t.Parallel()
	result := webtest.Report(t)
	webtest.MakeSweep(&result, 100)
	page := pageOf(t, runSource{result: &result, cloneURL: "https://github.test/acme/shop.git"})
	_, drawn, _ := strings.Cut(page, `<section id="usage">`)
	first, _, _ := strings.Cut(drawn, "</li>")
	expectText(t, first, "users", "101 endpoints", result.Endpoints[0].Path, "regressed")
	if strings.Contains(drawn, "did not fit") {
		t.Error("a hundred endpoints do not fit")
	}
	for i := range 100 {
		expectText(t, drawn, fmt.Sprintf("/things-%d/", i))
	}
	if !strings.Contains(page, `href="https://github.test/acme/shop/pull/41"`) || strings.Contains(page, "<blink>") {
		t.Error("the merged pull request has no link, or a name became markup")
	}

	result.Sweep = nil
	if public := pageOf(t, runSource{result: &result, Public: true}); strings.Contains(public, "mail.invalid") {
		t.Error("a public page shows what the comment does not")
	}
}

func TestHugeMapIsCutAndSaysSo(t *testing.T) {
	t.Parallel()
	var result report.Report
	result.Endpoints = []report.Endpoint{{Method: "GET", Path: "/"}}
	webtest.MakeSweep(&result, 2000)
	page := pageOf(t, runSource{result: &result})
	if expectText(t, page, "more uses did not fit"); len(page) > 400_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
}
