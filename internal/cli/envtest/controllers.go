package envtest

import (
	"fmt"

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
	list, source, err := readChoice(getenv, controllersVariable, dir, controllersFile)
	if err != nil {
		return nil, err
	}
	names, err := ParseControllers(list)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return names, nil
}
