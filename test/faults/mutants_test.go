//go:build e2e

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// mutant is Kinship with one guard broken, by replacing text in a source file.
type mutant struct {
	name, file, guard, broken string
	// test must fail on it, with a message that matches complaint.
	test, complaint string
}

var mutants = []mutant{
	{
		name: "a deposed leader may write", file: "internal/storage/etcd/commit.go",
		guard: `if leader != "" {`, broken: `if false {`,
		test: "TestLateWritesOfADeposedLeader", complaint: `the old leader's return did harm.*`,
	},
	{
		name: "a replica reads without catching up", file: "internal/controlplane/storage.go",
		guard: `checks.CatchUp = c.etcd.CatchUp`, broken: `checks.CatchUp = nil`,
		test: "TestHistoryOnTwoReplicasWithFaults", complaint: `bad history: .*`,
	},
	{
		name: "a new collector ignores deletions under way", file: "internal/controller/garbagecollector/oversights.go",
		guard: `c.queue.Add(uid)`, broken: `if old != nil || !obj.Terminating { c.queue.Add(uid) }`,
		test: "TestKillDuringCascadesAndRollouts", complaint: `waiting for the work to end: .* but the plan says .*`,
	},
}

// overlay returns the path and the broken text of the mutant's file.
func (m mutant) overlay(t *testing.T) (path, text string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", m.file))
	must(t, err)
	source, err := os.ReadFile(path)
	must(t, err)
	if count := strings.Count(string(source), m.guard); count != 1 {
		t.Fatalf("%s has %q %d times, not once: update the mutant %q", m.file, m.guard, count, m.name)
	}
	return path, strings.Replace(string(source), m.guard, m.broken, 1)
}

func TestCheckerMutantsFitTheSource(t *testing.T) {
	for _, m := range mutants {
		m.overlay(t)
	}
}

func TestMutantsAreCaught(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			folder := t.TempDir()
			source, overlay, broken := filepath.Join(folder, "broken.go"), filepath.Join(folder, "overlay.json"), filepath.Join(folder, "kinship")
			path, text := m.overlay(t)
			replacements, err := json.Marshal(fields{"Replace": fields{path: source}})
			must(t, err)
			must(t, os.WriteFile(source, []byte(text), 0o600))
			must(t, os.WriteFile(overlay, replacements, 0o600))
			must(t, build(broken, "-overlay", overlay))

			output, err := exec.Command(os.Args[0], "-test.run", "^"+m.test+"$", "-kinship", broken, "-etcd", *etcdProgram,
				"-seed", fmt.Sprint(*firstSeed), "-wait-timeout", waitTimeout.String()).CombinedOutput()
			complaint := regexp.MustCompile(m.complaint).Find(output)
			if err == nil || complaint == nil {
				t.Fatalf("%s should fail with %q:\n%s", m.test, m.complaint, output)
			}
			t.Logf("%s: %s", m.test, complaint)
		})
	}
}
