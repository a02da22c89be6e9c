package traffic

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTheListenerAnswersWithTheKindOfDocumentThatIsAskedFor(t *testing.T) {
	t.Parallel()
	for accept, start := range map[string]string{
		"": "<!DOCTYPE", "text/html,application/xhtml+xml": "<!DOCTYPE", "application/json, text/html": "{}",
		"application/xml, application/atom+xml, application/feed+json, text/html": "<rss",
	} {
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Accept", accept)
		if answer(reply, request); !strings.HasPrefix(reply.Body.String(), start) {
			t.Errorf("%q got %s", accept, reply.Body)
		}
	}
}
