package definitions

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

func TestEveryDefinitionIsFoundAndDecodedWhole(t *testing.T) {
	for line := range strings.Lines(lines) {
		name, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		build := Lookup(name)
		if build == nil {
			t.Fatalf("%s is not found", name)
		}
		definition := build(spec.MustCreateRef)
		got, err := json.Marshal(definition)
		if err != nil || string(got) != want {
			t.Fatalf("%s encodes as\n%s (%v), want\n%s", name, got, err, want)
		}
		for _, dependency := range definition.Dependencies {
			if Lookup(dependency) == nil {
				t.Errorf("%s depends on %s, which is not found", name, dependency)
			}
		}
		if Lookup(name+"_") != nil {
			t.Errorf("%s_ is found", name)
		}
	}
}
