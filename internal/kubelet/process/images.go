//go:build linux

package process

import (
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// imageFolder is where a container finds its image's program.
const imageFolder = "/opt/image"

// Images maps the names of images to absolute paths of programs.
type Images map[string]string

// ParseImages reads entries of the form NAME=PROGRAM.
func ParseImages(entries []string) (Images, error) {
	images := Images{}
	for _, entry := range entries {
		name, program, _ := strings.Cut(entry, "=")
		if name == "" || program == "" {
			return nil, fmt.Errorf("%q is not NAME=PROGRAM, such as controller=./bin/manager", entry)
		}
		if images[name] != "" {
			return nil, fmt.Errorf("the image %q is given twice", name)
		}
		program, err := exec.LookPath(program)
		if err == nil {
			images[name], err = filepath.Abs(program)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return images, nil
}

// program returns nothing for an unknown image. A name without a tag or digest stands for them all.
func (images Images) program(image string) string {
	tagged, _, _ := strings.Cut(image, "@")
	bare := tagged
	if colon := strings.LastIndexByte(tagged, ':'); colon > strings.LastIndexByte(tagged, '/') {
		bare = tagged[:colon]
	}
	for _, name := range []string{image, tagged, bare} {
		if images[name] != "" {
			return images[name]
		}
	}
	return ""
}

// locate points a command at its image's program if it has that name, whatever folder the real image keeps it in.
func (images Images) locate(image string, command []string) []string {
	if program := images.program(image); program != "" && len(command) > 0 && path.Base(command[0]) == path.Base(program) {
		return slices.Concat([]string{inImage(program)}, command[1:])
	}
	return command
}

func inImage(program string) string { return path.Join(imageFolder, path.Base(program)) }
