package measure

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

var notAResource = regexp.MustCompile(`^(|api|rest|v\d[\w.]*|\{.*\})$`)

// resource is the part of a path that names what it is about: "books" in /api/v1/books/{id}/loans.
func resource(e endpoint.Endpoint) string {
	for segment := range strings.SplitSeq(e.Path, "/") {
		if !notAResource.MatchString(segment) {
			return segment
		}
	}
	return ""
}

// data names what the operation may share with others: its tables, or else its resource.
func (op Operation) data() []string {
	if len(op.Tables) > 0 {
		return op.Tables
	}
	return []string{resource(op.Endpoint)}
}

func (op Operation) sharesDataWith(other Operation) bool {
	return slices.ContainsFunc(op.data(), func(name string) bool { return slices.Contains(other.data(), name) })
}

// Neighbours chooses a few of all the endpoints to load beside the picks, since a change to a pick
// can hold up an endpoint that the diff does not reach. Nothing has been measured yet, so it goes by
// paths: the picks' own resources first, and then other writers, which a lock holds up most.
func Neighbours(picks, all []endpoint.Endpoint) []endpoint.Endpoint {
	const most, mostUnrelated = 6, 2
	picked, resources := map[string]bool{}, map[string]bool{}
	for _, pick := range picks {
		picked[pick.Key()], resources[resource(pick)] = true, true
	}
	// A DELETE needs a row made for each request, and does nothing that the other writers do not.
	candidates := where(all, func(e endpoint.Endpoint) bool {
		return len(picks) > 0 && !picked[e.Key()] && slices.Contains([]string{"GET", "POST", "PUT", "PATCH"}, e.Method)
	})
	slices.SortStableFunc(candidates, func(a, b endpoint.Endpoint) int { return trueFirst(!a.Safe(), !b.Safe()) })
	related := where(candidates, func(e endpoint.Endpoint) bool { return resources[resource(e)] })
	unrelated := where(candidates, func(e endpoint.Endpoint) bool { return !resources[resource(e)] && !e.Safe() })
	neighbours := slices.Concat(related, unrelated[:min(len(unrelated), mostUnrelated)])
	return neighbours[:min(len(neighbours), most)]
}

// groups divides the operations into sets of at most seats, to be loaded together. If all fit they
// are one set, since nothing shows which of them share a lock. Otherwise a set shares some data,
// and the sets come in the order of the operations.
func groups(operations []Operation, seats int) [][]Operation {
	var sets [][]Operation
	if len(operations) <= seats {
		sets = append(sets, operations)
	} else {
		for _, sharing := range bySharedData(operations) {
			sets = append(sets, seat(sharing, seats)...)
		}
	}
	return where(sets, func(set []Operation) bool {
		return len(set) > 1 && slices.ContainsFunc(set, func(op Operation) bool { return !op.Neighbour })
	})
}

// bySharedData lists the users of each table or resource, and last those that share nothing. It
// leaves out data whose users have all been listed together already.
func bySharedData(operations []Operation) [][]Operation {
	var names []string
	users := map[string][]Operation{}
	for _, op := range operations {
		for _, name := range op.data() {
			if len(users[name]) == 0 {
				names = append(names, name)
			}
			users[name] = append(users[name], op)
		}
	}
	var lists [][]Operation
	latestList := map[int]int{}
	for _, name := range names {
		sharing := users[name]
		first := latestList[sharing[0].Index]
		if len(sharing) == 1 || first > 0 && !slices.ContainsFunc(sharing, func(op Operation) bool { return latestList[op.Index] != first }) {
			continue
		}
		lists = append(lists, sharing)
		for _, op := range sharing {
			latestList[op.Index] = len(lists)
		}
	}
	return append(lists, where(operations, func(op Operation) bool { return latestList[op.Index] == 0 }))
}

// seat splits operations that share data into sets that each have readers and writers, using the
// scarcer kind more than once.
func seat(sharing []Operation, seats int) [][]Operation {
	readers := where(sharing, Operation.Safe)
	writers := where(sharing, func(op Operation) bool { return !op.Safe() })
	writerSeats := min(len(writers), max(seats/2, seats-len(readers)))
	readerSeats := min(len(readers), seats-writerSeats)
	var sets [][]Operation
	for n := 0; n*readerSeats < len(readers) || n*writerSeats < len(writers); n++ {
		var set []Operation
		for i := range readerSeats {
			set = append(set, readers[(n*readerSeats+i)%len(readers)])
		}
		for i := range writerSeats {
			set = append(set, writers[(n*writerSeats+i)%len(writers)])
		}
		sets = append(sets, set)
	}
	return sets
}
