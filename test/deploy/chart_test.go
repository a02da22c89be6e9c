//go:build heavy

package deploy

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/loadgate/loadgate/internal/repo/config"
)

const (
	chart      = "charts/loadgate"
	everything = "--values=test/deploy/testdata/everything.yaml"
)

type manifest struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name, Namespace string }
	text       string
}

// render returns the manifests by kind and role, such as "Deployment worker".
func render(t *testing.T, release, namespace string, args ...string) map[string]manifest {
	t.Helper()
	manifests := map[string]manifest{}
	text := output(t, command(t, "helm", append([]string{"template", release, chart, "--namespace", namespace}, args...)...))
	for document := range strings.SplitSeq(strings.TrimPrefix(text, "---\n"), "\n---\n") {
		m := manifest{text: document}
		check(t, yaml.Unmarshal([]byte(document), &m))
		manifests[m.Kind+" "+m.Metadata.Name[strings.LastIndex(m.Metadata.Name, "-")+1:]] = m
	}
	return manifests
}

func TestHeavyChartIsAcceptedByKubernetes(t *testing.T) {
	t.Parallel()
	output(t, command(t, "helm", "lint", "--strict", chart))
	output(t, command(t, "helm", "lint", "--strict", chart, everything))
	c := startCluster(t)
	c.addNamespace(t, "privileged")
	c.addNamespace(t, "restricted")

	for name, rendering := range map[string]struct {
		manifests map[string]manifest
		count     int
	}{
		"defaults":   {render(t, "loadgate", "privileged"), 8},
		"everything": {render(t, strings.Repeat("n", 53), "privileged", everything), 10},
		"no sandbox": {render(t, "ci", "restricted", "--set=worker.sandbox=false,networkPolicy.enabled=false,disruptionBudget.enabled=false"), 4},
	} {
		if len(rendering.manifests) != rendering.count {
			t.Errorf("%s: %d manifests, want %d", name, len(rendering.manifests), rendering.count)
		}
		for what, m := range rendering.manifests {
			if err := c.dryRun(m); err != nil {
				t.Errorf("%s: %s: %v", name, what, err)
			}
		}
	}

	// The cluster has no KEDA, so it is shown the Job that KEDA would make.
	jobs := render(t, "loadgate", "privileged", "--set=worker.jobs.enabled=true")
	var scaled struct {
		Spec struct {
			Job yaml.Node `yaml:"jobTargetRef"`
		}
	}
	check(t, yaml.Unmarshal([]byte(jobs["ScaledJob worker"].text), &scaled))
	job := jobs["ScaledJob worker"]
	job.APIVersion, job.Kind = "batch/v1", "Job"
	job.text = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: run}\n" + string(must(yaml.Marshal(map[string]*yaml.Node{"spec": &scaled.Spec.Job})))
	check(t, c.dryRun(job))
	expectParts(t, job.text, "--once")
	if _, both := jobs["Deployment worker"]; both || strings.Contains(jobs["Deployment receiver"].text, "--once") {
		t.Error("with jobs, there is a Deployment of workers, or a receiver that exits")
	}

	restricted := render(t, "loadgate", "restricted")
	check(t, c.dryRun(restricted["Deployment receiver"]))
	if err := c.dryRun(restricted["Deployment worker"]); err == nil || !strings.Contains(err.Error(), "PodSecurity") {
		t.Errorf("the manual says that a sandboxing worker is not restricted, but got %v", err)
	}

	for _, fault := range []struct{ old, broken, says string }{
		{"livenessProbe:", "livenesProbe:", "unknown field"},
		{"hostUsers: false", "hostUsers: true", "procMount"},
		{"{name: tmp, emptyDir", "{name: temp, emptyDir", "Not found"},
	} {
		m := render(t, "loadgate", "privileged")["Deployment worker"]
		m.text = strings.Replace(m.text, fault.old, fault.broken, 1)
		if err := c.dryRun(m); err == nil || !strings.Contains(err.Error(), fault.says) {
			t.Errorf("a worker with %q got %v", fault.broken, err)
		}
	}
}

func TestHeavyChartKeepsTheKeyFromWorkers(t *testing.T) {
	t.Parallel()
	manifests := render(t, "loadgate", "default", everything)
	ofTheApp := []string{"loadgate-app", "LOADGATE_GITHUB_PRIVATE_KEY_FILE", "LOADGATE_GITHUB_WEBHOOK_SECRET", "LOADGATE_GITHUB_APP_ID", "app-key"}
	expectParts(t, manifests["Deployment receiver"].text, ofTheApp...)
	worker := manifests["Deployment worker"].text
	expectParts(t, worker, "{name: LOADGATE_ROLE, value: worker}", "LOADGATE_WORKER_TOKEN", "automountServiceAccountToken: false",
		"http://"+manifests["Service receiver"].Metadata.Name+":8080")
	if slices.ContainsFunc(ofTheApp, func(part string) bool { return strings.Contains(worker, part) }) {
		t.Errorf("the worker gets something of the App's:\n%s", worker)
	}
	if ingress := manifests["Ingress receiver"].text; strings.Contains(ingress, `path: "/"`) || !strings.Contains(ingress, `path: "/webhook"`) {
		t.Errorf("the Ingress must expose the webhook, and not everything:\n%s", ingress)
	}
}

func TestHeavyChartLetsTheSandboxsLimitsBiteFirst(t *testing.T) {
	t.Parallel()
	for values, want := range map[string][4]string{
		"worker.runs=2": {"3276MB", "6400MB", "20480MB", "51200MB"},
		"worker.runs=1,worker.resources.limits.memory=2.5G,worker.dataSize=1000Mi": {"953MB", "250MB", "400MB", "1000MB"},
	} {
		expectParts(t, render(t, "loadgate", "default", "--set="+values)["Deployment worker"].text,
			"LOADGATE_SANDBOX_MEMORY, value: "+want[0], "LOADGATE_SANDBOX_DISK, value: "+want[1], "LOADGATE_CACHE_LIMIT, value: "+want[2],
			"LOADGATE_DATA_SIZE, value: "+want[3])
	}
}

func TestHeavyChartKeepsWorkersApartAndMetricsInside(t *testing.T) {
	t.Parallel()
	manifests := render(t, "loadgate", "default", everything)
	expectParts(t, manifests["Deployment worker"].text, "podAntiAffinity", "maxSurge: 0")
	for _, role := range []string{"receiver", "worker"} {
		expectParts(t, manifests["Deployment "+role].text, `prometheus.io/port: "9810"`, `LOADGATE_METRICS_LISTEN, value: ":9810"`)
		expectParts(t, manifests["NetworkPolicy "+role].text, "{port: 9810}")
	}
	if strings.Contains(manifests["Service receiver"].text, "9810") {
		t.Error("the Service exposes the metrics")
	}
}

func TestHeavyChartWritesAValidSourcesFile(t *testing.T) {
	t.Parallel()
	var files struct{ Data map[string]string }
	for _, m := range render(t, "loadgate", "default", everything) {
		if m.Kind == "ConfigMap" {
			check(t, yaml.Unmarshal([]byte(m.text), &files))
		}
	}
	sources, err := config.ParseSources("sources.yml", []byte(files.Data["sources.yml"]), nil, func(string) (string, bool) { return "a-token", true })
	if err != nil || len(sources) != 1 || sources[0].Name != "metrics" {
		t.Errorf("got %+v, %v", sources, err)
	}
}

func TestHeavyChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	for value, says := range map[string]string{
		"secrets.shared=loadgate-app":                              "must not get the App's key",
		"envFrom[0].secretRef.name=loadgate-app":                   "must not get the App's key",
		"worker.volumes[0].secret.secretName=loadgate-app":         "must not get the App's key",
		"worker.replcas=2":                                         "replcas",
		"worker.sandbox=off":                                       "sandbox",
		"worker.jobs.enabled=true,worker.autoscaling.enabled=true": "not both",
		"worker.jobs.enabled=true,secrets.shared=loadgate-app":     "must not get the App's key",
		"ingress.enabled=true":                                     "ingress.host",
	} {
		if out, err := command(t, "helm", "template", chart, "--set", value).CombinedOutput(); err == nil || !strings.Contains(string(out), says) {
			t.Errorf("%s: %v\n%.300s", value, err, out)
		}
	}
}
