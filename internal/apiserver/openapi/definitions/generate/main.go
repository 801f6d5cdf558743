// Generate writes generated.go in the current folder. It runs openapi-gen on the catalog's types, and
// replaces the map of all definitions with a function that looks up one.
package main

import (
	"errors"
	"fmt"
	"go/format"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	generatorModule = "k8s.io/kube-openapi"
	outputPackage   = "kinship.dev/kinship/internal/apiserver/openapi/definitions"
	outputFile      = "generated.go"
)

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	source, err := runOpenAPIGen(apiPackages())
	if err != nil {
		return fmt.Errorf("run openapi-gen: %w", err)
	}
	lazy, err := replaceTable(string(source))
	if err != nil {
		return err
	}
	return os.WriteFile(outputFile, lazy, 0o644)
}

// apiPackages returns the Kubernetes packages that declare the catalog's types and their fields.
func apiPackages() []string {
	packages := map[string]bool{}
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(t.Elem())
		case reflect.Struct:
			if !strings.HasPrefix(t.PkgPath(), "k8s.io/") {
				return
			}
			packages[t.PkgPath()] = true
			for field := range t.Fields() {
				visit(field.Type)
			}
		}
	}
	for _, t := range catalog.Scheme.AllKnownTypes() {
		visit(t)
	}
	return slices.Sorted(maps.Keys(packages))
}

// runOpenAPIGen runs the generator at an explicit version, which keeps its dependencies out of go.mod.
func runOpenAPIGen(packages []string) ([]byte, error) {
	version, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", generatorModule).Output()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "openapi-gen")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	cmd := exec.Command("go", slices.Concat([]string{
		"run", generatorModule + "/cmd/openapi-gen@" + strings.TrimSpace(string(version)),
		"--output-dir", dir, "--output-pkg", outputPackage, "--output-file", outputFile,
		"--report-filename", filepath.Join(dir, "report"),
	}, packages)...)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, outputFile))
}

var (
	table = regexp.MustCompile(`(?ms)^func GetOpenAPIDefinitions\(.*?^}\n`)
	row   = regexp.MustCompile(`(?m)^\t\t(\S+):\s+(\S+\(ref\)),$`)
)

// replaceTable makes the definitions lazy, so that a caller who needs one kind does not build them all.
func replaceTable(source string) ([]byte, error) {
	eager := table.FindString(source)
	rows := row.FindAllStringSubmatch(eager, -1)
	if len(rows) == 0 {
		return nil, errors.New("openapi-gen wrote no table of definitions")
	}
	var builders strings.Builder
	builders.WriteString(`// Lookup returns the function that builds the definition with that name, or nil.
func Lookup(name string) func(common.ReferenceCallback) common.OpenAPIDefinition {
switch name {
`)
	for _, match := range rows {
		fmt.Fprintf(&builders, "case %s:\nreturn %s\n", match[1], strings.TrimSuffix(match[2], "(ref)"))
	}
	builders.WriteString("}\nreturn nil\n}\n")
	return format.Source([]byte(strings.Replace(source, eager, builders.String(), 1)))
}
