package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadgate/loadgate/internal/app/keyproxy"
	"github.com/loadgate/loadgate/webhook"
)

const (
	// deploymentGrace is how long after a run is asked for its commit may still get a first
	// deployment, when the config names no environment and so promises none.
	deploymentGrace = 10 * time.Second
	// deploymentPoll is how often the API is asked, in case an event is lost.
	deploymentPoll = 15 * time.Second
)

// deploymentWatch follows the deployments of a run's head.
type deploymentWatch struct {
	attempt
	repository webhook.Repository
}

func (w deploymentWatch) await(ctx context.Context, environment string) (string, error) {
	var polledAt time.Time
	for {
		if time.Since(polledAt) > deploymentPoll {
			polledAt = time.Now()
			// Any other failure is left to the next poll, or to an event.
			switch err := w.GitHub.NoteDeployments(ctx, w.lease.Run); {
			case errors.Is(err, keyproxy.ErrNoDeployments) && environment == "":
				return "", nil
			case errors.Is(err, keyproxy.ErrNoDeployments):
				return "", err
			case err != nil:
				w.Log.Warn("could not read the deployments", "error", err)
			}
		}
		deployments, err := w.Store.Deployments.Newest(ctx, w.repository.ID, w.lease.Run.Head, environment)
		if err == nil && len(deployments) == 0 && environment == "" && time.Since(w.lease.Run.CreatedAt) > deploymentGrace {
			return "", nil
		}
		if url, settled, err := outcome(deployments); settled {
			return url, err
		}
		if err := sleep(ctx, w.Beat); err != nil {
			if errors.Is(err, context.DeadlineExceeded) && allReplaced(deployments) {
				w.stop(obsoleteError("Head's deployment was replaced by another"))
			}
			return "", err
		}
	}
}

// replaced is the state of a deployment that a later one has taken over from. It did not fail, but its
// URL may now serve other code.
const replaced = "inactive"

func allReplaced(deployments []webhook.Deployment) bool {
	return len(deployments) > 0 && !slices.ContainsFunc(deployments, func(d webhook.Deployment) bool { return d.State != replaced })
}

// outcome is settled once one deployment is up at a URL, or all of them have ended. When all were
// replaced, it waits for the commit to be deployed again.
func outcome(deployments []webhook.Deployment) (url string, settled bool, _ error) {
	var failure error
	pending, succeeded := len(deployments) == 0 || allReplaced(deployments), false
	for _, d := range deployments {
		switch d.State {
		case "success":
			url, succeeded = cmp.Or(url, d.URL), true
		case replaced:
		case "failure", "error":
			failure = fmt.Errorf("head's deployment to %q has the state %s", d.Environment, d.State)
		default:
			pending = true
		}
	}
	switch {
	case url == "" && pending:
		return "", false, nil
	case succeeded:
		return url, true, nil
	default:
		return "", true, failure
	}
}
