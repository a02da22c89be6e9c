package trace

import (
	"github.com/loadgate/loadgate/internal/impact/graph"
	"github.com/loadgate/loadgate/internal/impact/lang/golang"
	"github.com/loadgate/loadgate/internal/impact/lang/java"
	"github.com/loadgate/loadgate/internal/impact/lang/javascript"
	"github.com/loadgate/loadgate/internal/impact/lang/python"
)

// languages lists the front ends, one a line.
var languages = []*graph.Language{
	golang.Language,
	java.Language,
	python.Language,
	javascript.Language,
}

func languageOf(path string) *graph.Language {
	for _, language := range languages {
		if language.Owns(path) {
			return language
		}
	}
	return nil
}
