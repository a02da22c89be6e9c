package policy

import (
	"context"
	"os"

	"github.com/loadgate/loadgate/internal/repo/git"
	"github.com/loadgate/loadgate/internal/repo/recorded"
)

// Recorded reads the files under `traffic` from where the policy came, since they are part of the gate.
func (s *Settings) Recorded(ctx context.Context, repo *git.Repo) ([]recorded.Request, error) {
	if len(s.Traffic) == 0 || s.Source == "" {
		return recorded.Read(os.DirFS(repo.Dir), s.Traffic)
	}
	tree, err := repo.Tree(ctx, s.Source)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	return recorded.Read(tree, s.Traffic)
}
