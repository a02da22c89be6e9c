// Package repo is the area for what a repository says: its commits (git), its .loadgate.yml (config,
// and policy for whose copy counts), its OpenAPI document (openapi), the names of its endpoints
// (endpoint), and a first config for it (suggest). Nothing here runs the repository's code.
package repo
