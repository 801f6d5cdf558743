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
		return cgroups{missing: fmt.Errorf("%w: start Kinship with `systemd-run --user --scope -p Delegate=yes kinship ...`", err)}
	}
	return cgroups{folder: folder}
}

// takeOver prepares the cgroup of a process to have children with limits. It leaves alone a cgroup that has any other process.
func takeOver(folder string, pid int) error {
	read := func(name string) []string {
		content, _ := os.ReadFile(filepath.Join(folder, name)) // A file that cannot be read lists nothing.
		return strings.Fields(string(content))
	}
	controllers, self := read("cgroup.controllers"), strconv.Itoa(pid)
	if !slices.Contains(controllers, "memory") || !slices.Contains(controllers, "cpu") {
		return errors.New("the memory and cpu controllers are not delegated to Kinship's cgroup")
	}
	if !slices.Equal(read("cgroup.procs"), []string{self}) {
		return errors.New("other processes share Kinship's cgroup")
	}
	// A cgroup that passes controllers on to its children may have no process of its own.
	leaf := cgroup(filepath.Join(folder, "kinship"))
	if err := os.Mkdir(string(leaf), 0o755); err != nil {
		return err
	}
	if err := leaf.write("cgroup.procs", self); err != nil {
		return err
	}
	return cgroup(folder).write("cgroup.subtree_control", "+memory +cpu")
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
	// As under a kubelet, a container gets no swap, and an OOM kill takes all its processes.
	err := group.write("memory.swap.max", "0")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		err = nil // This kernel does not account for swap.
	}
	if err := errors.Join(err, group.write("memory.oom.group", "1"), group.setLimits(limits)); err != nil {
		group.remove()
		return "", err
	}
	return group, nil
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

// remove waits a little for dying processes. A cgroup that stays busy is removed with the one that was delegated.
func (c cgroup) remove() {
	if c == "" {
		return
	}
	for range 20 {
		if err := unix.Rmdir(string(c)); !errors.Is(err, unix.EBUSY) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}
