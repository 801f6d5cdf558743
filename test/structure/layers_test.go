// Package structure holds the project to what it says of itself: its layers, its exported API and its links.
package structure

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const (
	module = "kinship.dev/kinship"
	root   = "../.."
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = root, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// family returns the name under which the table lists a package and all below it.
func family(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/"), "/")
	if path == module {
		return "kinship"
	}
	return name
}

// depths reads the first table of the architecture page.
func depths(t *testing.T) map[string]int {
	_, table, _ := strings.Cut(read(t, root+"/docs/architecture.md"), "| --- | --- | --- |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	depthOf, depth := map[string]int{}, 0
	for line := range strings.Lines(table) {
		cells := strings.Split(line, "|")
		if strings.TrimSpace(cells[1]) != "" {
			depth++
		}
		for _, name := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(cells[2], -1) {
			depthOf[family(name[1])] = depth
		}
	}
	return depthOf
}

func TestImportsPointDown(t *testing.T) {
	depthOf := depths(t)
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		from := paths[0]
		// Helpers for a package's tests start whole clusters.
		if family(from) == "test" || strings.Contains(from, "/internal/") && strings.HasSuffix(from, "test") {
			continue
		}
		if depthOf[family(from)] == 0 {
			t.Errorf("%s is in no layer of docs/architecture.md", from)
		}
		for _, to := range paths[1:] {
			if strings.HasPrefix(to, module) && depthOf[family(to)] < depthOf[family(from)] {
				t.Errorf("%s imports %s, which is above it", from, to)
			}
		}
	}
}

func TestTheLibraryLeavesOutWhatOnlyTheProgramNeeds(t *testing.T) {
	heavy := regexp.MustCompile(`^(go\.etcd\.io/etcd/server|k8s\.io/(cli-runtime|cri-streaming|kubernetes))/`)
	for _, path := range goList(t, "-deps", ".", "./kinshiptest", "./ownership") {
		if heavy.MatchString(path) {
			t.Errorf("the library links %s", path)
		}
	}
	for _, path := range goList(t, "-deps", ".", "./ownership") {
		if strings.HasPrefix(path, "sigs.k8s.io/kustomize/") {
			t.Errorf("the library links %s, which only kinshiptest needs", path)
		}
	}
}
