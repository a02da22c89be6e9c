package policy

import (
	"context"
	"slices"

	"github.com/loadgate/loadgate/internal/repo/config"
	"github.com/loadgate/loadgate/internal/repo/git"
)

// Unit is one service as each side builds it, or the deployed target.
type Unit struct {
	// Name is empty unless the repository has several services.
	Name       string
	Base, Head config.Service
	Auth       config.Auth
	// OwnRecipe is true when Base is from base's own commit, rather than borrowed from head.
	OwnRecipe bool
	// Added marks a service whose folder base lacks.
	Added bool
}

// Dirs lists the services' folders.
func (s *Settings) Dirs() []string {
	var dirs []string
	for _, u := range s.Units {
		dirs = append(dirs, u.Head.Dir)
	}
	return dirs
}

func targetUnits(cfg config.Config) []Unit {
	if cfg.Target == nil {
		return nil
	}
	spec := config.Service{OpenAPI: cfg.Target.OpenAPI, Ready: cfg.Target.Ready}
	return []Unit{{Base: spec, Head: spec, Auth: cfg.Auth}}
}

// pairServices lists head's services and the tip's. One that head's config drops is still tested
// while its folder exists, and a side with no section for a service borrows the other's.
func (s *Settings) pairServices(ctx context.Context, request Request, tip, base, head config.Config) error {
	if s.Units = targetUnits(tip); s.Units != nil {
		return nil
	}
	baseTree, err := request.Repo.Tree(ctx, request.Base)
	if err != nil {
		return err
	}
	defer baseTree.Close()
	headTree, err := request.Repo.Tree(ctx, request.Head)
	if err != nil {
		return err
	}
	defer headTree.Close()

	services := slices.Clone(head.Services)
	for _, service := range tip.Services {
		_, kept := counterpart(service, head.Services)
		if !kept && (len(head.Services) == 0 || service.Name != "") && hasFolder(headTree, service.Dir) {
			services = append(services, service)
		}
	}
	for _, service := range services {
		u := Unit{Name: service.Name, Head: service}
		u.Base, u.OwnRecipe = counterpart(service, base.Services)
		onTip, _ := counterpart(service, tip.Services)
		u.Auth, u.Added = authOf(onTip, tip), !hasFolder(baseTree, u.Base.Dir)
		s.Units = append(s.Units, u)
	}
	return nil
}

// counterpart finds a service in another commit's config, where it may have had another name. With
// no counterpart, the service stands in for itself.
func counterpart(service config.Service, others []config.Service) (config.Service, bool) {
	i := slices.IndexFunc(others, func(other config.Service) bool { return other.Name == service.Name })
	if i < 0 {
		i = slices.IndexFunc(others, func(other config.Service) bool {
			return other.Dir == service.Dir && (service.Dir != "" || other.Start == service.Start)
		})
	}
	if i < 0 {
		return service, false
	}
	return others[i], true
}

func authOf(service config.Service, cfg config.Config) config.Auth {
	if service.Auth != nil {
		return *service.Auth
	}
	return cfg.Auth
}

func hasFolder(tree *git.Tree, dir string) bool {
	if dir == "" {
		return true
	}
	_, err := tree.Stat(dir)
	return err == nil
}
