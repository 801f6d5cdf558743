// Generate writes definitions.txt in the current folder. It runs openapi-gen on the catalog's types, and then runs the Go code
// that results, to print it as data.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	generatorModule = "k8s.io/kube-openapi"
	outputFile      = "definitions.txt"
)

// printer is compiled together with the output of openapi-gen.
const printer = `package main

import (
	"encoding/json"
	"log"
	"os"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

func main() {
	if err := json.NewEncoder(os.Stdout).Encode(GetOpenAPIDefinitions(spec.MustCreateRef)); err != nil {
		log.Fatal(err)
	}
}
`

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	dir, err := os.MkdirTemp("", "openapi-gen")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	generated, main := filepath.Join(dir, "generated.go"), filepath.Join(dir, "main.go")
	if err := runOpenAPIGen(generated, apiPackages()); err != nil {
		return fmt.Errorf("run openapi-gen: %w", err)
	}
	if err := os.WriteFile(main, []byte(printer), 0o644); err != nil {
		return err
	}
	printed, err := goOutput("run", main, generated)
	if err != nil {
		return fmt.Errorf("print the definitions: %w", err)
	}
	var definitions map[string]json.RawMessage
	if err := json.Unmarshal(printed, &definitions); err != nil {
		return err
	}
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		lines = fmt.Appendf(lines, "%s %s\n", name, definitions[name])
	}
	return os.WriteFile(outputFile, lines, 0o644)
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
func runOpenAPIGen(output string, packages []string) error {
	version, err := goOutput("list", "-m", "-f", "{{.Version}}", generatorModule)
	if err != nil {
		return err
	}
	dir, file := filepath.Split(output)
	_, err = goOutput(slices.Concat([]string{
		"run", generatorModule + "/cmd/openapi-gen@" + strings.TrimSpace(string(version)),
		"--output-dir", dir, "--output-pkg", "main", "--output-file", file, "--report-filename", filepath.Join(dir, "report"),
	}, packages)...)
	return err
}

func goOutput(arguments ...string) ([]byte, error) {
	cmd := exec.Command("go", arguments...)
	cmd.Stderr = os.Stderr
	return cmd.Output()
}
