package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

type submodule struct{ name, path, url, commit string }

// checkoutSubmodules fills in the submodules of r's commit, which is checked out in dir.
func (r *Repo) checkoutSubmodules(ctx context.Context, commit, dir, origin string, env []string) error {
	if _, err := os.Lstat(filepath.Join(dir, ".gitmodules")); err != nil {
		return nil // no file, no submodules
	}
	modules, err := r.submodules(ctx, commit)
	if err != nil {
		return fmt.Errorf("read .gitmodules: %w", err)
	}
	for _, module := range modules {
		if err := r.checkoutSubmodule(ctx, module, dir, origin, env); err != nil {
			return fmt.Errorf("submodule %s: %w", module.path, err)
		}
	}
	return nil
}

// SubmoduleURLs lists the URLs about which a checkout of the commit asks its TokenSource, without those
// of nested submodules.
func (r *Repo) SubmoduleURLs(ctx context.Context, commit string) ([]string, error) {
	id, err := r.Resolve(ctx, commit)
	if err != nil {
		return nil, err
	}
	if _, err := r.verify(ctx, id+":.gitmodules"); answeredNo(err) {
		return nil, nil
	}
	modules, err := r.submodules(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read .gitmodules: %w", err)
	}
	var urls []string
	origin := r.Origin(ctx)
	for _, module := range modules {
		urls = append(urls, addresses(origin, module.url)[0])
	}
	return urls, nil
}

func (r *Repo) submodules(ctx context.Context, commit string) ([]submodule, error) {
	declared, err := r.run(ctx, "config", "--no-includes", "--blob", commit+":.gitmodules", "--list", "-z")
	if err != nil {
		return nil, err
	}
	values, names := map[string]string{}, map[string]string{}
	for entry := range strings.SplitSeq(declared, "\x00") {
		key, value, _ := strings.Cut(strings.TrimPrefix(entry, "submodule."), "\n")
		values[key] = value
		if name, ok := strings.CutSuffix(key, ".path"); ok {
			names[value] = name
		}
	}
	listing, err := r.run(ctx, "ls-tree", "-r", "-d", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	var modules []submodule
	for entry := range strings.SplitSeq(listing, "\x00") {
		details, path, _ := strings.Cut(entry, "\t")
		id, isSubmodule := strings.CutPrefix(details, modeSubmodule+" commit ")
		if name, ok := names[path]; ok && isSubmodule && values[name+".update"] != "none" {
			modules = append(modules, submodule{name, path, values[name+".url"], id})
		}
	}
	return modules, nil
}

func (r *Repo) checkoutSubmodule(ctx context.Context, module submodule, parentDir, origin string, env []string) error {
	dir, err := emptyFolder(parentDir, module.path)
	if err != nil {
		return err
	}
	urls := addresses(origin, module.url)
	if store := r.localStore(ctx, module); store != nil {
		return store.checkout(ctx, module.commit, dir, urls[0], env)
	}
	// A commit from elsewhere must not name other repositories on this machine.
	protocols := "https:http:ssh:git"
	if isLocal(origin) {
		protocols += ":file"
	}
	clone, err := create(ctx, dir, r.format)
	if err != nil {
		return err
	}
	clone.fetcher, clone.tokens = r.fetcher, r.tokens
	url, err := clone.fetchFromAny(ctx, urls, module.commit, append(withUserConfig(env), "GIT_ALLOW_PROTOCOL="+protocols))
	if err != nil {
		return err
	}
	if err := clone.switchTo(ctx, module.commit); err != nil {
		return err
	}
	return clone.checkoutSubmodules(ctx, module.commit, dir, url, env)
}

// emptyFolder returns the folder that git left for a submodule, unless a link leads there.
func emptyFolder(parentDir, path string) (string, error) {
	root, err := filepath.EvalSymlinks(parentDir)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, path)
	if resolved, err := filepath.EvalSymlinks(dir); err != nil || resolved != dir || !filepath.IsLocal(path) {
		return "", fmt.Errorf("%s is not a plain folder in the checkout", path)
	}
	return dir, nil
}

// localStore returns the user's own copy of a submodule, if it holds the commit.
func (r *Repo) localStore(ctx context.Context, module submodule) *Repo {
	if !filepath.IsLocal(module.name) {
		return nil
	}
	dir := filepath.Join(r.Dir, module.path)
	for _, gitDir := range []string{
		filepath.Join(r.gitDir, "modules", module.name),
		filepath.Join(r.commonDir, "modules", module.name),
		filepath.Join(dir, ".git"),
	} {
		store := &Repo{Dir: dir, gitDir: gitDir, commonDir: gitDir, format: r.format, fetcher: r.fetcher, tokens: r.tokens}
		if info, err := os.Stat(gitDir); err == nil && info.IsDir() && store.has(ctx, module.commit) {
			return store
		}
	}
	return nil
}

func (r *Repo) has(ctx context.Context, commit string) bool {
	_, err := r.verify(ctx, commit+"^{commit}")
	return err == nil
}

// fetchFromAny returns the first of the URLs that gave the commit.
func (r *Repo) fetchFromAny(ctx context.Context, urls []string, commit string, env []string) (string, error) {
	var failures []error
	for _, url := range urls {
		err := r.fetchCommit(ctx, url, commit, env)
		if err == nil {
			return url, nil
		}
		failures = append(failures, err)
	}
	return "", errors.Join(failures...)
}

func (r *Repo) fetchCommit(ctx context.Context, url, commit string, env []string) error {
	if r.tokens != nil {
		token, revoke, err := r.tokens(ctx, url)
		if err != nil {
			return fmt.Errorf("get a token for %s: %w", withoutCredentials(url), err)
		}
		if revoke != nil {
			defer revoke()
		}
		if token != "" {
			// After a redirect, git would send the header to the new host too.
			env = withSetting(withToken(env, url, token), "http.followRedirects", "false")
		}
	}
	fetch := func(args ...string) error { return r.fetchFrom(ctx, url, env, args...) }
	if fetch("--depth=1", "--", url, commit) == nil {
		return nil
	}
	// Some servers hand out only what a branch or a tag leads to.
	if err := fetch("--", url, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("cannot fetch %s; if it is private, give the build credentials for it: %s",
			withoutCredentials(url), withoutCredentials(err.Error()))
	}
	if !r.has(ctx, commit) {
		return fmt.Errorf("%s has no commit %s: push it there", withoutCredentials(url), commit)
	}
	return nil
}

// resolveURL reads a submodule's URL as git does: ./ and ../ start from the parent's own URL.
func resolveURL(origin, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	base, separator := strings.TrimRight(origin, "/"), "/"
	for {
		if rest, ok := strings.CutPrefix(url, "./"); ok {
			url = rest
			continue
		}
		rest, ok := strings.CutPrefix(url, "../")
		cut := strings.LastIndexByte(base, '/')
		if cut < 0 {
			cut = strings.LastIndexByte(base, ':') // git@host:owner
		}
		// It never climbs past the host, which would send the parent's credentials elsewhere.
		if !ok || cut < 0 || strings.HasSuffix(base[:cut], ":/") {
			return base + separator + url
		}
		base, separator, url = base[:cut], base[cut:cut+1], rest
	}
}

var urlCredentials = regexp.MustCompile(`(https?://)[^/\s]*@`)

func withoutCredentials(text string) string { return urlCredentials.ReplaceAllString(text, "$1") }
