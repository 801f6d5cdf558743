package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A suite is a set of files, and the way to run each.
type suite struct {
	// files is a glob in the test folder. What its wildcards match is the name of a case.
	files string
	// load returns the cases in one file.
	load func(w *workspace, file string) ([]testCase, error)
	// kinshipFlags are passed to `kinship run` for every case.
	kinshipFlags []string
	// targets are the clusters that it can run on, and needs the programs that its cases call.
	targets, needs []string
	// hasTranscripts says that each case's output is compared with a .want file, which -record rewrites.
	hasTranscripts bool
	// needsKubelet says that its reference is the reference machine, which has a real node.
	needsKubelet bool
}

var suites = map[string]suite{
	"scenarios": {
		files:          "scenarios/*.sh",
		load:           loadScenario,
		targets:        []string{memory, dataDir, etcd, reference, attached, hosting},
		needs:          []string{"kubectl", "helm"},
		hasTranscripts: true,
	},
	"node": {
		files:          "node/*/*.sh",
		load:           loadNodeScenario,
		kinshipFlags:   []string{"--nodes", "1"},
		targets:        []string{memory, container, rootless, reference},
		needs:          []string{"kubectl"},
		hasTranscripts: true,
		needsKubelet:   true,
	},
	"stuck": {
		files:   "stuck/cases/*.sh",
		load:    loadStuckCase,
		targets: []string{memory, dataDir, etcd, reference},
		needs:   []string{"kinship", "kubectl", "helm", "python3"},
	},
	"dumps": {
		files:   "dumps/*/expect.json",
		load:    loadRehearsals,
		targets: []string{memory},
		needs:   []string{"kubectl"},
	},
}

// A testCase is a command that exits with 0 if the cluster that KUBECONFIG names behaves as it should.
type testCase struct {
	name         string
	command, env []string
	kinshipFlags []string
	// admissionPlugins are enabled in addition to the default ones, on any cluster.
	admissionPlugins string
	// attachedControllers are the controllers that it gets on the attached target.
	attachedControllers string
	// alone says that it would disturb other cases.
	alone bool
	// needsTarget, if set, says that it cannot run on the chosen target, and names one on which it can.
	needsTarget string
	// recordTo, if set, is the file that receives the command's standard output.
	recordTo string
}

// selectCases returns the cases that the command line names, in the order of their files. A pattern that selects none is an error.
func (s suite) selectCases(w *workspace) ([]testCase, error) {
	all, err := s.loadAll(w)
	if err != nil {
		return nil, err
	}
	patterns := w.patterns
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(all, func(c testCase) bool { return c.matches(pattern) }) {
			return nil, fmt.Errorf("suite %s has no case named %s", w.suite, pattern)
		}
	}
	var selected []testCase
	for _, c := range all {
		switch {
		case !slices.ContainsFunc(patterns, c.matches):
		case c.needsTarget != "":
			fmt.Printf("not run  %s: it needs -on %s\n", c.name, c.needsTarget)
		default:
			selected = append(selected, c)
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("none of these cases runs on %s", w.target)
	}
	return selected, nil
}

func (s suite) loadAll(w *workspace) ([]testCase, error) {
	files, err := filepath.Glob(w.path(s.files))
	if err != nil {
		return nil, err
	}
	literals := strings.Split(s.files, "*")
	prefix, suffix := literals[0], literals[len(literals)-1]
	var all []testCase
	for _, file := range files {
		cases, err := s.load(w, file)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
		name, _ := filepath.Rel(w.path(prefix), strings.TrimSuffix(file, suffix)) // Both paths are absolute.
		for _, c := range cases {
			c.name = name
			c.kinshipFlags = slices.Concat(s.kinshipFlags, c.kinshipFlags)
			all = append(all, c)
		}
	}
	return all, nil
}

// matches accepts a name, a glob, or the path of the case's script. A name's folder, as in lifecycle/NAME, is optional.
func (c testCase) matches(pattern string) bool {
	wanted, parts := strings.Split(strings.TrimSuffix(pattern, ".sh"), "/"), strings.Split(c.name, "/")
	shared := min(len(wanted), len(parts))
	// A malformed glob matches nothing.
	matched, _ := path.Match(path.Join(wanted[len(wanted)-shared:]...), path.Join(parts[len(parts)-shared:]...))
	return matched
}

// directive returns the value of a script's comment line "# KEY: VALUE", or "".
func directive(script []byte, key string) string {
	for line := range strings.Lines(string(script)) {
		if value, found := strings.CutPrefix(line, "# "+key+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func loadScenario(w *workspace, file string) ([]testCase, error) {
	script, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	c := testCase{
		command:          []string{w.path("run-scenarios"), file},
		admissionPlugins: directive(script, "admission-plugins"),
		alone:            directive(script, "Alone") != "",
	}
	if w.target == attached {
		c.attachedControllers = "*"
		// The garbage collector must pass its scenarios without help. Every scenario waits for its namespace's ServiceAccount.
		if strings.HasPrefix(filepath.Base(file), "gc-") && directive(script, "Needs every controller") == "" {
			c.attachedControllers = "garbagecollector,namespace,serviceaccount"
		}
	}
	if w.record {
		c.command = []string{w.path("run-scenarios"), "--print", file}
		c.recordTo = strings.TrimSuffix(file, ".sh") + ".want"
	}
	return []testCase{c}, nil
}

// loadNodeScenario loads a scenario that was recorded on a real kubelet. Simulated Pods get only those that say they need no process.
func loadNodeScenario(w *workspace, file string) ([]testCase, error) {
	script, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	cases, err := loadScenario(w, file)
	if err != nil {
		return nil, err
	}
	if w.target == memory && directive(script, "Needs a process") != "no" {
		cases[0].needsTarget = container
	}
	return cases, nil
}

func loadStuckCase(w *workspace, file string) ([]testCase, error) {
	script, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	const sourceCase = `export KUBECACHEDIR=$PWD/cache; source "$STUCK/../scenario-lib.sh" && source "$STUCK/lib.sh" && set -e && source "$1"`
	c := testCase{
		command: []string{"timeout", "400", "bash", "-c", sourceCase, "-", file},
		env:     []string{"STUCK=" + w.path("stuck"), fmt.Sprintf("NS=s-%d", rand.Int32())},
		alone:   directive(script, "Alone") != "",
	}
	if w.target != reference && directive(script, "Reference only") != "" {
		c.needsTarget = reference
	}
	return []testCase{c}, nil
}
