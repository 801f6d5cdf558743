// Package dumps checks the program's answers against what a real cluster did.
package dumps

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"kinship.dev/kinship/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kinship": func() { os.Exit(cli.Main()) }})
}

type entry struct{ Code, Object, Severity string }

type cause struct {
	entry
	Advice []struct {
		Risk, Command string
		Effect        json.RawMessage
	}
}

type question struct {
	Target, Namespace, Cascade      string
	Causes                          []entry
	Deleted, Orphaned, Stuck, Later []string
	Goes, Warns                     []string
	DoesNotWarn                     []string `json:"does_not_warn"`
	wording
	Steps []struct {
		Command string
		wording
	}
}

// wording is text that an answer must have, and text that it must not.
type wording struct {
	Says       []string
	DoesNotSay []string `json:"does_not_say"`
}

func (w wording) check(t *testing.T, what, text string) {
	t.Helper()
	for _, word := range slices.Concat(w.Says, w.DoesNotSay) {
		if want := slices.Contains(w.Says, word); strings.Contains(text, word) != want {
			t.Errorf("%s: whether it says %q should be %t:\n%s", what, word, want, text)
		}
	}
}

func (q question) arguments(command string) []string {
	if q.Namespace == "" {
		return []string{command, q.Target}
	}
	return []string{command, q.Target, "-n", q.Namespace}
}

// A dumpCase is one folder. A list that expect.json leaves out is nil, and asserts nothing.
type dumpCase struct {
	folder string
	// Staged means that no cluster was in this state, and that the answers may need controllers which Kinship lacks.
	Staged bool
	// From is the dump's path in the folder, and Complete whether it is read with --complete.
	From      string
	Complete  bool
	Why, Plan []question
	Audit     []entry
}

const listFile = "cluster.yaml"

func eachCase(t *testing.T, applies func(dumpCase) bool, check func(*testing.T, dumpCase)) {
	files, err := filepath.Glob("*/expect.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d cases: %v", len(files), err)
	}
	for _, file := range files {
		c := dumpCase{folder: filepath.Dir(file), From: listFile, Complete: true}
		content, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(content, &c)
		}
		if err != nil {
			t.Fatalf("read %s: %v", file, err)
		}
		if applies(c) {
			t.Run(c.folder, func(t *testing.T) {
				t.Parallel()
				check(t, c)
			})
		}
	}
}

// ask runs the program on the case's dump, and decodes its answer. It returns the answer's text.
func (c dumpCase) ask(t *testing.T, answer any, args ...string) string {
	t.Helper()
	args = append(args, "--from", filepath.Join(c.folder, c.From), "--complete="+strconv.FormatBool(c.Complete), "-o", "json")
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "kinship", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, answer)
	}
	if err != nil {
		t.Fatalf("kinship %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

func coded(entries []entry) []string {
	var lines []string
	for _, e := range entries {
		lines = append(lines, e.Code+" "+e.Object)
	}
	return lines
}

func wantSet(t *testing.T, what string, want, got []string) {
	t.Helper()
	set := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	if diff := cmp.Diff(set(want), set(got)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestWhy(t *testing.T) {
	eachCase(t, func(c dumpCase) bool { return c.Why != nil }, func(t *testing.T, c dumpCase) {
		for _, q := range c.Why {
			var got struct{ Causes []cause }
			q.check(t, q.Target, c.ask(t, &got, q.arguments("why")...))
			var causes []entry
			for _, each := range got.Causes {
				causes = append(causes, each.entry)
			}
			wantSet(t, q.Target, coded(q.Causes), coded(causes))
			for _, want := range q.Steps {
				found := stepsWith(got.Causes, want.Command)
				if found == "" {
					t.Errorf("%s: no command has %q", q.Target, want.Command)
				}
				want.check(t, "the step with "+want.Command, found)
			}
		}
	})
}

// stepsWith returns the risks and effects of the steps whose commands have some text.
func stepsWith(causes []cause, command string) (found string) {
	for _, c := range causes {
		for _, step := range c.Advice {
			if strings.Contains(step.Command, command) {
				found += step.Risk + string(step.Effect)
			}
		}
	}
	return found
}

func TestPlan(t *testing.T) {
	eachCase(t, func(c dumpCase) bool { return c.Plan != nil }, func(t *testing.T, c dumpCase) {
		for _, q := range c.Plan {
			var got struct{ Deleted, Orphaned, Stuck, Later, Warnings []entry }
			q.check(t, q.Target, c.ask(t, &got, append(q.arguments("plan"), "--cascade="+q.Cascade)...))
			wantObjects(t, q.Target+": goes", q.Goes, slices.Concat(got.Deleted, got.Stuck, got.Later))
			for _, code := range slices.Concat(q.Warns, q.DoesNotWarn) {
				if want := slices.Contains(q.Warns, code); slices.ContainsFunc(got.Warnings, func(e entry) bool { return e.Code == code }) != want {
					t.Errorf("%s: whether it warns of %s should be %t: %v", q.Target, code, want, got.Warnings)
				}
			}
			wantObjects(t, q.Target+": deleted", q.Deleted, got.Deleted)
			wantObjects(t, q.Target+": orphaned", q.Orphaned, got.Orphaned)
			wantObjects(t, q.Target+": stuck", q.Stuck, got.Stuck)
			wantObjects(t, q.Target+": later", q.Later, got.Later)
		}
	})
}

func wantObjects(t *testing.T, what string, want []string, entries []entry) {
	t.Helper()
	if want == nil {
		return
	}
	var got []string
	for _, e := range entries {
		if !strings.HasPrefix(e.Object, "Event/") {
			got = append(got, e.Object)
		}
	}
	wantSet(t, what, want, got)
}

func TestAudit(t *testing.T) {
	recorded := []string{
		"dangling-owner", "cross-namespace-owner", "namespaced-owner-of-cluster-object",
		"unknown-owner-kind", "ownership-cycle", "overlapping-selectors",
	}
	eachCase(t, func(c dumpCase) bool { return c.Audit != nil }, func(t *testing.T, c dumpCase) {
		var got struct{ Findings []entry }
		c.ask(t, &got, "audit", "-A")
		// Other codes are allowed, except as warnings about a healthy cluster.
		judged := slices.DeleteFunc(got.Findings, func(e entry) bool {
			expected := slices.ContainsFunc(c.Audit, func(want entry) bool { return want.Code == e.Code })
			return !expected && !slices.Contains(recorded, e.Code) && (len(c.Audit) > 0 || e.Severity == "info")
		})
		wantSet(t, "findings", coded(c.Audit), coded(judged))
	})
}
