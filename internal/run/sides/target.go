package sides

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/run/state"
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// reachTarget waits until both deployed sides answer.
func (p *Pair) reachTarget(ctx context.Context) error {
	w, target := p.workspace, p.Change.Settings.Target
	baseURL, err := w.targetURL("target.base", target.Base, w.Change.Base)
	if err != nil {
		return err
	}
	w.Progress("waiting for head's deployment")
	waiting, cancel := context.WithTimeout(ctx, target.Wait)
	defer cancel()
	headURL, err := w.awaitHead(waiting, target)
	if err != nil {
		return err
	}
	p.Base, p.Head = routesUnder(baseURL, p.Base), routesUnder(headURL, p.Head)
	if err := service.AwaitReady(waiting, headURL, p.probe(p.Head, nil)); err != nil {
		return state.Stopf(report.Error, "head's deployment is not ready: %v", err)
	}
	// Base has been deployed for a while, so it gets no long wait.
	brief, cancelBrief := context.WithTimeout(ctx, min(target.Wait, 6*p.Change.Settings.Load.Timeout))
	defer cancelBrief()
	if err := service.AwaitReady(brief, baseURL, p.probe(p.Base, nil)); err != nil {
		return state.Stopf(report.Inconclusive, "base's deployment is not ready: %v", err)
	}

	w.Progress("both deployments answer")
	p.baseURL, p.headURL = baseURL, headURL
	w.note("The two sides are deployed elsewhere and may be on unlike hardware, which would show as a change in latency. Their memory and logs were not seen.")
	return nil
}

// awaitHead returns head's URL once its deployment, where there is one, is up.
func (w *Workspace) awaitHead(ctx context.Context, target *config.Target) (string, error) {
	fromDeployment := target.Head == config.DeploymentURL
	address, err := w.targetURL("target.head", target.Head, w.Change.Head)
	if err != nil && !fromDeployment {
		return "", err
	}
	deployed, _ := w.secret("DEPLOYMENT_URL")
	if w.AwaitDeployment != nil {
		environment, err := w.fillIn("target.environment", target.Environment, w.Change.Head)
		if err != nil {
			return "", err
		}
		if deployed, err = w.AwaitDeployment(ctx, environment); err != nil {
			return "", fmt.Errorf("waiting up to `target.wait` (%s) for head's deployment: %w", target.Wait, err)
		}
	}
	if !fromDeployment {
		return address, nil
	}
	if deployed == "" {
		return "", fmt.Errorf("`target.head` is %s, and no deployment of head gives a URL; in a terminal, set the variable DEPLOYMENT_URL", config.DeploymentURL)
	}
	// Whoever posts a deployment's status chooses its URL, so no secret is filled into it.
	if err := w.checkHost(deployed); err != nil {
		return "", fmt.Errorf("the URL of head's deployment: %w", err)
	}
	return strings.TrimRight(deployed, "/"), nil
}

// routesUnder makes the ready and spec routes relative to the URL, when they repeat its own path.
func routesUnder(address string, side config.Service) config.Service {
	parsed, err := url.Parse(address)
	for _, route := range []*string{&side.Ready, &side.OpenAPI} {
		if err == nil && strings.HasPrefix(*route, parsed.Path+"/") {
			*route = strings.TrimPrefix(*route, parsed.Path)
		}
	}
	return side
}

// withoutBasePath drops the URL's own path when the endpoints' paths, which are whole, repeat it.
func withoutBasePath(address string, operations []traffic.Operation) string {
	parsed, err := url.Parse(address)
	if err != nil || slices.ContainsFunc(operations, func(op traffic.Operation) bool { return !strings.HasPrefix(op.Path+"/", parsed.Path+"/") }) {
		return address
	}
	return strings.TrimSuffix(address, parsed.EscapedPath())
}

// fillIn replaces {number}, {sha} and ${NAME} in the value of a key.
func (w *Workspace) fillIn(key, template, commit string) (string, error) {
	if w.PullRequest != 0 {
		template = strings.ReplaceAll(template, "{number}", strconv.Itoa(w.PullRequest))
	} else if number, ok := w.secret("PR_NUMBER"); ok {
		template = strings.ReplaceAll(template, "{number}", number)
	} else if strings.Contains(template, "{number}") {
		return "", fmt.Errorf("`%s` holds {number}, and a terminal has no pull request: set the variable PR_NUMBER", key)
	}
	value, err := config.Expand(strings.ReplaceAll(template, "{sha}", commit), w.hiddenSecret)
	if err != nil {
		return "", fmt.Errorf("`%s`: %w", key, err)
	}
	return value, nil
}

func (w *Workspace) targetURL(key, template, commit string) (string, error) {
	address, err := w.fillIn(key, template, commit)
	if err != nil {
		return "", err
	}
	if err := w.checkHost(address); err != nil {
		return "", fmt.Errorf("`%s`: %w", key, err)
	}
	return strings.TrimRight(address, "/"), nil
}

// checkHost lets requests go only where the operator allows.
func (w *Workspace) checkHost(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("it must be a whole URL that starts with http:// or https://")
	}
	if w.AllowTarget != nil && !w.AllowTarget(parsed.Host) {
		return fmt.Errorf("this server may not send requests to %s: ask its operator to allow that host for this repository", format.Quote(parsed.Host))
	}
	w.allow(address)
	return nil
}
