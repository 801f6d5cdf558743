//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// ownCgroup holds Kinship's own processes. Each container's cgroup is beside it, and has a name that starts with containerPrefix.
	ownCgroup, containerPrefix = "kinship", "container"
	// cpuPeriod and minCPUQuota are a kubelet's, in microseconds.
	cpuPeriod, minCPUQuota = 100_000, 1000
)

// Limits are a container's resource limits. Zero means no limit.
type Limits struct{ MemoryBytes, MilliCPU int64 }

// cgroups is the cgroup v2 subtree that has been delegated to Kinship.
type cgroups struct {
	folder string
	// missing is why there is none, or nil.
	missing error
}

// LimitsError says why Limits have no effect on this machine, or is nil if they hold.
func (h *Host) LimitsError() error { return h.cgroups.missing }

func hasCgroupV2() bool {
	var info unix.Statfs_t
	return unix.Statfs(cgroupRoot, &info) == nil && info.Type == unix.CGROUP2_SUPER_MAGIC
}

func findCgroups() cgroups {
	if !hasCgroupV2() {
		return cgroups{missing: errors.New("this machine does not use cgroup v2")}
	}
	membership, err := os.ReadFile("/proc/self/cgroup")
	_, own, _ := strings.Cut(string(membership), "0::")
	folder := filepath.Join(cgroupRoot, strings.TrimSpace(own))
	if err == nil {
		err = takeOver(folder, os.Getpid())
	}
	if err != nil {
		return cgroups{missing: fmt.Errorf("%w: start Kinship with `%s kinship ...`", err, delegateCommand(os.Geteuid()))}
	}
	return cgroups{folder: folder}
}

// delegateCommand returns the command that gives a program a delegated cgroup. Under sudo, root has no user instance of systemd.
func delegateCommand(uid int) string {
	if uid == 0 {
		return "systemd-run --scope -p Delegate=yes"
	}
	return "systemd-run --user --scope -p Delegate=yes"
}

// takeOver prepares the cgroup of a process to have children with limits. It leaves alone a cgroup that has any other process.
func takeOver(folder string, pid int) error {
	group := cgroup(folder)
	controllers, self := group.list("cgroup.controllers"), strconv.Itoa(pid)
	if !slices.Contains(controllers, "memory") || !slices.Contains(controllers, "cpu") {
		return errors.New("the memory and cpu controllers are not delegated to Kinship's cgroup")
	}
	if !slices.Equal(group.list("cgroup.procs"), []string{self}) {
		return errors.New("other processes share Kinship's cgroup")
	}
	// A cgroup that passes controllers on to its children may have no process of its own.
	leaf := cgroup(filepath.Join(folder, ownCgroup))
	// It exists already if Kinship was killed here before, and the command of `kinship run` outlived it.
	if err := os.MkdirAll(string(leaf), 0o755); err != nil {
		return fmt.Errorf("cannot create a cgroup below Kinship's: %w", err)
	}
	err := leaf.write("cgroup.procs", self)
	if err == nil {
		err = group.write("cgroup.subtree_control", "+memory +cpu")
	}
	if err != nil {
		cgroups{folder: folder}.release()
	}
	return err
}

// release kills all containers and undoes takeOver. Until then, no process can join the delegated cgroup.
//
// The keeper calls it as it exits, in case Kinship was killed. It can move only itself, so Kinship calls it again afterwards.
// Errors are ignored, since whoever delegated the cgroup removes all that is left in it.
func (c cgroups) release() {
	if c.folder == "" {
		return
	}
	entries, _ := os.ReadDir(c.folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), containerPrefix+"-") {
			cgroup(filepath.Join(c.folder, entry.Name())).remove()
		}
	}
	group, leaf := cgroup(c.folder), cgroup(filepath.Join(c.folder, ownCgroup))
	_ = group.write("cgroup.subtree_control", "-memory -cpu")
	for _, pid := range leaf.list("cgroup.procs") {
		_ = group.write("cgroup.procs", pid)
	}
	_ = unix.Rmdir(string(leaf))
}

// cgroup is the folder of one container's cgroup. It is empty if no cgroups are delegated, and its methods then do nothing.
type cgroup string

func (c cgroups) create(name string, limits Limits) (cgroup, error) {
	if c.missing != nil {
		return "", nil
	}
	group := cgroup(filepath.Join(c.folder, name))
	if err := os.Mkdir(string(group), 0o755); err != nil {
		return "", err
	}
	// As under a kubelet, a container gets no swap.
	err := group.write("memory.swap.max", "0")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		err = nil // This kernel does not account for swap.
	}
	if err := errors.Join(err, group.setLimits(limits)); err != nil {
		group.remove()
		return "", err
	}
	return group, nil
}

// list returns the words in one of the cgroup's files, or none if it cannot be read.
func (c cgroup) list(name string) []string {
	content, _ := os.ReadFile(filepath.Join(string(c), name))
	return strings.Fields(string(content))
}

func (c cgroup) write(name, value string) error {
	return os.WriteFile(filepath.Join(string(c), name), []byte(value), 0o644)
}

func (c cgroup) setLimits(limits Limits) error {
	if c == "" {
		return nil
	}
	memory, quota := "max", "max"
	if limits.MemoryBytes > 0 {
		memory = strconv.FormatInt(limits.MemoryBytes, 10)
	}
	if limits.MilliCPU > 0 {
		quota = strconv.FormatInt(max(limits.MilliCPU*cpuPeriod/1000, minCPUQuota), 10)
	}
	return errors.Join(c.write("memory.max", memory), c.write("cpu.max", fmt.Sprint(quota, " ", cpuPeriod)))
}

// groupOOMKills makes an OOM kill take all the container's processes, as under a kubelet. It is called once crun has left the
// cgroup, or a program that runs out of memory at once would take crun with it, and seem never to have started.
func (c cgroup) groupOOMKills() {
	if c == "" {
		return
	}
	_ = c.write("memory.oom.group", "1") // It is writable if memory.max was.
	if c.sawOOMKill() {
		c.kill()
	}
}

// kill kills all the cgroup's processes. Before Linux 5.14, it does nothing.
func (c cgroup) kill() { _ = c.write("cgroup.kill", "1") }

func (c cgroup) sawOOMKill() bool {
	if c == "" {
		return false
	}
	events, _ := os.ReadFile(filepath.Join(string(c), "memory.events")) // Without it, no kill is known of.
	for line := range strings.Lines(string(events)) {
		if count, found := strings.CutPrefix(strings.TrimSpace(line), "oom_kill "); found {
			return count != "0"
		}
	}
	return false
}

// remove kills the cgroup's processes, and waits a little for them to die. A cgroup that stays busy is left to release.
func (c cgroup) remove() {
	if c == "" {
		return
	}
	// In a shared PID namespace, a container's other processes outlive its main one.
	c.kill()
	for range 20 {
		if err := unix.Rmdir(string(c)); !errors.Is(err, unix.EBUSY) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}
