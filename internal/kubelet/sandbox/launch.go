//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Spec describes a sandbox. Its program is the first process of a PID namespace, as a container's is.
type Spec struct {
	Command []string
	Env     map[string]string
	// Dir is made if it does not exist. The default is the root.
	Dir      string
	Hostname string
	// UID and GID are what the program believes that it is. To the host it is this user.
	UID, GID int64
	Network  *Network
	// Files are contents by absolute path, of which the sandbox gets its own copy.
	Files        map[string]string
	Mounts       []Mount
	ReadOnlyRoot bool
	// Output gets standard output and standard error, in the order in which they were written.
	Output io.Writer
}

// launch gathers bubblewrap's options, and the files that they name by number.
type launch struct {
	options []string
	files   []*os.File
}

func (l *launch) add(options ...string) { l.options = append(l.options, options...) }

// pass returns the number that a file will have. The launch closes it.
func (l *launch) pass(file *os.File) string {
	l.files = append(l.files, file)
	return strconv.Itoa(len(l.files) + 2)
}

func (l *launch) passText(text string) (string, error) {
	fd, err := unix.MemfdCreate("kinship", unix.MFD_CLOEXEC)
	if err != nil {
		return "", os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "text")
	_, err = file.WriteAt([]byte(text), 0)
	return l.pass(file), err
}

// passOptions keeps the options, which hold Secrets, out of the host's list of processes.
func (l *launch) passOptions() (string, error) {
	// A NUL would end one option and begin another.
	if slices.ContainsFunc(l.options, func(option string) bool { return strings.Contains(option, "\x00") }) {
		return "", errors.New("a variable, path or name holds a NUL byte")
	}
	return l.passText(strings.Join(l.options, "\x00") + "\x00")
}

func (l *launch) describe(spec Spec, host system) error {
	l.add("--unshare-user", "--disable-userns", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--as-pid-1", "--cap-drop", "ALL", "--new-session", "--hostname", spec.Hostname,
		"--uid", strconv.FormatInt(spec.UID, 10), "--gid", strconv.FormatInt(spec.GID, 10),
		"--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--dir", "/tmp", "--perms", "1777", "--dir", "/var/tmp",
		"--dir", "/etc", "--dir", "/run", "--symlink", "../run", "/var/run")
	// If this user is root, the host's settings would ask for nothing more.
	l.add("--ro-bind", "/proc/sys", "/proc/sys")
	l.add(host...)
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		l.add("--setenv", name, spec.Env[name])
	}
	for path, content := range spec.Files {
		number, err := l.passText(content)
		if err != nil {
			return err
		}
		l.add("--perms", "0644", "--file", number, path)
	}

	mounts := slices.Clone(spec.Mounts)
	for i := range mounts {
		mounts[i].Target = withoutVarRun(mounts[i].Target)
	}
	slices.SortStableFunc(mounts, func(a, b Mount) int { return cmp.Compare(a.Target, b.Target) })
	dir := withoutVarRun(cmp.Or(spec.Dir, "/"))
	rebuild, seal, err := makeRoom(append(slices.Clip(mounts), Mount{Target: dir}))
	if err != nil {
		return err
	}
	l.add(rebuild...)
	if err := l.addMounts(mounts); err != nil {
		return err
	}
	if err := makePoint(dir, true, mounts); err != nil {
		return MountError{fmt.Errorf("cannot make the working folder %q: %w", dir, err)}
	}
	l.add("--dir", dir, "--chdir", dir)
	l.add(seal...)
	if spec.ReadOnlyRoot {
		l.add("--remount-ro", "/")
	}
	return nil
}

// withoutVarRun resolves the one link that a path into a sandbox usually has.
func withoutVarRun(path string) string {
	if isWithin(path, "/var/run") {
		return strings.TrimPrefix(path, "/var")
	}
	return path
}
