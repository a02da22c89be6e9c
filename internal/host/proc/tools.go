package proc

import (
	"cmp"
	"os"
	"path/filepath"
)

// ToolsDir is where scripts/install-tools.sh links the programs that loadgate needs. It is searched after PATH.
func ToolsDir() string {
	dataHome := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "share"))
	return filepath.Join(dataHome, "loadgate", "tools", "bin")
}
