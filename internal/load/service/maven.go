package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Maven keeps downloads and what `mvn install` installs in one repository. So each side gets its own,
// made of links into the shared one, but for the folders of the project's own artifacts.

var (
	mavenRepositoryFlag    = regexp.MustCompile(`-Dmaven\.repo\.local=(\S+)`)
	mavenRepositorySetting = regexp.MustCompile(`(?s:<!--.*?-->)|<localRepository>\s*([^<]*?)\s*<`)
)

// mavenLinks describes a side's repository.
type mavenLinks struct {
	shared, own string
	// private are the project's artifacts, such as "com/example/shop".
	private []string
}

// prepareMaven returns the variable that gives a Maven project its own repository.
func (c *checkout) prepareMaven(committed inventory, env []string) ([]string, error) {
	c.maven = mavenLinks{shared: mavenRepository(env), own: filepath.Join(c.installDir(), "maven"), private: c.mavenArtifacts(committed)}
	if len(c.maven.private) == 0 || c.box != nil && c.spec.Scope == "" { // such a box shares no repository
		c.maven = mavenLinks{}
		return nil, nil
	}
	err := errors.Join(c.makeSharedRepository(), os.Mkdir(c.maven.own, 0o700))
	if err == nil {
		err = c.betweenRepositories(func(shared, own *os.Root) error { return c.maven.link(shared, own, ".") })
	}
	options := strings.TrimSpace(mavenRepositoryFlag.ReplaceAllString(getenv(env, "MAVEN_OPTS"), ""))
	return []string{"MAVEN_OPTS=" + strings.TrimSpace(options+" -Dmaven.repo.local="+c.maven.own)}, err
}

// makeSharedRepository follows no link out of a server's caches.
func (c *checkout) makeSharedRepository() error {
	if c.spec.Scope == "" {
		return os.MkdirAll(c.maven.shared, 0o755)
	}
	caches, err := os.OpenRoot(c.caches.dir())
	if err != nil {
		return err
	}
	defer caches.Close()
	return caches.MkdirAll(filepath.Join("maven", "repository"), 0o755)
}

// betweenRepositories opens both. On a server a build has written the shared one, and may have left a link there.
func (c *checkout) betweenRepositories(work func(shared, own *os.Root) error) error {
	if resolved, err := filepath.EvalSymlinks(c.maven.shared); err != nil || c.spec.Scope != "" && resolved != c.maven.shared {
		return cmp.Or(err, errors.New("the repository of Maven's downloads is a link"))
	}
	if resolved, err := filepath.EvalSymlinks(c.maven.own); err != nil || resolved != c.maven.own {
		return cmp.Or(err, errors.New("the side's Maven repository is a link"))
	}
	return betweenFolders(c.maven.shared, c.maven.own, work)
}

func mavenRepository(env []string) string {
	if flags := mavenRepositoryFlag.FindAllStringSubmatch(getenv(env, "MAVEN_OPTS"), -1); flags != nil {
		return flags[len(flags)-1][1]
	}
	home := getenv(env, "HOME")
	settings, _ := os.ReadFile(filepath.Join(home, ".m2", "settings.xml"))
	for _, match := range mavenRepositorySetting.FindAllStringSubmatch(string(settings), -1) {
		if dir := strings.ReplaceAll(match[1], "${user.home}", home); filepath.IsAbs(dir) {
			return dir
		}
	}
	return filepath.Join(home, ".m2", "repository")
}

// mavenArtifacts lists where in a repository the commit's POMs install to.
func (c *checkout) mavenArtifacts(committed inventory) (folders []string) {
	root, err := os.OpenRoot(c.dir())
	if err != nil {
		return nil
	}
	defer root.Close()
	for name := range committed {
		var pom struct {
			Group       string `xml:"groupId"`
			ParentGroup string `xml:"parent>groupId"`
			Artifact    string `xml:"artifactId"`
		}
		if path.Base(name) != "pom.xml" {
			continue
		}
		decoder := xml.NewDecoder(bytes.NewReader(readStart(root, name, 4<<20)))
		decoder.Strict = false
		decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // the ids are ASCII
		_ = decoder.Decode(&pom)                                                                         // the ids come early, and Maven reports a broken file
		if group := cmp.Or(pom.Group, pom.ParentGroup); group != "" && pom.Artifact != "" {
			folders = append(folders, strings.ReplaceAll(group, ".", "/")+"/"+pom.Artifact)
		}
	}
	return folders
}

func (m mavenLinks) leadsToPrivate(name string) bool {
	return slices.ContainsFunc(m.private, func(private string) bool { return strings.HasPrefix(private, name+"/") })
}

// link fills a folder of the side's repository.
func (m mavenLinks) link(shared, own *os.Root, dir string) (err error) {
	entries, _ := fs.ReadDir(shared.FS(), dir) // what cannot be read is downloaded again
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case slices.Contains(m.private, name) || !entry.IsDir():
		case m.leadsToPrivate(name):
			err = errors.Join(err, own.Mkdir(name, 0o755), m.link(shared, own, name))
		default:
			err = errors.Join(err, own.Symlink(filepath.Join(m.shared, name), name))
		}
	}
	return err
}

// shareMavenDownloads copies to the shared repository what the build downloaded where no link led.
func (c *checkout) shareMavenDownloads(ctx context.Context) {
	if len(c.maven.private) == 0 {
		return
	}
	// What is missed is downloaded again.
	_ = c.betweenRepositories(func(shared, own *os.Root) error {
		return fs.WalkDir(own.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || name == "." || c.maven.leadsToPrivate(name) {
				return err
			}
			if !slices.Contains(c.maven.private, name) {
				copyTree(ctx, own, shared, name)
			}
			return fs.SkipDir
		})
	})
}

// isDownload tells a dependency in the shared Maven repository from one of the project's own artifacts.
func (c *checkout) isDownload(path string) bool {
	name, inside := strings.CutPrefix(path, mavenRepository(c.spec.inherited())+"/")
	return inside && !slices.ContainsFunc(c.maven.private, func(private string) bool { return strings.HasPrefix(name, private+"/") })
}
