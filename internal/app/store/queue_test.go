package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/loadgate/loadgate/report"
)

// queue adds a run for a pull request of that repository.
func (s *Store) queue(t *testing.T, repository int64, number int) (runID string) {
	t.Helper()
	d := pushed
	// The hundreds of a repository's id are its owner's installation.
	d.Repository.InstallationID = repository / 100
	d.ID, d.Repository.ID, d.PullRequest = fmt.Sprint(repository, "-", number), repository, number
	_, err := s.Deliveries.Accept(t.Context(), d)
	check(t, err)
	var pullID int64
	check(t, s.pool.QueryRow(t.Context(), `SELECT pull_id FROM requests`).Scan(&pullID))
	request, _, err := s.Requests.Next(t.Context(), pullID)
	check(t, err)
	check(t, s.Requests.Settle(t.Context(), request, func(c Change) error { return c.StartRun(t.Context(), request, Start{Head: d.Commit}) }))
	return request.RunID
}

func (s *Store) next(t *testing.T) *Lease {
	t.Helper()
	lease, ok, err := s.Queue.ClaimNext(t.Context(), time.Minute)
	if !ok {
		t.Fatalf("no run can be claimed: %v", err)
	}
	return lease
}

func TestRepositoriesTakeTurns(t *testing.T) {
	for name, oneAtATime := range map[string]bool{"one worker": true, "many workers": false} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			for repository, runs := range []int{5, 2, 1} {
				for number := range runs {
					s.queue(t, int64(repository+1), number+1)
				}
			}
			var order []string
			for range 8 {
				lease := s.next(t)
				if order = append(order, lease.Run.DeliveryID); oneAtATime {
					check(t, lease.Finish(t.Context(), with(report.Report{})))
				}
			}
			if want := []string{"1-1", "2-1", "3-1", "1-2", "2-2", "1-3", "1-4", "1-5"}; !slices.Equal(order, want) {
				t.Errorf("the order is %v, want %v", order, want)
			}
		})
	}
}

func TestOwnersTakeTurns(t *testing.T) {
	for name, oneAtATime := range map[string]bool{"one worker": true, "many workers": false} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			for _, repository := range []int64{101, 102, 103, 104, 201, 202, 301} {
				s.queue(t, repository, 1)
			}
			var order []string
			for range 7 {
				lease := s.next(t)
				if order = append(order, lease.Run.DeliveryID); oneAtATime {
					check(t, lease.Finish(t.Context(), with(report.Report{})))
				}
			}
			if want := []string{"101-1", "201-1", "301-1", "102-1", "202-1", "103-1", "104-1"}; !slices.Equal(order, want) {
				t.Errorf("the order is %v, want %v", order, want)
			}
		})
	}
}

func TestInterruptedRunGoesFirstOnceItIsDue(t *testing.T) {
	s := open(t)
	interrupted, waiting := s.queue(t, 1, 1), s.queue(t, 2, 1)
	check(t, s.next(t).HandBack(t.Context(), 0))
	lease := s.next(t)
	check(t, lease.HandBack(t.Context(), time.Hour))
	if got := s.next(t).Run.ID; lease.Run.ID != interrupted || got != waiting {
		t.Errorf("claimed %s and %s, want %s and %s", lease.Run.ID, got, interrupted, waiting)
	}
	if _, ok, err := s.Queue.ClaimNext(t.Context(), time.Minute); ok || err != nil {
		t.Errorf("ClaimNext = %v, %v before the delay was over", ok, err)
	}
}

func TestLongLineCostsFewWrites(t *testing.T) {
	const length = 60
	s := open(t)
	var last string
	for number := 1; number <= length; number++ {
		last = s.queue(t, 1, number)
		if place, err := s.Queue.TakePlace(t.Context(), last); place != number {
			t.Fatalf("run %d has the place %d: %v", number, place, err)
		}
	}
	shown := []int{length}
	for range length - 1 {
		s.next(t)
		check(t, s.Queue.RefreshPlaces(t.Context()))
		run, _, err := s.Runs.Get(t.Context(), last)
		check(t, err)
		shown = slices.Compact(append(shown, run.Place))
	}
	if len(shown) > length/4 || !slices.Equal(shown[len(shown)-exactPlaces:], []int{5, 4, 3, 2, 1}) {
		t.Errorf("the last run showed the places %v", shown)
	}
}
