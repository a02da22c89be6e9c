package keyproxy

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/loadgate/loadgate/internal/app/github"
	"github.com/loadgate/loadgate/internal/app/store"
	"github.com/loadgate/loadgate/internal/text/redact"
)

// Prefix is where the receiver mounts Handler.
const Prefix = "/internal"

// Handler serves the workers that know the token.
func Handler(source GitHub, token string) http.Handler {
	router := chi.NewRouter()
	router.Use(requireToken(token))
	router.Post("/hello", func(w http.ResponseWriter, _ *http.Request) { answer(w, struct{}{}, nil) })
	router.Route("/runs/{id}/{epoch:[0-9]{1,18}}", func(r chi.Router) {
		r.Post("/present", forRun(source.Present))
		r.Post("/token", forRun(source.ReadToken))
		r.Post("/token/{name}", forRun(func(ctx context.Context, run store.Run) (github.ReadToken, error) {
			return source.SubmoduleToken(ctx, run, chi.URLParamFromCtx(ctx, "name"))
		}))
		r.Post("/deployments", forRun(func(ctx context.Context, run store.Run) (struct{}, error) {
			return struct{}{}, source.NoteDeployments(ctx, run)
		}))
	})
	return router
}

func requireToken(token string) func(http.Handler) http.Handler {
	want := sha256.Sum256([]byte("Bearer " + token))
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := sha256.Sum256([]byte(r.Header.Get("Authorization"))); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
				http.Error(w, "this route is for loadgate's workers", http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

func forRun[T any](call func(context.Context, store.Run) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		epoch, _ := strconv.ParseInt(chi.URLParam(r, "epoch"), 10, 64)
		value, err := call(r.Context(), store.Run{ID: chi.URLParam(r, "id"), Epoch: epoch})
		answer(w, value, err)
	}
}

func answer[T any](w http.ResponseWriter, value T, err error) {
	w.Header().Set("Cache-Control", "no-store")
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value)
		return
	}
	status := http.StatusUnprocessableEntity
	wait, limited := github.Wait(err)
	switch {
	case limited:
		status = http.StatusTooManyRequests
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	case errors.Is(err, store.ErrLeaseLost):
		status = http.StatusConflict
	case errors.Is(err, ErrNoDeployments):
		status = http.StatusFailedDependency
	case errors.Is(err, ErrUnavailable):
		status = http.StatusServiceUnavailable
	}
	http.Error(w, redact.New().String(err.Error()), status)
}
