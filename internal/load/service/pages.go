package service

import (
	"path/filepath"
	"strings"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// stopAndEvict also takes the side's own code out of memory. Two copies of one program can differ in speed by a
// tenth, for the pages that they happen to lie in. A restart alone keeps those, and so would confirm that luck.
func (s *Side) stopAndEvict() {
	code := proc.MappedCode(s.PIDs())
	s.stop()
	for _, folder := range s.files.builtFolders() {
		folder, err := filepath.EvalSymlinks(folder)
		for _, file := range code {
			if err == nil && strings.HasPrefix(file, folder+"/") {
				proc.Evict(file)
			}
		}
	}
}
