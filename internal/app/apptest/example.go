// Package apptest reads the service in examples/orders, and holds the two changes that the demo
// and the tests make to it.
package apptest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Files returns the service's files by name. It looks for them from the working directory upwards,
// since go:embed cannot reach into another module.
func Files() (map[string]string, error) {
	dir, err := find()
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, pattern := range []string{"*.go", "go.mod", "*.md", "*.yaml", ".loadgate.yml"} {
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files[filepath.Base(path)] = string(content)
		}
	}
	return files, shareBuildCache(files)
}

// shareBuildCache spares each side a minute of compiling the standard library into the empty cache
// that a new server gives it.
func shareBuildCache(files map[string]string) error {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		return fmt.Errorf("the example needs Go: %w", err)
	}
	files[".loadgate.yml"] += fmt.Sprintf("  env: {GOCACHE: %q}\n", strings.TrimSpace(string(cache)))
	return nil
}

// find returns a relative path, which holds no character that a glob would read.
func find() (string, error) {
	for _, up := range []string{".", "..", "../.."} {
		dir := filepath.Join(up, "examples", "orders")
		if _, err := os.Stat(dir); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("examples/orders is not here: run this from the root of a loadgate checkout")
}

// Lock counts quotes under a lock that it still holds while the carrier answers.
func Lock() map[string]string {
	return counting(`	countsLock.Lock()
	defer countsLock.Unlock()
	quoteCounts[country]++
	return askCarrier(country, grams)
`)
}

// Fix counts quotes, and releases the lock before it asks the carrier.
func Fix() map[string]string {
	return counting(`	countsLock.Lock()
	quoteCounts[country]++
	countsLock.Unlock()
	return askCarrier(country, grams)
`)
}

func counting(body string) map[string]string {
	return map[string]string{"shipping.go": `package main

import "sync"

var (
	countsLock  sync.Mutex
	quoteCounts = map[string]int{}
)

func shippingPrice(country string, grams int) int {
` + body + "}\n"}
}
