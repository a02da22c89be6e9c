package doctor

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadgate/loadgate/internal/load/account"
	"github.com/loadgate/loadgate/internal/load/service"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/run"
)

// targetWait replaces target.wait: nobody is deploying anything while the user waits for an answer.
const targetWait = 20 * time.Second

// stageRemedies add the likeliest cause to a failure that only quotes an exit status.
var stageRemedies = map[string]string{
	service.StageBuild: "`build` runs in a fresh checkout of the commit, without your uncommitted or ignored files",
	service.StageStart: "an ignored .env file is not in the checkout: set what the service needs under `env`",
}

func (c *Checkup) try(ctx context.Context, cfg config.Config) {
	subject, up := "service", "builds, starts and is ready"
	if cfg.Target != nil {
		target := *cfg.Target
		target.Wait = min(target.Wait, targetWait)
		cfg.Target, subject, up = &target, "target", "both sides answer"
	}
	trial, err := run.Try(ctx, c.Options, cfg)
	failure, sideFailed := errors.AsType[*service.Failure](err)
	switch {
	case ctx.Err() != nil:
	case sideFailed:
		c.add(Finding{Failed, failure.Stage, strings.TrimSpace(failure.Message + "\n" + stageRemedies[failure.Stage]), failure.Log})
	case err != nil:
		c.report(Failed, "trial", "%v", err)
	default:
		c.report(OK, subject, "%s", up)
		c.judge(trial, cfg)
	}
}

func (c *Checkup) judge(trial run.Trial, cfg config.Config) {
	if trial.Spec == "" {
		c.report(Warning, "spec", "no OpenAPI document was found, so requests can only be guessed from the code; set `openapi` to its file or its route")
	} else if strings.HasPrefix(trial.Spec, "/") {
		c.report(OK, "spec", "served at %s", trial.Spec)
	}
	for _, server := range trial.Servers {
		c.judgeServer(server)
	}
	for _, note := range slices.Compact(trial.Notes) {
		c.report(Warning, "note", "%s", note)
	}
	failing := slices.DeleteFunc(slices.Clone(trial.Operations), func(op run.TrialOperation) bool { return op.Problem == "" })
	succeeded := len(trial.Operations) - len(failing)
	failing = c.judgeLogin(failing, succeeded, cfg)

	status := OK
	if succeeded < len(trial.Operations) {
		status = Warning
	}
	if succeeded == 0 {
		status = Failed
	}
	c.report(status, "requests", "%d of %s succeeded", succeeded, operations(len(trial.Operations)))
	c.listFailures(failing)
	if len(trial.LeftOut) > 0 {
		var lines []string
		for _, left := range trial.LeftOut {
			lines = append(lines, label(left.Service, left.Method+" "+left.Path)+": "+left.Reason)
		}
		c.add(Finding{OK, "left out", operations(len(lines)), strings.Join(lines, "\n")})
	}
}

func (c *Checkup) judgeServer(server run.TrialServer) {
	who := label("the service", server.Service)
	if server.Used {
		c.report(OK, server.Name, "%s uses the database that was made for it", who)
		return
	}
	instead := ""
	if len(server.SQLite) > 0 {
		instead = ", and uses the SQLite file " + strings.Join(server.SQLite, " and ")
	}
	c.add(Finding{
		Failed, server.Name, fmt.Sprintf("%s never connected to the database that was made for it%s", who, instead),
		fmt.Sprintf("Pass ${DATABASE_URL} on under `env`, by the name that the service reads, or remove `%s: true`.", server.Name),
	})
}

// listFailures gives each remedy once, since one set-up request can fail many operations.
func (c *Checkup) listFailures(failing []run.TrialOperation) {
	for len(failing) > 0 {
		first := failing[0]
		var alike []string
		failing = slices.DeleteFunc(failing[1:], func(op run.TrialOperation) bool {
			same := op.Remedy != "" && op.Remedy == first.Remedy && op.Service == first.Service
			if same {
				alike = append(alike, op.String())
			}
			return same
		})
		message := label(first.Service, first.String()) + ": " + first.Problem
		if len(alike) > 0 {
			message += "\nalso " + strings.Join(alike, ", ")
		}
		c.add(Finding{Warning, "requests", message, first.Remedy})
	}
}

var authRemedy = regexp.MustCompile(`(?m)^auth:`)

// judgeLogin reports once what every guarded operation would repeat, and returns the other failures.
func (c *Checkup) judgeLogin(failing []run.TrialOperation, succeeded int, cfg config.Config) []run.TrialOperation {
	var refused, others []run.TrialOperation
	for _, op := range failing {
		// With no credentials, a login is bound to fail, and says nothing of what the others need.
		isLogin := strings.Contains(op.Remedy, strconv.Quote(op.String()))
		if authRemedy.MatchString(op.Remedy) && (hasAuth(cfg) || !isLogin) {
			refused = append(refused, op)
		} else {
			others = append(others, op)
		}
	}
	if len(refused) == 0 {
		if succeeded > 0 && hasAuth(cfg) {
			c.report(OK, "login", "no operation was refused for its credentials")
		}
		return others
	}
	// A few operations may want a role that the test's user lacks, while the login itself works. So may a very few
	// of a service that is open to anyone.
	status, first := Failed, refused[0]
	few := hasAuth(cfg) && len(refused) < succeeded || account.MostlyOpen(succeeded, len(refused))
	if few && !loginFailed.MatchString(first.Problem) {
		status = Warning
	}
	message := fmt.Sprintf("%s refused, such as %s: %s", operations(len(refused)), label(first.Service, first.String()), first.Problem)
	c.add(Finding{status, "login", message, first.Remedy})
	if status == Failed {
		return nil // most would only be noise until the login works
	}
	return others
}

var loginFailed = regexp.MustCompile(`(?i)\blog(ging )?in\b`)

func hasAuth(cfg config.Config) bool {
	return len(config.Policy{Auth: cfg.Auth}.Differences(config.Policy{})) > 0 ||
		slices.ContainsFunc(cfg.Services, func(s config.Service) bool { return s.Auth != nil })
}

func label(service, endpoint string) string {
	return strings.TrimSpace(service + " " + endpoint)
}

func operations(n int) string {
	if n == 1 {
		return "1 operation"
	}
	return fmt.Sprintf("%d operations", n)
}
