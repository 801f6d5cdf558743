//go:build linux

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These tests use plain folders in place of cgroups, so they check what is written and not what the kernel then does.
func fakeCgroup(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		if err := cgroup(folder).write(name, content); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func wantFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("%s has %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestOnlyACgroupOfKinshipsOwnIsTakenOver(t *testing.T) {
	for cause, files := range map[string]map[string]string{
		"not delegated":   {"cgroup.controllers": "memory pids\n", "cgroup.procs": "7\n"},
		"other processes": {"cgroup.controllers": "cpu memory\n", "cgroup.procs": "3\n7\n"},
	} {
		folder := fakeCgroup(t, files)
		err := takeOver(folder, 7)
		if entries, _ := os.ReadDir(folder); err == nil || !strings.Contains(err.Error(), cause) || len(entries) != len(files) {
			t.Errorf("%s: got %v, and the cgroup has %v", cause, err, entries)
		}
	}
	folder := fakeCgroup(t, map[string]string{"cgroup.controllers": "cpu memory\n", "cgroup.procs": "7\n"})
	if err := takeOver(folder, 7); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, folder, map[string]string{"kinship/cgroup.procs": "7", "cgroup.subtree_control": "+memory +cpu"})
}

func TestLimitsAreWrittenAndOOMKillsRead(t *testing.T) {
	group, err := cgroups{folder: t.TempDir()}.create("c", Limits{MemoryBytes: 64 << 20, MilliCPU: 250})
	if err != nil {
		t.Fatal(err)
	}
	wantFiles(t, string(group), map[string]string{"memory.max": "67108864", "cpu.max": "25000 100000"})
	if err := group.setLimits(Limits{MilliCPU: 1}); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, string(group), map[string]string{"memory.max": "max", "cpu.max": "1000 100000"})

	for events, want := range map[string]bool{"oom 1\noom_kill 0\n": false, "oom 1\noom_kill 2\noom_group_kill 1\n": true} {
		if got := cgroup(fakeCgroup(t, map[string]string{"memory.events": events})).sawOOMKill(); got != want {
			t.Errorf("%q: got %t", events, got)
		}
	}
}

func TestAnOOMKillDuringTheStartTakesTheWholeContainer(t *testing.T) {
	for events, kill := range map[string]string{"oom_kill 0\n": "", "oom_kill 1\n": "1"} {
		folder := fakeCgroup(t, map[string]string{"memory.events": events})
		cgroup(folder).groupOOMKills()
		wantFiles(t, folder, map[string]string{"memory.oom.group": "1", "cgroup.kill": kill})
	}
}

func TestReleaseKillsOnlyContainersAndMovesKinshipBack(t *testing.T) {
	folder := fakeCgroup(t, map[string]string{"cgroup.controllers": "cpu memory\n", "cgroup.procs": "7\n"})
	for _, name := range []string{"kinship", "container-1", "other"} {
		if err := os.Mkdir(filepath.Join(folder, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := takeOver(folder, 7); err != nil {
		t.Fatal(err)
	}
	cgroups{folder: folder}.release()
	wantFiles(t, folder, map[string]string{
		"cgroup.procs": "7", "cgroup.subtree_control": "-memory -cpu",
		"container-1/cgroup.kill": "1", "kinship/cgroup.kill": "", "other/cgroup.kill": "",
	})
}

func TestOnlyAnOrdinaryUserIsSentToTheUserInstanceOfSystemd(t *testing.T) {
	for uid, want := range map[int]bool{0: false, 1000: true} {
		if got := delegateCommand(uid); strings.Contains(got, "--user") != want {
			t.Errorf("uid %d: got %q", uid, got)
		}
	}
}
