package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/loadgate/loadgate/internal/repo/config"
)

// lentPrefix marks base's version of a file in head's checkout. It lies beside head's own, so that it
// imports head's models, and never in its place, where head's service might run it.
const lentPrefix = "loadgate_base_"

// seedRecipe is a seed's command, and the config's env with which it runs.
type seedRecipe struct {
	script string
	env    map[string]string
	// lent is a folder of files to put in the service's folder for as long as the seed runs.
	lent  string
	names []string
}

func ownSeed(service config.Service) seedRecipe {
	return seedRecipe{script: service.Seed, env: service.Env}
}

var shellWord = regexp.MustCompile(`[\w./+-]+`)

// lendSeed returns base's seed in a form that head can run, or nil when head's is the same, as far as
// the command, the files that it names, the env and the folder show. text is the command and those files.
func lendSeed(base, head *Side) (loan *seedRecipe, text string, err error) {
	theirs, ours := base.spec.Service, head.spec.Service
	if theirs.Seed == "" {
		return nil, "", nil
	}
	loan, text = &seedRecipe{env: theirs.Env}, theirs.Seed
	if loan.lent, err = os.MkdirTemp(head.files.temp.Path, "lent"); err != nil {
		return nil, "", err
	}
	headFiles, err := os.OpenRoot(head.files.dir())
	if err != nil {
		return nil, "", err
	}
	defer headFiles.Close()
	err = betweenFolders(base.files.dir(), loan.lent, func(baseFiles, lent *os.Root) error {
		loan.script = shellWord.ReplaceAllStringFunc(theirs.Seed, func(word string) string {
			onBase := path.Join(theirs.Dir, word)
			built := base.files.asBuilt.Files[base.files.dir()][onBase].Stamp
			// A file that has changed since the build is what the seed writes, not what it reads.
			info, err := baseFiles.Lstat(onBase)
			if err != nil || path.IsAbs(word) || !info.Mode().IsRegular() || !info.ModTime().Equal(built.time()) {
				return word
			}
			text += "\n" + string(readStart(baseFiles, onBase, 1<<20))
			if contentHash(baseFiles, onBase) == contentHash(headFiles, path.Join(ours.Dir, word)) {
				return word
			}
			dir, file := path.Split(word)
			if name := path.Join(ours.Dir, dir, lentPrefix+file); !slices.Contains(loan.names, name) {
				if copyFileAs(baseFiles, lent, onBase, name, info.Mode(), info.ModTime()) != nil {
					return word
				}
				loan.names = append(loan.names, name)
			}
			return dir + lentPrefix + file
		})
		return nil
	})
	if err != nil || loan.script == ours.Seed && theirs.Dir == ours.Dir && maps.Equal(theirs.Env, ours.Env) {
		return nil, text, err
	}
	return loan, text, nil
}

// contentHash is empty for what is not a readable file.
func contentHash(root *os.Root, name string) string {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || isMostlyHoles(info) {
		return ""
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, info.Size()); err != nil {
		return ""
	}
	return string(hash.Sum(nil))
}

// withLentFiles runs work while the recipe's files are in the checkout.
func (r seedRecipe) withLentFiles(checkout string, work func() error) error {
	if len(r.names) == 0 {
		return work()
	}
	return betweenFolders(r.lent, checkout, func(lent, own *os.Root) error {
		for _, name := range r.names {
			if err := copyFile(lent, own, name, 0o700, time.Now()); err != nil {
				return fmt.Errorf("lend base's seed to head: %w", err)
			}
			defer func() { _ = own.Remove(name) }()
		}
		return work()
	})
}

// reseed starts the side again with another seed.
func (s *Side) reseed(ctx context.Context, recipe seedRecipe) error {
	s.lifecycle.Lock()
	s.seeding = seeding{seedRecipe: recipe}
	s.lifecycle.Unlock()
	return s.Start(ctx)
}
