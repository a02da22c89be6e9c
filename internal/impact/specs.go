package impact

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// Specs are a service's OpenAPI documents as the two commits hold them.
type Specs struct {
	// Base and Head are nil when that side's document is served by a route, missing or broken.
	Base, Head *openapi.Spec
	// SpecErr is set when head's document is named or found, but cannot be read.
	SpecErr  error
	Warnings []string
}

func loadSpecs(ctx context.Context, in scope) (Specs, error) {
	head, err := in.Repo.Tree(ctx, in.Head)
	if err != nil {
		return Specs{}, err
	}
	defer head.Close()
	base, err := in.Repo.Tree(ctx, in.Base)
	if err != nil {
		return Specs{}, err
	}
	defer base.Close()

	var result Specs
	headFile := locate(head, in.HeadService, in.others())
	if headFile != "" {
		if result.Head, result.SpecErr = openapi.Read(ctx, head, headFile); result.Head != nil {
			result.Warnings = append(result.Warnings, result.Head.Warnings...)
		}
	}
	if baseFile := locateOnBase(base, in, headFile); baseFile != "" {
		if result.Base, err = openapi.Read(ctx, base, baseFile); err != nil && result.SpecErr == nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("base's OpenAPI document is not used: %v", err))
		}
	}
	return result, ctx.Err()
}

// locate returns "" for a document that a route serves, or that is not found.
func locate(tree fs.FS, service config.Service, others []string) string {
	switch {
	case strings.HasPrefix(service.OpenAPI, "/"):
		return ""
	case service.OpenAPI != "":
		return path.Join(service.Dir, service.OpenAPI)
	}
	file, _ := openapi.Find(tree, service.Dir, others...)
	return file
}

// locateOnBase prefers head's file to a search, so that two unrelated documents are not compared.
func locateOnBase(tree fs.FS, in scope, headFile string) string {
	service := in.BaseService
	if strings.HasPrefix(service.OpenAPI, "/") {
		return ""
	}
	if named := path.Join(service.Dir, service.OpenAPI); service.OpenAPI != "" && exists(tree, named) {
		return named
	}
	if headFile != "" && exists(tree, headFile) {
		return headFile
	}
	service.OpenAPI = ""
	return locate(tree, service, in.others())
}

func exists(tree fs.FS, file string) bool {
	_, err := fs.Stat(tree, file)
	return err == nil
}
