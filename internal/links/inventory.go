package links

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/snapshot"
)

// The kinds in which Argo CD and Flux record what they have applied.
var (
	Application   = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	Kustomization = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
)

// Member names an object in an inventory.
type Member struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// Inventory is what a GitOps tool has applied on behalf of one object.
type Inventory struct {
	Members []Member
	// Cascades means that the tool deletes the members when that object is deleted.
	Cascades bool
}

// InventoryOf reads an Application or a Kustomization. Other objects have no members.
func InventoryOf(obj *snapshot.Object) (inventory Inventory) {
	var body struct {
		Spec struct {
			Prune, Suspend bool
			DeletionPolicy string
		}
		Status struct {
			Resources []struct{ Group, Kind, Namespace, Name string }
			Inventory struct{ Entries []struct{ ID string } }
		}
	}
	switch {
	case obj.Is(Application) && obj.Decode(&body):
		for _, r := range body.Status.Resources {
			inventory.Members = append(inventory.Members, Member{schema.GroupKind{Group: r.Group, Kind: r.Kind}, r.Namespace, r.Name})
		}
		inventory.Cascades = ArgoFinalizerOf(obj) != ""
	case obj.Is(Kustomization) && obj.Decode(&body):
		for _, entry := range body.Status.Inventory.Entries {
			if member, ok := parseFluxID(entry.ID); ok {
				inventory.Members = append(inventory.Members, member)
			}
		}
		policy := body.Spec.DeletionPolicy
		inventory.Cascades = !body.Spec.Suspend && policy != "Orphan" && (body.Spec.Prune || policy == "Delete" || policy == "WaitForTermination")
	}
	return inventory
}

// ArgoFinalizerOf returns the finalizer by which an Application deletes its members, or nothing.
func ArgoFinalizerOf(obj *snapshot.Object) string {
	for _, name := range obj.Finalizers {
		if strings.HasPrefix(name, "resources-finalizer.argocd.argoproj.io") {
			return name
		}
	}
	return ""
}

// parseFluxID reads NAMESPACE_NAME_GROUP_KIND, in whose name two underscores stand for a colon.
func parseFluxID(id string) (Member, bool) {
	parts := strings.Split(id, "_")
	n := len(parts)
	if n < 4 {
		return Member{}, false
	}
	name := strings.ReplaceAll(strings.Join(parts[1:n-2], "_"), "__", ":")
	return Member{schema.GroupKind{Group: parts[n-2], Kind: parts[n-1]}, parts[0], name}, true
}

// Release names a Helm release.
type Release struct{ Namespace, Name string }

// ReleaseOf returns the Helm release that an object says it belongs to.
func ReleaseOf(obj *snapshot.Object) (Release, bool) {
	release := Release{Namespace: obj.Annotations["meta.helm.sh/release-namespace"], Name: obj.Annotations["meta.helm.sh/release-name"]}
	return release, release.Name != ""
}

func revisionOf(record *snapshot.Object) int {
	revision, _ := strconv.Atoi(record.Labels["version"]) // One without a number counts as the oldest.
	return revision
}
