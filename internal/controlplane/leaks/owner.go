package leaks

import (
	"fmt"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/controlplane/recorder"
	"kinship.dev/kinship/internal/kube/catalog"
)

// FindDeleted returns the latest object of a type and name, which must be terminating or gone. A cluster-scoped object
// matches any namespace.
func FindDeleted(recorded *recorder.Lives, typ, namespace, name string) (recorder.Life, error) {
	lives, err := recorded.All()
	if err != nil {
		return recorder.Life{}, err
	}
	for _, life := range slices.Backward(lives) {
		if life.GetName() != name || life.Kind.Namespaced && life.GetNamespace() != namespace || !isCalled(life.Kind, typ) {
			continue
		}
		if !life.Gone && life.GetDeletionTimestamp() == nil {
			return life, fmt.Errorf("%s is not being deleted: delete it first", life)
		}
		return life, nil
	}
	return recorder.Life{}, fmt.Errorf("since it started, the cluster has had no %s named %q in the namespace %q", typ, name, namespace)
}

// isCalled reports whether typ is one of a kind's names, alone or followed by its group, or by its version and group.
func isCalled(kind *catalog.Kind, typ string) bool {
	name, group, _ := strings.Cut(strings.ToLower(typ), ".")
	names := append([]string{kind.Resource, kind.Singular, strings.ToLower(kind.Name)}, kind.ShortNames...)
	return slices.Contains(names, name) && (group == "" || group == kind.Group || group == kind.Version+"."+kind.Group)
}
