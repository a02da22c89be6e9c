package config

import (
	"slices"
	"strings"
)

// otherNames holds what other tools call our keys, which no spelling distance would find.
var otherNames = map[string]string{
	"command": "start", "cmd": "start", "run": "start", "install": "build",
	"health": "ready", "healthcheck": "ready", "readiness": "ready",
	"environment": "env", "variables": "env", "database": "postgres", "db": "postgres",
	"dependson": "needs", "dependencies": "needs", "directory": "dir", "folder": "dir", "workdir": "dir",
	"spec": "openapi", "swagger": "openapi", "token": "bearer", "authentication": "auth", "user": "username",
	"include": "always", "exclude": "never", "ignore": "never", "query": "params", "json": "body",
	"users": "vus", "concurrency": "vus", "duration": "max_duration", "rps": "rate", "warmup": "max_warmup",
	"p50": "latency", "median": "latency", "p95": "tail", "errorrate": "errors",
}

// nearest finds the valid word that word most likely stands for.
func nearest(word string, valid []string) (string, bool) {
	word = fold(word)
	if other := otherNames[word]; slices.Contains(valid, other) {
		return other, true
	}
	best, bestDistance := "", max(1, min(len(word)/3, 3))+1
	for _, candidate := range valid {
		if d := distance(word, fold(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	var beforeLast, last []int
	for i := 0; i <= len(a); i++ {
		row := make([]int, len(b)+1)
		for j := range row {
			if i == 0 || j == 0 {
				row[j] = i + j
				continue
			}
			change := last[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, last[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], beforeLast[j-2]+1)
			}
		}
		beforeLast, last = last, row
	}
	return last[len(b)]
}
