package search

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// provedFor is how long a config that was seen to work is trusted, since the machine's tools may change.
const provedFor = 7 * 24 * time.Hour

// proof is the file that keeps the result of a search in which every service started.
type proof string

// proofOf is the same for two searches that would come out the same. The first guess stands for what head
// adds to it, and the program's file for the rules that mend it.
func proofOf(request Request, firstGuess string) proof {
	var built time.Time
	if program, err := os.Executable(); err == nil {
		if info, err := os.Stat(program); err == nil {
			built = info.ModTime()
		}
	}
	grants := request.Grants
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %v %d", grants.Scope, request.Commit, firstGuess, grants.Sandbox != nil, built.UnixNano()))
	return proof(filepath.Join(grants.DataDir, "cache", "configs", fmt.Sprintf("%x.json", key[:16])))
}

func (p proof) isFresh() bool {
	info, err := os.Stat(string(p))
	return err == nil && time.Since(info.ModTime()) < provedFor
}

// read takes a file that is cut short for a missing one.
func (p proof) read() (result Result, found bool) {
	data, err := os.ReadFile(string(p))
	found = err == nil && p.isFresh() && json.Unmarshal(data, &result) == nil
	return result, found
}

// keep also removes stale proofs. If it fails, the next run only searches again.
func (p proof) keep(result Result) {
	dir := filepath.Dir(string(p))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if other := filepath.Join(dir, entry.Name()); !proof(other).isFresh() {
			_ = os.Remove(other)
		}
	}
	if data, err := json.Marshal(result); err == nil && os.MkdirAll(dir, 0o700) == nil {
		_ = os.WriteFile(string(p), data, 0o600)
	}
}
