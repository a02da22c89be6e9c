package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	keyFile = "loadgate.pem"
	// SettingsFile is written beside the key.
	SettingsFile = "loadgate.env"
)

// prepareDir finds out, before there is an App, whether its files can be written.
func prepareDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; give --dir a folder that you can write", err)
	}
	for _, name := range []string{keyFile, SettingsFile} {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, and may belong to another App; move it away, or give --dir another folder", path)
		}
	}
	probe, err := os.CreateTemp(dir, ".loadgate-")
	if err == nil {
		err = errors.Join(fill(probe, "probe"), os.Remove(probe.Name()))
	}
	if err != nil {
		return fmt.Errorf("%w; give --dir a folder that you can write", err)
	}
	return nil
}

// keep writes a new file that only its owner can read, and returns its path. The text cannot be
// had again, so when the name is taken or the folder fails, it settles for another.
func keep(dir, name, text string) (string, error) {
	var failures []error
	for _, create := range []func() (*os.File, error){
		func() (*os.File, error) {
			return os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		},
		func() (*os.File, error) { return os.CreateTemp(dir, "*-"+name) },
		func() (*os.File, error) { return os.CreateTemp("", "*-"+name) },
	} {
		file, err := create()
		if err == nil {
			if err = fill(file, text); err == nil {
				return file.Name(), nil
			}
			_ = os.Remove(file.Name())
		}
		failures = append(failures, err)
	}
	return "", errors.Join(failures...)
}

func fill(file *os.File, text string) error {
	_, err := file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func (p plan) settings(a app, keyPath string) string {
	return fmt.Sprintf(`LOADGATE_GITHUB_APP_ID=%d
LOADGATE_GITHUB_PRIVATE_KEY_FILE=%s
LOADGATE_GITHUB_WEBHOOK_SECRET=%s
LOADGATE_GITHUB_API_URL=%s
LOADGATE_PUBLIC_URL=%s
`, a.id, quote(keyPath), quote(a.hookSecret), quote(p.api.String()), quote(p.PublicURL))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// quote leaves a value bare where a shell allows it, since `docker --env-file` and kubectl take
// quotes for part of the value.
func quote(value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
