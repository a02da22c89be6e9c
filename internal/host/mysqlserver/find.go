package mysqlserver

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/loadgate/loadgate/internal/host/proc"
)

// ErrNotInstalled says that the machine has neither a MariaDB nor a MySQL server.
var ErrNotInstalled = errors.New("no MariaDB or MySQL server is installed: install one with `apt-get install mariadb-server-core`, " +
	"`brew install mariadb` or `conda install -c conda-forge mysql-server`, or put its mariadbd or mysqld on PATH")

// installFolders are where package managers put the server without adding it to a user's PATH.
var installFolders = []string{"/usr/sbin", "/usr/libexec", "/usr/local/mysql/bin"}

// Installation is a server's programs.
type Installation struct {
	Server string
	// installer makes a data folder for MariaDB. It is empty for MySQL, whose server does that itself.
	installer string
}

// Find returns the first server on PATH, or else in the usual folders.
func Find() (Installation, error) {
	for _, dir := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), []string{proc.ToolsDir()}, installFolders) {
		if server := program(dir, "mariadbd"); server != "" {
			if installer := program(filepath.Join(filepath.Dir(server), "..", "bin"), "mariadb-install-db"); installer != "" {
				return Installation{server, installer}, nil
			}
		} else if server := program(dir, "mysqld"); server != "" {
			return Installation{Server: server}, nil
		}
	}
	return Installation{}, ErrNotInstalled
}

// program returns the path without links, or "" when dir has no such program.
func program(dir, name string) string {
	path, err := exec.LookPath(filepath.Join(dir, name))
	if err != nil || !filepath.IsAbs(path) {
		return ""
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func (i Installation) isMariaDB() bool { return i.installer != "" }
