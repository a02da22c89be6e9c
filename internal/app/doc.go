// Package app is the area for the GitHub App. This package puts the server together.
//
// A delivery is kept in store, weighed by triage, run by worker, and shown by publish and web. A slash
// command is acted on in triage, or in commands when it takes time. github makes the calls to GitHub.
package app
