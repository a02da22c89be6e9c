package app

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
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

func (s *Settings) readRole(v variables) error {
	s.role = role(strings.ToLower(cmp.Or(v.get("LOADGATE_ROLE"), string(allRoles))))
	switch s.role {
	case allRoles:
		return errors.Join(s.readApp(v), s.readSecret(v), s.readWorkers(v, 0), s.readWorkerToken(v))
	case receiverRole:
		return errors.Join(s.readApp(v), s.readSecret(v), s.requireDatabase(), s.readWorkerToken(v))
	case workerRole:
		return errors.Join(refuseKey(v), s.readWorkers(v, 1), s.requireDatabase(), s.readWorkerToken(v), s.readReceiverURL(v))
	default:
		return errors.New("LOADGATE_ROLE must be all, receiver or worker")
	}
}

func (s *Settings) readWorkers(v variables, least int) (err error) {
	s.workers, err = strconv.Atoi(cmp.Or(v.get("LOADGATE_WORKERS"), "2"))
	if err != nil || s.workers < least || s.workers > 1000 {
		return fmt.Errorf("LOADGATE_WORKERS must be a number from %d to 1000", least)
	}
	return nil
}

func (s *Settings) requireDatabase() error {
	if s.databaseURL == "" {
		return fmt.Errorf("LOADGATE_DATABASE_URL is required of a %s, since receivers and workers share one database", s.role)
	}
	return nil
}

func (s *Settings) readWorkerToken(v variables) error {
	s.workerToken = v.get("LOADGATE_WORKER_TOKEN")
	if optional := s.role == allRoles && s.workerToken == ""; !optional && len(s.workerToken) < minTokenLength {
		return fmt.Errorf("LOADGATE_WORKER_TOKEN must have %d characters or more, the same on receivers and workers; `openssl rand -hex 32` makes one", minTokenLength)
	}
	return nil
}

func (s *Settings) readReceiverURL(v variables) error {
	if s.receiverURL = strings.TrimRight(v.get("LOADGATE_RECEIVER_URL"), "/"); !isWebURL(s.receiverURL) {
		return errors.New("LOADGATE_RECEIVER_URL must be where this worker reaches the receiver, such as http://receiver:8080")
	}
	return nil
}

// Once makes the server a worker that takes one run and then exits.
func (s *Settings) Once() error {
	if s.role != workerRole {
		return errors.New("--once is for a worker: set LOADGATE_ROLE=worker, and keep a receiver running to take deliveries and publish results")
	}
	s.once, s.workers = true, 1
	return nil
}

func refuseKey(v variables) error {
	if v.get("LOADGATE_GITHUB_PRIVATE_KEY_FILE") != "" {
		return errors.New("LOADGATE_GITHUB_PRIVATE_KEY_FILE is set, but a worker must not hold the App's key: unset it, and keep the file off this machine")
	}
	return nil
}
