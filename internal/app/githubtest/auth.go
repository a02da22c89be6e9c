package githubtest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/golang-jwt/jwt/v4"
)

type token struct {
	RepositoryIDs []int64  `json:"repository_ids"`
	Repositories  []string `json:"repositories"`
	// Permissions is empty for a token that has all of the App's.
	Permissions map[string]string `json:"permissions"`
	expires     time.Time
}

// LiveGitTokens counts the tokens that can read one repository's contents only, and are not revoked.
func (g *GitHub) LiveGitTokens() (n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.tokens {
		if t.readsOnly(RepositoryID) || t.readsOnly(libraryID) {
			n++
		}
	}
	return n
}

func (t *token) readsOnly(repositoryID int64) bool {
	return len(t.Permissions) == 1 && t.Permissions["contents"] == "read" && slices.Equal(t.RepositoryIDs, []int64{repositoryID})
}

func credential(r *http.Request) string {
	_, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return value
}

func (g *GitHub) asApp(handler func(*http.Request) answer) http.HandlerFunc {
	return g.handle(func(r *http.Request) answer {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(credential(r), &claims, func(*jwt.Token) (any, error) { return &g.key.PublicKey, nil },
			jwt.WithValidMethods([]string{"RS256"}))
		if err != nil || claims.Issuer != strconv.Itoa(AppID) || claims.ExpiresAt == nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		return handler(r)
	})
}

func (g *GitHub) asInstallation(handler func(*http.Request) answer) http.HandlerFunc {
	return g.handle(func(r *http.Request) answer {
		if g.liveToken(credential(r)) == nil {
			return refuse(http.StatusUnauthorized, "Bad credentials")
		}
		return handler(r)
	})
}

func (g *GitHub) withAccess(handler func(*http.Request) answer) http.HandlerFunc {
	return g.asInstallation(func(r *http.Request) answer {
		if len(g.liveToken(credential(r)).Permissions) > 0 {
			return refuse(http.StatusForbidden, "Resource not accessible by integration")
		}
		return handler(r)
	})
}

func (g *GitHub) liveToken(value string) *token {
	if t := g.tokens[value]; t != nil && time.Now().Before(t.expires) {
		return t
	}
	return nil
}

func (g *GitHub) createToken(r *http.Request) answer {
	if id, _ := strconv.Atoi(chi.URLParam(r, "installation")); g.uninstalled || id != InstallationID && id < firstCopyID {
		return notFound
	}
	t := &token{expires: time.Now().Add(time.Hour)}
	// The body is optional.
	_ = json.NewDecoder(r.Body).Decode(t)
	for _, name := range t.Repositories {
		ids := map[string]int64{path.Base(Repository): RepositoryID, path.Base(Library): libraryID}
		t.RepositoryIDs = append(t.RepositoryIDs, ids[strings.ToLower(name)])
	}
	for i, id := range t.RepositoryIDs {
		if id >= firstCopyID {
			t.RepositoryIDs[i] = RepositoryID
		}
	}
	if slices.ContainsFunc(t.RepositoryIDs, func(id int64) bool { return id != RepositoryID && id != libraryID }) {
		return refuse(http.StatusUnprocessableEntity, "There is at least one repository that does not exist or is not accessible")
	}
	value := "ghs_" + rand.Text() + "." + rand.Text()
	g.tokens[value] = t
	return answer{status: http.StatusCreated, body: object{"token": value, "expires_at": t.expires.UTC().Format(time.RFC3339)}}
}

func (g *GitHub) revokeToken(r *http.Request) answer {
	delete(g.tokens, credential(r))
	return answer{status: http.StatusNoContent}
}
