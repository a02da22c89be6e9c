package diagnosis

// sight is something that a run may or may not have been able to see.
type sight int

const (
	// seesReplies is had by every run.
	seesReplies sight = iota
	seesProcess
	seesQueries
	seesPlans
	seesLocks
	seesConnections
	seesSpans
	seesErrors
)

func (in *inquiry) sees(s sight) bool {
	// A service may be given a database and keep this endpoint's data elsewhere.
	counted := in.seen.Counted != nil && in.seen.Counted.Calls.Head > 0
	connected := in.seen.Database != nil && in.seen.Database.Used.Head > 0
	switch s {
	case seesProcess:
		return in.metered()
	case seesQueries:
		return counted || in.counted.Head.Calls > 0 || in.seen.Logged != nil || len(in.readings("queries")) > 0
	case seesPlans:
		return counted || in.counted.Head.Calls > 0 && in.counted.Head.Examined <= 1.3*in.counted.Base.Examined
	case seesLocks:
		return connected && in.seen.Database.Watched
	case seesConnections:
		return connected
	case seesSpans:
		return len(in.readings("span_time")) > 0
	case seesErrors:
		return in.has(newError, tellingReply)
	default:
		return true
	}
}

// blindSpots lists what the run could not see, of what bears on the symptom.
func (in *inquiry) blindSpots() []sight {
	wanted := []sight{seesProcess, seesQueries, seesSpans}
	if in.fails() {
		wanted = []sight{seesErrors}
	}
	var blind []sight
	for _, s := range wanted {
		if !in.sees(s) {
			blind = append(blind, s)
		}
	}
	if len(blind) == 0 {
		return []sight{seesReplies}
	}
	return blind
}

// remedy is a sentence on how to gain the sight.
func (in *inquiry) remedy(s sight) string {
	deployed := in.Local.Peak == nil
	switch {
	case s == seesReplies && in.Profiles.Taken():
		return "No one place in the profiles explains the difference. Compare them on the run's page, or revert parts of the change and run again."
	case s == seesReplies:
		return "A profile of head under this load would show where the time goes."
	case s == seesSpans:
		return "OpenTelemetry spans from the service would show which call takes the time."
	case deployed:
		return "Deployed sides show only their replies. A telemetry source, or a `service` section with which loadgate starts them, would show their logs, CPU and queries."
	case s == seesErrors:
		return "No line that is new in head's output goes with these failures, and its replies do not say why. Logging the error to standard error would reveal it."
	case s == seesProcess:
		return "The CPU time of the service's processes could not be read. A `service.start` that runs the server itself, not in a container, would show it."
	case in.Local.DatabaseProblem != "":
		return "The database would have shown it, but " + in.Local.DatabaseProblem + "."
	case in.Counts != nil && in.Counts.Problem != "":
		return "The database would have shown it, but its counters could not be read: " + in.Counts.Problem + "."
	case s == seesPlans && in.counted.Counted:
		return "The query's plan on both sides would settle it."
	case s == seesQueries:
		return "Counting queries would settle it. That takes `service.postgres`, `service.mysql`, SQLite from Python, Node or Go, SQL in the service's log, or OpenTelemetry spans."
	case s == seesPlans:
		return "The query's plan on both sides would settle it. loadgate reads it from the databases that it makes or finds."
	default:
		return "The database's connections and lock waits would settle it. With `service.postgres`, loadgate watches them."
	}
}
