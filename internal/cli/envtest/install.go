// Package envtest implements the etcd, kube-apiserver and kubectl binaries that controller-runtime's envtest runs.
// Each is a copy of the kinship program, which chooses what to do by its executable's name.
package envtest

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Install writes the binaries into dir, replacing earlier ones. It leaves a real kubectl there, and
// changes nothing if it finds another etcd or kube-apiserver. The folder's API server will run the controllers,
// and be that version of Kubernetes, or the default if it is empty.
func Install(dir string, controllers []string, version string) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var names []string
	for _, name := range []string{etcdName, apiServerName, kubectlName} {
		path := filepath.Join(dir, name)
		switch _, err := os.Lstat(path); {
		case errors.Is(err, fs.ErrNotExist) || isKinship(path):
			names = append(names, name)
		case err != nil:
			return err
		case name != kubectlName:
			return fmt.Errorf("%s is not Kinship's, and would be lost: name another folder", path)
		}
	}
	staging, err := os.MkdirTemp(dir, ".kinship-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	// A link to the running program would change if someone copied another over that.
	program := filepath.Join(staging, "kinship")
	if err := copySelf(program); err != nil {
		return fmt.Errorf("copy the program: %w", err)
	}
	for _, name := range names {
		link := filepath.Join(staging, name)
		if err := os.Link(program, link); err != nil {
			return err
		}
		if err := os.Rename(link, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	list := strings.Join(controllers, ",")
	return errors.Join(saveChoice(dir, staging, controllersFile, list), saveChoice(dir, staging, versionFile, version))
}

func copySelf(to string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := os.Open(path)
	if err != nil {
		return err
	}
	defer self.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, self)
	return errors.Join(err, copied.Close())
}

// isKinship reports whether the file is a build of Kinship, of any version.
func isKinship(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false // Opening a pipe would block.
	}
	build, err := buildinfo.ReadFile(path)
	return err == nil && strings.HasPrefix(build.Path, "kinship.dev/kinship/")
}
