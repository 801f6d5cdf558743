//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// workspaceWith returns a workspace whose test folder has these files.
func workspaceWith(t *testing.T, o options, files map[string]string) *workspace {
	t.Helper()
	o.dir, o.jobs = t.TempDir(), 2
	w := &workspace{options: o, temp: t.TempDir()}
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(w.path(name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func TestSelectingCases(t *testing.T) {
	files := map[string]string{
		"stuck/cases/a-1.sh":          "",
		"stuck/cases/a-2.sh":          "",
		"stuck/cases/b.sh":            "# Reference only: it needs an APIService.\n",
		"dumps/staged/expect.json":    `{"staged": true, "plan": [{"target": "pod/a", "goes": []}]}`,
		"dumps/recorded/expect.json":  `{"plan": [{"target": "pod/a", "deleted": ["Pod/x/a"], "orphaned": [], "stuck": []}]}`,
		"dumps/no-delete/expect.json": `{"audit": []}`,
	}
	for _, c := range []struct{ suite, target, patterns, want string }{
		{"stuck", memory, "", "a-1 a-2"},
		{"stuck", reference, "", "a-1 a-2 b"},
		{"stuck", memory, "a-2 a-* test/stuck/cases/a-1.sh", "a-1 a-2"},
		{"stuck", memory, "a-1 typo", "suite stuck has no case named typo"},
		{"stuck", memory, "b", "none of these cases runs on memory"},
		{"dumps", memory, "", "recorded"},
		{"scenarios", memory, "", "suite scenarios has no case named *"},
	} {
		w := workspaceWith(t, options{suite: c.suite, target: c.target, patterns: strings.Fields(c.patterns)}, files)
		cases, err := suites[c.suite].selectCases(w)
		var got []string
		for _, selected := range cases {
			got = append(got, selected.name)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyKubernetesIsRecorded(t *testing.T) {
	for name := range targets {
		err := options{suite: "scenarios", target: name, record: true, patterns: []string{"a"}}.validate()
		if (err == nil) != (name == reference) {
			t.Errorf("recording on %s: got %v", name, err)
		}
	}
}

func TestThePoolCountsFailuresAndRecordsOnlySuccesses(t *testing.T) {
	w := workspaceWith(t, options{}, map[string]string{"good.want": "old\n", "bad.want": "old\n"})
	var out strings.Builder
	p := &pool{workspace: w, out: &out}
	shell := cluster{wrap: func(c testCase, _ string) []string { return slices.Concat([]string{"sh", "-c"}, c.command) }}
	p.runAll(t.Context(), shell, []testCase{
		{name: "last", command: []string{"true"}, alone: true},
		{name: "good", command: []string{"echo new; echo noise >&2"}, recordTo: w.path("good.want")},
		{name: "bad", command: []string{"echo new; echo cause >&2; exit 3"}, recordTo: w.path("bad.want")},
	})
	if p.tally != (tally{passed: 2, failed: 1}) {
		t.Errorf("got %+v", p.tally)
	}
	if got := out.String(); !strings.Contains(got, "FAIL     bad: exit status 3\ncause\n") || !strings.HasSuffix(got, "ok       last\n") {
		t.Errorf("printed:\n%s", got)
	}
	for file, want := range map[string]string{"good.want": "new\n", "bad.want": "old\n"} {
		if got, err := os.ReadFile(w.path(file)); err != nil || string(got) != want {
			t.Errorf("%s has %q (%v), want %q", file, got, err, want)
		}
	}
}
