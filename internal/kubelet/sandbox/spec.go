//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// ociVersion is the newest that Debian 12's crun accepts.
const ociVersion = "1.0.2"

// Spec describes a container.
type Spec struct {
	Command []string
	// Env has entries of the form NAME=VALUE.
	Env []string
	// Dir is made if it does not exist. The default is the root.
	Dir  string
	User User
	// Capabilities have names such as CAP_CHOWN.
	Capabilities    []string
	NoNewPrivileges bool

	// Layers are an image's, topmost first. Without them the root is an empty folder in memory, which belongs to User.
	Layers []string
	// HostPrograms adds the host's /usr, /bin, /sbin and /lib*, read-only.
	HostPrograms bool
	ReadOnlyRoot bool
	// ImageVolumes are folders of the root that stay writable under ReadOnlyRoot.
	ImageVolumes []string
	// Files are contents by absolute path. The container gets its own copy of each.
	Files  map[string]string
	Mounts []Mount

	// Target, unless it is nil, is a container whose PID namespace this one joins.
	Target *Process `json:"-"`
	Limits Limits

	// Stdin keeps standard input open, for [Process.Input]. Terminal joins all three streams in a terminal, whose output goes to Stdout.
	Stdin, Terminal bool
	// CombineOutput sends standard error to Stdout too, which keeps both in the order in which they were written.
	CombineOutput bool
	// Stdout and Stderr may be nil. They are written from different goroutines.
	Stdout, Stderr io.Writer `json:"-"`
}

// User is whom a container runs as.
type User struct {
	UID, GID int
	Groups   []int
	// Unmapped treats the user as one whose id is not mapped. See [IDs.Maps].
	Unmapped bool
}

// Maps reports whether the user and all its groups are among the ids.
//
// A container whose user is not still runs, but as the only id of a nested user namespace: it sees its own user and group, has no
// supplementary groups, and owns every file that belongs to root.
func (ids IDs) Maps(u User) bool {
	return !u.Unmapped && slices.Max(append([]int{u.UID, u.GID}, u.Groups...)) < ids.Count
}

// process returns the OCI description of the container's own process.
func (s Spec) process(ids IDs) (specs.Process, error) {
	hasNUL := func(text string) bool { return strings.Contains(text, "\x00") }
	if slices.ContainsFunc(slices.Concat(s.Command, s.Env, []string{s.Dir}), hasNUL) {
		return specs.Process{}, errors.New("an argument, a variable or the working directory contains a NUL byte")
	}
	process := specs.Process{
		Args: s.Command, Env: s.Env, Cwd: cmp.Or(s.Dir, "/"), Terminal: s.Terminal, NoNewPrivileges: s.NoNewPrivileges,
		User:         specs.User{UID: uint32(s.User.UID), GID: uint32(s.User.GID)},
		Capabilities: &specs.LinuxCapabilities{Bounding: s.Capabilities, Effective: s.Capabilities, Permitted: s.Capabilities},
	}
	if ids.Maps(s.User) && ids.Count > 1 {
		for _, group := range s.User.Groups {
			process.User.AdditionalGids = append(process.User.AdditionalGids, uint32(group))
		}
	}
	if s.Terminal && !slices.ContainsFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, "TERM=") }) {
		process.Env = append(slices.Clip(s.Env), "TERM=xterm")
	}
	return process, nil
}

// config returns the OCI config of a container, without its root and volumes. joined has the paths of the namespaces that it shares.
func (s Spec) config(ids IDs, joined map[specs.LinuxNamespaceType]string) (*specs.Spec, error) {
	process, err := s.process(ids)
	if err != nil {
		return nil, err
	}
	// These are the paths that Kubernetes hides or protects under the default procMount.
	linux := &specs.Linux{
		MaskedPaths: []string{
			"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug",
			"/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/devices/virtual/powercap", "/sys/firmware",
		},
		ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
	}
	// Containers share these devices with the host. On a read-only mount they can still be written, but not given another mode or owner.
	linux.ReadonlyPaths = append(linux.ReadonlyPaths, "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
	for _, kind := range []specs.LinuxNamespaceType{
		specs.MountNamespace, specs.PIDNamespace, specs.NetworkNamespace, specs.IPCNamespace, specs.UTSNamespace, specs.CgroupNamespace,
	} {
		linux.Namespaces = append(linux.Namespaces, specs.LinuxNamespace{Type: kind, Path: joined[kind]})
	}
	if !ids.Maps(s.User) {
		if joined[specs.PIDNamespace] != "" {
			return nil, errors.New("this user cannot share a process namespace, since its id is not mapped: " + ids.Advice())
		}
		linux.Namespaces = append(linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
		linux.UIDMappings = []specs.LinuxIDMapping{{ContainerID: process.User.UID, Size: 1}}
		linux.GIDMappings = []specs.LinuxIDMapping{{ContainerID: process.User.GID, Size: 1}}
	}
	return &specs.Spec{Version: ociVersion, Process: &process, Linux: linux, Mounts: s.kernelMounts(ids)}, nil
}

func (s Spec) kernelMounts(ids IDs) []specs.Mount {
	mount := func(kind, target, options string) specs.Mount {
		return specs.Mount{Type: kind, Source: kind, Destination: target, Options: strings.Split(options, ",")}
	}
	const ttyGroup = 5
	terminals := "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620"
	if ids.Maps(s.User) && ids.Count > ttyGroup {
		terminals += ",gid=5"
	}
	mounts := []specs.Mount{
		mount("proc", "/proc", "nosuid,noexec,nodev"),
		mount("tmpfs", "/dev", "nosuid,strictatime,mode=755,size=65536k"),
		mount("devpts", "/dev/pts", terminals),
	}
	// A nested user namespace does not own the Pod's IPC and network namespaces, so it may not mount their file systems.
	if ids.Maps(s.User) {
		mounts = append(mounts, mount("mqueue", "/dev/mqueue", "nosuid,noexec,nodev"))
		if len(s.Layers) > 0 {
			mounts = append(mounts, mount("sysfs", "/sys", "nosuid,noexec,nodev,ro"))
		}
	}
	return mounts
}
