package main

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	// insideMachine is a variable that the reference machine sets for its command.
	insideMachine = "REFERENCE_MACHINE"
	// testUser runs the rootless target's cases when the driver is root.
	testUser = "kinship-test"
)

// rerunInMachine replaces the driver with the reference machine, which runs the same command line again inside its namespaces.
// It returns only on failure.
func rerunInMachine(o options) error {
	script := filepath.Join(o.dir, "reference/reference-machine")
	home, err := output(exec.Command(script, "install"))
	if err != nil {
		return err
	}
	// The images are built again, in case build-images has changed since the machine was installed.
	home = strings.TrimSpace(home)
	build := exec.Command(filepath.Join(o.dir, "node/build-images"), filepath.Join(home, "scenario-images"))
	build.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+":"+filepath.Join(home, "debian/bin"))
	archives, err := buildImages(build)
	if err != nil {
		return err
	}
	return syscall.Exec(script, slices.Concat([]string{script}, archives, []string{"--"}, os.Args), os.Environ())
}

// buildImages runs a build-images command, and returns the archives in the folder that is its argument.
func buildImages(build *exec.Cmd) ([]string, error) {
	if _, err := output(build); err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(build.Args[1], "*.tar"))
}

// startContainers gives each case a Kinship that runs the scenarios' images. They share an image cache, which is not the user's.
func startContainers(ctx context.Context, w *workspace, _ testCase) (cluster, error) {
	archives, err := buildImages(command(ctx, w.path("node/build-images"), filepath.Join(w.temp, "images")))
	if err != nil {
		return cluster{}, err
	}
	flags := []string{"--runtime", "container", "--offline"}
	for _, archive := range archives {
		flags = append(flags, "--load", archive)
	}
	c := kinshipRun(func(string) []string { return flags })
	return c.under("env", "XDG_CACHE_HOME="+filepath.Join(w.home(), ".cache")), nil
}

// startRootless is startContainers for an ordinary user with subordinate IDs: the driver's own, or testUser if the driver is root.
func startRootless(ctx context.Context, w *workspace, first testCase) (cluster, error) {
	c, err := startContainers(ctx, w, first)
	if err != nil || os.Geteuid() != 0 {
		return c, err
	}
	if _, err := user.Lookup(testUser); err != nil {
		// useradd gives a new user a range of subordinate IDs.
		if _, err := output(command(ctx, "useradd", "--no-create-home", "--user-group", testUser)); err != nil {
			return cluster{}, err
		}
	}
	// The user may be unable to read the checkout or root's programs, so it gets copies.
	const share = `cp -L "$(command -v kinship)" "$1/kinship" && mv "$1/kinship" "$1/bin" &&
		cp -L "$(command -v kubectl)" "$1/bin" && mkdir "$1/test" "$3" && cp -r "$2"/{node,run-scenarios,scenario-lib.sh} "$1/test" &&
		chmod -R a+rX "$1" && chown "$4:" "$3"`
	if _, err := output(command(ctx, "bash", "-c", share, "-", w.temp, w.dir, w.home(), testUser)); err != nil {
		return cluster{}, err
	}
	asUser := c.under("setpriv", "--reuid", testUser, "--regid", testUser, "--init-groups",
		"env", "-C", w.home(), "-u", "XDG_RUNTIME_DIR", "HOME="+w.home(), "USER="+testUser, "LOGNAME="+testUser)
	c.wrap = func(tc testCase, dir string) []string {
		tc.command = slices.Clone(tc.command)
		for i, arg := range tc.command {
			tc.command[i] = strings.Replace(arg, w.dir, filepath.Join(w.temp, "test"), 1)
		}
		return asUser.wrap(tc, dir)
	}
	return c, nil
}

// home is the home folder of the cases that run containers.
func (w *workspace) home() string { return filepath.Join(w.temp, "home") }

// under returns the cluster with a prefix, such as env, before each command line.
func (c cluster) under(prefix ...string) cluster {
	return cluster{stop: c.stop, wrap: func(tc testCase, dir string) []string { return slices.Concat(prefix, c.wrap(tc, dir)) }}
}
