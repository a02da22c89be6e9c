package service

import (
	"context"
	"crypto/rand"

	"github.com/loadgate/loadgate/internal/load/account"
)

// throwaways are values for a config that must give its service a password or a signing key. They are
// the same on both sides, so that both do the same work, and no later process knows them.
var throwaways = map[string]string{
	// It has each kind of character that a rule for passwords may ask for.
	"THROWAWAY_PASSWORD": "Lg7!" + rand.Text()[:12],
	"THROWAWAY_SECRET":   (rand.Text() + rand.Text())[:32],
}

// signUp makes the config's user on fresh data. A restart keeps that user, unless the service has no
// database to keep it in.
func (s *Side) signUp(ctx context.Context, running *instance) error {
	if s.spec.SignUp == nil || s.signedUp && s.stores.census(ctx).databases > 0 {
		return nil
	}
	service := account.Service{URL: "http://" + running.port.On(running.host), Host: HostIn(s.spec.Headers, s.env.lookup), Lookup: s.env.lookup}
	// After a restart the user may well have been kept in a file, and be refused as known.
	if err := service.SignUp(ctx, *s.spec.SignUp); err != nil && !s.signedUp {
		return s.spec.fail(StageSignUp, err, s.log)
	}
	s.signedUp = true
	return nil
}
