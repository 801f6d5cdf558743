//go:build linux

package process

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kinship.dev/kinship/internal/kubelet/images"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// This file has what stands in for an image when containers run the host's programs.
const (
	// programFolder is where a container finds its image's program.
	programFolder = "/opt/image"
	// hostUser is the user and group of a container that names none.
	hostUser = 1000
	hostHome = "/home/app"
)

// Programs maps the names of images to absolute paths of programs.
type Programs map[string]string

// ParsePrograms reads entries of the form NAME=PROGRAM.
func ParsePrograms(entries []string) (Programs, error) {
	programs := Programs{}
	for _, entry := range entries {
		name, program, _ := strings.Cut(entry, "=")
		if name == "" || program == "" {
			return nil, fmt.Errorf("%q is not NAME=PROGRAM, such as controller=./bin/manager", entry)
		}
		if programs[name] != "" {
			return nil, fmt.Errorf("the image %q is given twice", name)
		}
		program, err := exec.LookPath(program)
		if err == nil {
			programs[name], err = filepath.Abs(program)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return programs, nil
}

// program returns the path of an image's program, or nothing. A name without a tag or digest stands for them all.
func (programs Programs) program(image string) string {
	tagged, _, _ := strings.Cut(image, "@")
	bare := tagged
	if colon := strings.LastIndexByte(tagged, ':'); colon > strings.LastIndexByte(tagged, '/') {
		bare = tagged[:colon]
	}
	for _, name := range []string{image, tagged, bare} {
		if programs[name] != "" {
			return programs[name]
		}
	}
	return ""
}

// locate points a command at its image's program if it has that name, whatever folder the real image keeps it in.
func (programs Programs) locate(image string, command []string) []string {
	program := programs.program(image)
	if program != "" && len(command) > 0 && path.Base(command[0]) == path.Base(program) {
		return slices.Concat([]string{inImage(program)}, command[1:])
	}
	return command
}

func inImage(program string) string { return path.Join(programFolder, path.Base(program)) }

// image returns the config that an image would have had.
func (programs Programs) image(name string) images.Image {
	config := images.Config{User: strconv.Itoa(hostUser), Env: []string{"PATH=" + programFolder + ":" + defaultPath}}
	if program := programs.program(name); program != "" {
		config.Entrypoint = []string{program}
	}
	return images.Image{Config: config}
}

// complete gives a container the host's programs, its image's program, and the accounts that programs expect in /etc.
func (programs Programs) complete(spec *sandbox.Spec, image, containerFolder string) error {
	// The host's setuid programs must not raise anyone's privileges.
	spec.HostPrograms, spec.NoNewPrivileges = true, true
	// Only a container that is meant to be attached to needs its streams apart.
	spec.CombineOutput = !spec.Stdin
	spec.Files["/etc/passwd"] = fmt.Sprintf("root:x:0:0::%s:/bin/sh\napp:x:%d:%d::%[1]s:/bin/sh\n", hostHome, spec.User.UID, spec.User.GID)
	spec.Files["/etc/group"] = fmt.Sprintf("root:x:0:\napp:x:%d:\n", spec.User.GID)
	spec.Files[hostHome+"/.profile"] = "" // This makes the home folder.
	program := programs.program(image)
	if program == "" {
		return nil
	}
	source, err := executableByAll(program, filepath.Join(containerFolder, "program"))
	if err != nil {
		return fmt.Errorf("the program for the image %q: %w", image, err)
	}
	spec.Command = programs.locate(image, spec.Command)
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: source, Target: inImage(program), ReadOnly: true})
	return nil
}

// executableByAll returns the program's path or, if other users may not run it, makes a copy that they may.
func executableByAll(program, copyPath string) (string, error) {
	info, err := os.Stat(program)
	if err != nil || info.Mode()&0o055 == 0o055 {
		return program, err
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	return copyPath, replaceFile(copyPath, content, 0o755)
}
