package envtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kinship.dev/kinship/internal/controller"
)

const (
	controllersVariable = "KINSHIP_CONTROLLERS"
	// controllersFile, beside the binaries, holds the list that was given to "kinship assets --controllers".
	controllersFile = "kinship-controllers"
)

// ParseControllers reads a comma-separated list as "kinship up --controllers" takes it, in which "all" and "none" may also stand.
func ParseControllers(list string) ([]string, error) {
	var names []string
	for _, name := range splitList(list) {
		switch name {
		case "none":
		case "all":
			names = append(names, "*")
		default:
			names = append(names, name)
		}
	}
	_, err := controller.Select(names)
	return names, err
}

// chooseControllers returns the controllers that the environment names, or else those of the folder that holds the binaries.
func chooseControllers(getenv func(string) string, dir string) ([]string, error) {
	source, list := controllersVariable, strings.TrimSpace(getenv(controllersVariable))
	if list == "" {
		source = filepath.Join(dir, controllersFile)
		saved, err := os.ReadFile(source)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		list = strings.TrimSpace(string(saved))
	}
	names, err := ParseControllers(list)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return names, nil
}

// saveControllers records the folder's controllers. It prepares the file in staging, so that a running suite never reads half of it.
func saveControllers(dir, staging string, names []string) error {
	path := filepath.Join(dir, controllersFile)
	if len(names) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	staged := filepath.Join(staging, controllersFile)
	if err := os.WriteFile(staged, []byte(strings.Join(names, ",")+"\n"), 0o644); err != nil {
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
