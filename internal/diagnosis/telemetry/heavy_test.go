//go:build heavy

package telemetry

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source"
	"github.com/loadgate/loadgate/internal/diagnosis/telemetry/source/sourcetest"
	"github.com/loadgate/loadgate/internal/host/port"
	"github.com/loadgate/loadgate/internal/host/proc"
	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

func reserve(t *testing.T) int {
	t.Helper()
	reserved, err := port.Reserve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reserved.Release)
	return reserved.Number
}

// launch starts a server, and returns a function that waits until a URL's reply holds the text.
func launch(t *testing.T, command proc.Command) func(url, text string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	server, err := proc.Start(command)
	if err != nil {
		t.Fatalf("%v; `make test-heavy` installs it", err)
	}
	t.Cleanup(server.Stop)
	return func(url, text string) {
		t.Helper()
		for deadline := time.Now().Add(6 * time.Minute); !server.Ended() && time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
			if strings.Contains(send(http.MethodGet, url, ""), text) {
				return
			}
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s never held %s:\n%s", url, text, output)
	}
}

func send(method, url, body string) string {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return string(reply)
}

// exposition is the histogram as it stood at a moment, which it states, so that no test waits for the clock.
func exposition(format string, requests []sourcetest.Request, moment time.Time) string {
	counters := map[string]int{}
	for _, r := range slices.DeleteFunc(slices.Clone(requests), func(r sourcetest.Request) bool { return r.Time.After(moment) }) {
		series := func(suffix, more string) string {
			return fmt.Sprintf(format, suffix, r.Service, r.Side, r.Method, r.Route, r.Status, more)
		}
		counters[series("count", "")]++
		counters[series("bucket", `,le="+Inf"`)]++
		for _, bound := range []float64{0.009, 0.011, 0.075, 0.085} {
			counters[series("bucket", fmt.Sprintf(`,le="%g"`, bound))] += map[bool]int{true: 1}[r.MS/1000 <= bound]
		}
	}
	var text bytes.Buffer
	for _, series := range slices.Sorted(maps.Keys(counters)) {
		fmt.Fprintln(&text, series, counters[series], moment.UnixMilli())
	}
	return text.String() + fmt.Sprintf("scraped_to %d\n", moment.Unix())
}

// startPrometheus returns a function that waits until it has scraped the whole test, and gives its URL.
func startPrometheus(t *testing.T, format string, start time.Time) func() string {
	t.Helper()
	var scrapes atomic.Int64
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprint(w, exposition(format, sourcetest.Requests(start), start.Add(time.Duration(min(scrapes.Add(1)-4, 10))*time.Second)))
	}))
	t.Cleanup(target.Close)
	dir, address := t.TempDir(), fmt.Sprintf("127.0.0.1:%d", reserve(t))
	settings := write(t, fmt.Sprintf("scrape_configs: [{job_name: apps, scrape_interval: 500ms, static_configs: [{targets: [%q]}]}]", target.Listener.Addr()))
	await := launch(t, proc.Command{Path: "prometheus", Args: []string{"--config.file", settings, "--storage.tsdb.path", dir, "--web.listen-address", address}})
	return func() string {
		await(fmt.Sprintf("http://%s/api/v1/query?query=scraped_to", address), fmt.Sprintf(`"%d"]`, start.Unix()+10))
		return "http://" + address
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openSearchHome lays out a home of its own, since the server writes there, with the one module that
// it needs, since each slows its start. It returns the installed options that it cannot start without.
func openSearchHome(t *testing.T, dir string) (options string) {
	t.Helper()
	program, err := exec.LookPath("opensearch")
	if err != nil {
		t.Fatalf("%v; `make test-heavy` installs it", err)
	}
	program, err = filepath.EvalSymlinks(program)
	must(t, err)
	installed := filepath.Join(program, "../..")
	for _, copied := range []string{"bin", "modules/transport-netty4"} {
		must(t, os.CopyFS(filepath.Join(dir, copied), os.DirFS(filepath.Join(installed, copied))))
	}
	for _, linked := range []string{"lib", "agent", "jdk"} {
		must(t, os.Symlink(filepath.Join(installed, linked), filepath.Join(dir, linked)))
	}
	all, err := os.ReadFile(filepath.Join(installed, "config/jvm.options"))
	must(t, err)
	return strings.Join(slices.DeleteFunc(strings.Split(string(all), "\n"), func(line string) bool {
		return !strings.Contains(line, "-javaagent") && !strings.Contains(line, "--add-")
	}), "\n")
}

// startOpenSearch runs a single small node, as nobody if need be, since it refuses to run as root.
func startOpenSearch(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "opensearch")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	number := reserve(t)
	for name, text := range map[string]string{
		"jvm.options":       "-Xms256m\n-Xmx256m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n-Djava.io.tmpdir=" + dir + "\n" + openSearchHome(t, dir),
		"log4j2.properties": "appender.console.type=Console\nappender.console.name=console\nrootLogger.level=warn\nrootLogger.appenderRef.console.ref=console\n",
		"opensearch.yml": fmt.Sprintf("{discovery.type: single-node, network.host: 127.0.0.1, http.port: %d, transport.port: %d, "+
			"cluster.routing.allocation.disk.threshold_enabled: false, indices.breaker.total.use_real_memory: false}", number, reserve(t)),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	command := proc.Command{
		Path: filepath.Join(dir, "bin/opensearch"), Dir: dir, Env: append(os.Environ(), "OPENSEARCH_PATH_CONF="+dir, "OPENSEARCH_TMPDIR="+dir, "HOME="+dir),
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		command.User = &proc.User{UID: nobody, GID: nobody, ReadsAnywhere: true}
		must(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error { return os.Lchown(name, nobody, nobody) }))
	}
	url := fmt.Sprintf("http://127.0.0.1:%d", number)
	launch(t, command)(url+"/_cluster/health", `"status":"green"`)
	return url
}

func index(t *testing.T, url string, start time.Time, document func(sourcetest.Request) string) {
	t.Helper()
	var bulk strings.Builder
	for _, r := range sourcetest.Requests(start) {
		bulk.WriteString("{\"index\":{}}\n" + document(r) + "\n")
	}
	if reply := send(http.MethodPost, url+"/_bulk?refresh=true", bulk.String()); !strings.Contains(reply, `"errors":false`) {
		t.Fatal(reply)
	}
}

func TestHeavyPrometheusAndOpenSearch(t *testing.T) {
	start := time.Now().Add(-10 * time.Minute).Truncate(time.Second)
	otel := startPrometheus(t, `http_server_request_duration_seconds_%s{service_name=%q,loadgate_side=%q,http_request_method=%q,http_route=%q,http_response_status_code="%d"%s}`, start)
	own := startPrometheus(t, `shop_latency_%s{component=%q,track=%q,method=%q,handler=%q,code="%d"%s}`, start)
	search := startOpenSearch(t)
	q := sourcetest.NewQuery(start)
	index(t, search+"/logs-ecs", start, func(r sourcetest.Request) string {
		commit := map[string]string{source.Base: q.Base.Commit[:8], source.Head: q.Head.Commit, "production": "1.4.0"}[r.Side]
		return fmt.Sprintf(`{"@timestamp":%q,"service":{"name":%q,"version":%q},"http.request.method":%q,"url.path":%q,"http.response.status_code":%d,"event.duration":%d,"error":{"message":%q}}`,
			r.Time.Format(time.RFC3339Nano), r.Service, commit, r.Method, r.Path, r.Status, int(r.MS*1e6), r.Error)
	})
	index(t, search+"/access", start, func(r sourcetest.Request) string {
		host := map[string]string{source.Base: q.Base.Host, source.Head: q.Head.Host, "production": "example.com"}[r.Side]
		return fmt.Sprintf(`{"ts":%q,"app":%q,"vhost":%q,"method":%q,"path":%q,"status":"%d","took":%g,"message":%q}`,
			r.Time.Format(time.RFC3339Nano), r.Service, host, strings.ToLower(r.Method), r.Path+"?page=2", r.Status, r.MS/1000, r.Error)
	})
	sources := load(t, fmt.Sprintf(`sources:
  metrics-eu: {kind: prometheus, url: %q, timeout: 2m}
  metrics-us: {kind: prometheus, url: %q, timeout: 2m, fields: {latency: shop_latency, service: component, side: track}}
  logs: {kind: opensearch, url: %q, timeout: 2m, indexes: logs-*}
  access: {kind: elasticsearch, url: %[3]q, timeout: 2m, indexes: access, fields: {time: ts, side: vhost, latency: took, latency_unit: s}}
  empty: {kind: opensearch, url: %[3]q, timeout: 2m, wait: 0, indexes: nothing}
`, otel(), own(), search))
	test := newTest(start)

	for _, cfg := range sources.list[:4] {
		t.Run(cfg.Name, func(t *testing.T) {
			server := open(cfg, test.Redactor)
			defer server.Close()
			q, _ := test.query(cfg)
			sourcetest.Run(t, sourcetest.Case{Source: server, Query: q, HoldsRequests: true})

			q.Identity, _ = server.Preflight(t.Context(), q)
			q.Identity.Service = `orders-svc"} or {job=~".*\`
			q.Endpoints = []endpoint.Endpoint{{Method: "GET", Path: `/a"(b)[c]<1-2>@#&~*\/{id}`}}
			if reading, err := server.Read(t.Context(), q); err != nil || reading.Traffic.Total().Requests > 0 {
				t.Errorf("an odd name and path give %+v, %v", reading.Traffic, err)
			}
		})
	}

	found := sources.Correlate(t.Context(), test, sources.Preflight(t.Context(), test))
	expectProblems(t, found.Statuses, "", "", "", "", "the index `nothing` does not exist")
	expectFindings(t, found.Findings, "Prometheus `", "OpenSearch `", "20 of 20 server errors of head read `database is locked for [redacted]`, against 0 on base")
	if disagreements := CrossCheck(test.Query, found.Counts); len(found.Counts) != 4 || len(disagreements) > 0 {
		t.Errorf("%d sources disagree: %+v", len(found.Counts), disagreements)
	}
}
