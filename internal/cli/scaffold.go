package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/loadgate/loadgate/internal/load/traffic"
	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/openapi"
)

func scaffoldCommand() *cobra.Command {
	var specFile string
	command := &cobra.Command{
		Use:   "scaffold --spec FILE",
		Short: "Print a k6 script for an OpenAPI document",
		Long: "Print a self-contained k6 script that sends every operation of an OpenAPI document to BASE_URL.\n" +
			"It reads credentials from BEARER_TOKEN, API_KEY or BASIC_AUTH (user:password).",
		Example: "  loadgate scaffold --spec openapi.yaml > test.js\n  k6 run -e BASE_URL=http://localhost:8080 test.js",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if specFile == "" {
				return errors.New("--spec is required: give it an OpenAPI document, such as openapi.yaml")
			}
			return scaffold(cmd.Context(), specFile, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	command.Flags().StringVar(&specFile, "spec", "", "the OpenAPI `FILE`, as JSON or YAML")
	return command
}

func scaffold(ctx context.Context, specFile string, stdout, stderr io.Writer) error {
	spec, err := loadSpecFile(ctx, specFile)
	if err != nil {
		return err
	}
	input := traffic.Input{Head: spec, Policy: config.DefaultPolicy()}
	for _, op := range spec.Operations {
		input.Picks = append(input.Picks, traffic.Pick{Endpoint: op.Endpoint})
	}
	plan, err := traffic.New(ctx, input)
	if err != nil {
		return err
	}
	if len(spec.Operations) == 0 {
		fmt.Fprintf(stderr, "%s has no operations, so the script sends nothing\n", specFile)
	}
	for _, warning := range spec.Warnings {
		fmt.Fprintf(stderr, "warning: %s\n", warning)
	}
	for _, left := range plan.LeftOut {
		fmt.Fprintf(stderr, "left out %q: %s\n", left.String(), left.Hazard)
	}
	_, err = io.WriteString(stdout, plan.Script())
	return err
}

// loadSpecFile reads a document, whose references may not leave the project that holds it.
func loadSpecFile(ctx context.Context, name string) (*openapi.Spec, error) {
	path, err := filepath.Abs(name)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("--spec: %s does not exist", name)
	}
	if err != nil {
		return nil, fmt.Errorf("--spec: %w", err)
	}
	dir := projectOf(path)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("--spec: %w", err)
	}
	defer root.Close()
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return nil, fmt.Errorf("--spec: %w", err)
	}
	return openapi.Read(ctx, root.FS(), filepath.ToSlash(relative))
}

// projectOf is the repository that holds a file, or else the file's folder.
func projectOf(path string) string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return filepath.Dir(path)
}
