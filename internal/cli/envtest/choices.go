package envtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// readChoice returns the value of an environment variable, or else what "kinship assets" saved in a file beside the binaries.
// source names the one that it read.
func readChoice(getenv func(string) string, variable, dir, file string) (value, source string, err error) {
	if value = strings.TrimSpace(getenv(variable)); value != "" {
		return value, variable, nil
	}
	source = filepath.Join(dir, file)
	saved, err := os.ReadFile(source)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return strings.TrimSpace(string(saved)), source, err
}

// saveChoice writes a file for readChoice, or removes it if the value is empty. It prepares the file in staging, so that a
// running suite never reads half of it.
func saveChoice(dir, staging, file, value string) error {
	path := filepath.Join(dir, file)
	if value == "" {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	staged := filepath.Join(staging, file)
	if err := os.WriteFile(staged, []byte(value+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(staged, path)
}

// ownFolder returns the folder that holds this binary.
func ownFolder() (string, error) {
	path, err := os.Executable()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return filepath.Dir(path), err
}
