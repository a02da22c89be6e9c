package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadgate/loadgate/internal/repo/endpoint"
)

const wantRecall, wantPrecision = 0.95, 0.80

// commit is one line of the labelled file.
type commit struct {
	ID   string `json:"id"`
	Repo string `json:"repo"`
	Base string `json:"base"`
	Head string `json:"head"`
	// Must are the endpoints that have to be picked, and May those that it is not wrong to pick.
	Must []string `json:"must"`
	May  []string `json:"may"`
}

type tally struct {
	must, picks    int
	missed, extras []string
}

func score(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("score", flag.ContinueOnError)
	program := flags.String("loadgate", "loadgate", "the program to measure")
	file := flags.String("commits", "", "labelled commits, one JSON object a line: id, repo, base, head, must, may")
	clones := flags.String("clones", "", "a folder with a clone of each repository, as OWNER/NAME, OWNER+NAME or NAME")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *file == "" || *clones == "" {
		return errors.New("score needs -commits FILE and -clones DIR")
	}
	commits, err := readCommits(*file)
	if err != nil {
		return err
	}
	var total tally
	for _, c := range commits {
		var picked listing
		dir, err := findClone(*clones, c.Repo)
		if err == nil {
			picked, err = list(ctx, *program, dir, c.Base, c.Head)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c.ID, err)
		}
		t := c.judge(picked.Endpoints)
		t.print(out, c.ID)
		total = tally{total.must + t.must, total.picks + t.picks, append(total.missed, t.missed...), append(total.extras, t.extras...)}
	}
	return total.conclude(out)
}

func readCommits(file string) (commits []commit, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var c commit
		if err := decoder.Decode(&c); err != nil {
			return nil, fmt.Errorf("%s, commit %d: %w", file, len(commits)+1, err)
		}
		commits = append(commits, c)
	}
	if len(commits) == 0 {
		return nil, fmt.Errorf("%s lists no commits", file)
	}
	return commits, nil
}

func findClone(clones, repo string) (string, error) {
	for _, name := range []string{repo, strings.ReplaceAll(repo, "/", "+"), path.Base(repo)} {
		dir := filepath.Join(clones, name)
		if _, err := os.Stat(dir); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s has no clone of %s; clone it there with its whole history", clones, repo)
}

// key compares paths exactly, but counts a route that takes any method as GET.
func key(label string) string {
	if path, found := strings.CutPrefix(label, endpoint.Any+" "); found {
		return "GET " + path
	}
	return label
}

func (c commit) judge(picks []endpoint.Endpoint) tally {
	t := tally{must: len(c.Must), picks: len(picks)}
	for _, must := range c.Must {
		if !slices.ContainsFunc(picks, func(pick endpoint.Endpoint) bool { return key(pick.String()) == key(must) }) {
			t.missed = append(t.missed, must)
		}
	}
	for _, pick := range picks {
		if !slices.ContainsFunc(slices.Concat(c.Must, c.May), func(label string) bool { return key(pick.String()) == key(label) }) {
			t.extras = append(t.extras, pick.String())
		}
	}
	return t
}

func (t tally) print(out io.Writer, id string) {
	fmt.Fprintf(out, "%-30s found %d of %d, picked %d\n", id, t.must-len(t.missed), t.must, t.picks)
	for _, label := range t.missed {
		fmt.Fprintln(out, "  missed", label)
	}
	for _, label := range t.extras {
		fmt.Fprintln(out, "  extra ", label)
	}
}

func (t tally) conclude(out io.Writer) error {
	found, right := t.must-len(t.missed), t.picks-len(t.extras)
	recall, precision := share(found, t.must), share(right, t.picks)
	fmt.Fprintf(out, "\nrecall    %d of %d (%.1f%%)\nprecision %d of %d (%.1f%%)\n", found, t.must, 100*recall, right, t.picks, 100*precision)
	if recall < wantRecall || precision < wantPrecision {
		return fmt.Errorf("below the goal of %.0f%% recall and %.0f%% precision", 100*wantRecall, 100*wantPrecision)
	}
	return nil
}

func share(part, whole int) float64 {
	if whole == 0 {
		return 1
	}
	return float64(part) / float64(whole)
}
