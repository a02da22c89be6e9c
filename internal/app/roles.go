package app

import (
	"errors"
	"fmt"
	"strings"
)

// role is the part of the App that one process plays.
type role string

const (
	allRoles role = "all"
	// receiverRole holds the App's key, and runs no pull request's code.
	receiverRole role = "receiver"
	// workerRole runs pull requests' code, and holds no key.
	workerRole role = "worker"
)

const minTokenLength = 16

func (s *Settings) readRole() error {
	s.role = role(strings.ToLower(s.env.Role))
	switch s.role {
	case allRoles:
		return errors.Join(s.readApp(), s.readSecret(), s.checkWorkers(0), s.checkWorkerToken())
	case receiverRole:
		s.env.Workers = 0
		return errors.Join(s.readApp(), s.readSecret(), s.requireDatabase(), s.checkWorkerToken())
	case workerRole:
		return errors.Join(s.refuseKey(), s.checkWorkers(1), s.requireDatabase(), s.checkWorkerToken(), s.checkReceiverURL())
	default:
		return errors.New("LOADGATE_ROLE must be all, receiver or worker")
	}
}

func (s *Settings) checkWorkers(least int) error {
	if s.env.Workers < least || s.env.Workers > 1000 {
		return fmt.Errorf("LOADGATE_WORKERS must be a number from %d to 1000", least)
	}
	return nil
}

func (s *Settings) requireDatabase() error {
	if s.machine.DatabaseURL == "" {
		return fmt.Errorf("LOADGATE_DATABASE_URL is required of a %s, since receivers and workers share one database", s.role)
	}
	return nil
}

func (s *Settings) checkWorkerToken() error {
	if optional := s.role == allRoles && s.env.WorkerToken == ""; !optional && len(s.env.WorkerToken) < minTokenLength {
		return fmt.Errorf("LOADGATE_WORKER_TOKEN must have %d characters or more, the same on receivers and workers; `openssl rand -hex 32` makes one", minTokenLength)
	}
	return nil
}

func (s *Settings) checkReceiverURL() error {
	if s.env.ReceiverURL == "" || s.env.ReceiverURL.Parsed().User != nil {
		return errors.New("LOADGATE_RECEIVER_URL must be where this worker reaches the receiver, such as http://receiver:8080")
	}
	return nil
}

// Once makes the server a worker that takes one run and then exits.
func (s *Settings) Once() error {
	if s.role != workerRole {
		return errors.New("--once is for a worker: set LOADGATE_ROLE=worker, and keep a receiver running to take deliveries and publish results")
	}
	s.once, s.env.Workers = true, 1
	return nil
}

func (s *Settings) refuseKey() error {
	if s.env.PrivateKeyFile != "" {
		return errors.New("LOADGATE_GITHUB_PRIVATE_KEY_FILE is set, but a worker must not hold the App's key: unset it, and keep the file off this machine")
	}
	return nil
}
