package rounds

import "context"

// Supply lends one k6 to the phases of a run in turn, so that each does not start its own, log in
// and list ids again.
type Supply struct {
	// Options describes a k6 for the sides as they now are, with a seed that no earlier one had.
	Options func() (Options, error)
	player  *Player
}

// Player returns the k6 that is running, or starts one. The observers replace any earlier ones.
func (s *Supply) Player(ctx context.Context, observers ...Observer) (*Player, error) {
	if s.player == nil || s.player.conductor == nil {
		options, err := s.Options()
		if err != nil {
			return nil, err
		}
		if s.player, err = Start(ctx, options); err != nil {
			return nil, err
		}
	}
	s.player.options.Observers = observers
	return s.player, nil
}

// Close stops k6, as must be done when the sides are restarted. The next call of Player starts another.
func (s *Supply) Close() {
	if s.player != nil {
		s.player.Close()
	}
}
