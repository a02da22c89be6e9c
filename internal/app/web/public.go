package web

// keepToComment makes the page one that anybody may read. It gets no journal, which has the logs, the
// script and all that the sources answered, and only the findings and replies that the comment shows.
func (s *runSource) keepToComment() {
	s.Public, s.journalLength = true, 0
	if s.result != nil {
		s.result = new(s.result.AsPosted())
	}
}
