package run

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
	"github.com/loadgate/loadgate/internal/text/format"
	"github.com/loadgate/loadgate/report"
)

// reachTarget waits until both deployed sides answer.
func (st *stage) reachTarget(ctx context.Context) error {
	r, target := st.run, st.settings.Target
	baseURL, err := r.targetURL("target.base", target.Base, r.facts.Base)
	if err != nil {
		return err
	}
	r.progress("waiting for head's deployment")
	waiting, cancel := context.WithTimeout(ctx, target.Wait)
	defer cancel()
	headURL, err := r.awaitHead(waiting, target)
	if err != nil {
		return err
	}
	st.Base, st.Head = routesUnder(baseURL, st.Base), routesUnder(headURL, st.Head)
	if err := service.AwaitReady(waiting, headURL, st.Head.Ready); err != nil {
		return stopWith(report.Error, "head's deployment is not ready: %v", err)
	}
	// Base has been deployed for a while, so it gets no long wait.
	brief, cancelBrief := context.WithTimeout(ctx, min(target.Wait, 6*st.settings.Load.Timeout))
	defer cancelBrief()
	if err := service.AwaitReady(brief, baseURL, st.Base.Ready); err != nil {
		return stopWith(report.Inconclusive, "base's deployment is not ready: %v", err)
	}

	st.baseURL, st.headURL = baseURL, headURL
	r.facts.note("The two sides are deployed elsewhere and may be on unlike hardware, which would show as a change in latency. Their memory and logs were not seen.")
	return nil
}

// awaitHead returns head's URL once its deployment, where there is one, is up.
func (r *runner) awaitHead(ctx context.Context, target *config.Target) (string, error) {
	fromDeployment := target.Head == config.DeploymentURL
	address, err := r.targetURL("target.head", target.Head, r.facts.Head)
	if err != nil && !fromDeployment {
		return "", err
	}
	deployed, _ := r.secret("DEPLOYMENT_URL")
	if r.AwaitDeployment != nil {
		if deployed, err = r.AwaitDeployment(ctx, target.Environment); err != nil {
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
	if err := r.checkHost(deployed); err != nil {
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

func (r *runner) targetURL(key, template, commit string) (string, error) {
	if r.PullRequest != nil {
		template = strings.ReplaceAll(template, "{number}", strconv.Itoa(r.PullRequest.Number))
	} else if number, ok := r.secret("PR_NUMBER"); ok {
		template = strings.ReplaceAll(template, "{number}", number)
	} else if strings.Contains(template, "{number}") {
		return "", fmt.Errorf("`%s` holds {number}, and a terminal has no pull request: set the variable PR_NUMBER", key)
	}
	address, err := config.Expand(strings.ReplaceAll(template, "{sha}", commit), r.hiddenSecret)
	if err != nil {
		return "", fmt.Errorf("`%s`: %w", key, err)
	}
	if err := r.checkHost(address); err != nil {
		return "", fmt.Errorf("`%s`: %w", key, err)
	}
	return strings.TrimRight(address, "/"), nil
}

// checkHost lets requests go only where the operator allows.
func (r *runner) checkHost(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("it must be a whole URL that starts with http:// or https://")
	}
	if r.AllowTarget != nil && !r.AllowTarget(parsed.Host) {
		return fmt.Errorf("this server may not send requests to %s: ask its operator to allow that host for this repository", format.Quote(parsed.Host))
	}
	r.confined.allow(address)
	return nil
}
