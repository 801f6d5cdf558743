// Package structure holds the project to what it says of itself: its layers, its exported API and its links.
package structure

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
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

// layers lists the folders of internal/, lowest first. A folder may import only itself and the folders before it.
var layers = []struct {
	folder string
	// only, if set, narrows that to these folders.
	only []string
}{
	{folder: "base"},
	{folder: "ownership"}, // Public, so it is outside internal/.
	{folder: "kube"},
	{folder: "storage"},
	{folder: "client"},
	{folder: "reconcile"},
	{folder: "apiserver"},
	{folder: "kubelet"},
	{folder: "controller"},
	{folder: "controlplane"},
	{folder: "kinship"}, // The root package.
	{folder: "analysis", only: []string{"base", "ownership", "kube"}},
	{folder: "kinshiptest"},
	{folder: "web"},
	{folder: "examples"},
	{folder: "cli"},
	{folder: "cmd"},
}

// folderOf returns the entry of layers that a package belongs to.
func folderOf(path string) string {
	if path == module {
		return "kinship"
	}
	folder, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/"), "/")
	return folder
}

// checkImport returns why one of the module's packages may not import another, or nil.
func checkImport(fromPath, toPath string) error {
	from, to := folderOf(fromPath), folderOf(toPath)
	var below []string
	for _, layer := range layers {
		if layer.folder != from {
			below = append(below, layer.folder)
			continue
		}
		if layer.only != nil {
			below = layer.only
		}
		if to == from || slices.Contains(below, to) {
			return nil
		}
		return fmt.Errorf("%s imports %s, but %s may import only %v", fromPath, toPath, from, below)
	}
	return fmt.Errorf("%s is in no layer", fromPath)
}

func TestImportsFollowTheLayers(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		from := paths[0]
		// Tests, and helper packages such as clustertest, start whole clusters.
		if folderOf(from) == "test" || strings.Contains(from, "/internal/") && strings.HasSuffix(from, "test") &&
			folderOf(from) != "cli" {
			continue
		}
		// A package is checked against itself too, so that a new folder must be given a layer.
		for _, to := range paths {
			if !strings.HasPrefix(to, module) {
				continue
			}
			if err := checkImport(from, to); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestWrongWayImportsAreRefused(t *testing.T) {
	for _, c := range []struct {
		from, to string
		allowed  bool
	}{
		{"controller/job", "kube/jobs", true},
		{"kube/jobs", "controller/job", false},
		{"controlplane", "analysis/plan", false},
		{"analysis/plan", "controlplane", false},
		{"analysis/plan", "kube/pods", true},
		{"storage/memory", "apiserver/registry", false},
		{"unlisted", "base/term", false},
	} {
		if err := checkImport(module+"/internal/"+c.from, module+"/internal/"+c.to); (err == nil) != c.allowed {
			t.Errorf("%s importing %s: got the error %v, want allowed=%v", c.from, c.to, err, c.allowed)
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
			t.Errorf("the library links %s, which it does not need", path)
		}
	}
	if slices.Contains(goList(t, "-deps", "./cmd/kinship"), "plugin") {
		t.Error("the program links the package plugin, which turns off the linker's dead code elimination")
	}
}
