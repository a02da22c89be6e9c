package web

import (
	"encoding/base64"
	"html"
	"regexp"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/loadgate/loadgate/internal/app/web/webtest"
)

func TestFlameGraphComparesCostsPerRequest(t *testing.T) {
	t.Parallel()
	page := pageOf(t, runSource{ChangeURL: "https://github.example/o/r/pull/7", records: walked(t, webtest.Profiled(t))})
	expectText(t, page, "23.0 ms on head and 7.4 ms on base", "price, shop/tax.py: 18.0 ms on head, 0.40 ms on base", webtest.HostileFunction)
	for _, box := range []string{
		`class="doubled" x="0.00%" y="22" width="78.26%" height="22"><title>price`,
		`class="level" x="78.26%" y="22" width="13.04%" height="22"><title>dumps`,
		`class="cheaper" x="91.30%" y="22" width="8.70%" height="22"><title>load`,
		`<a href="https://github.example/o/r/blob/` + webtest.Report(t).BaseCommit + `/shop/tax.py#L28">deleted</a>`,
	} {
		if !strings.Contains(page, box) {
			t.Errorf("the page lacks %s", box)
		}
	}
	if strings.Contains(page, "<script") {
		t.Error("a function's name became markup")
	}
	samples := map[string]int{}
	for _, link := range regexp.MustCompile(`download="(\w+).pb.gz" href="data:application/gzip;base64,([^"]+)"`).FindAllStringSubmatch(page, -1) {
		parsed, err := pprof.Parse(base64.NewDecoder(base64.StdEncoding, strings.NewReader(html.UnescapeString(link[2]))))
		if err != nil {
			t.Fatal(err)
		}
		samples[link[1]] = len(parsed.Sample)
	}
	if samples["base"] != 3 || samples["head"] != 5 {
		t.Errorf("the downloads have these samples: %v", samples)
	}
}
