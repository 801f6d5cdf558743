package tools

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// GoneReleaseOf returns the Helm release that an object names, and whether that is known to be uninstalled.
func (s *Set) GoneReleaseOf(obj *snapshot.Object) (Release, bool) {
	release, named := ReleaseOf(obj)
	// Argo CD or a Flux Kustomization may have taken the object over.
	if !named || release.Namespace == "" ||
		obj.Annotations["argocd.argoproj.io/tracking-id"] != "" || obj.Labels["kustomize.toolkit.fluxcd.io/name"] != "" {
		return release, false
	}
	// Flux may store the records in any namespace.
	stored := release
	if obj.Labels["helm.toolkit.fluxcd.io/name"] != "" {
		stored.Namespace = ""
	}
	installed := cached(s, "installed Helm releases", func() map[Release]bool {
		found := map[Release]bool{}
		for known, record := range s.records() {
			if record.Labels["status"] != "uninstalled" { // helm uninstall --keep-history leaves such a record.
				found[known], found[Release{Name: known.Name}] = true, true
			}
		}
		return found
	})
	return release, !installed[stored] &&
		s.snap.Sees(snapshot.Secret, stored.Namespace) && s.snap.Sees(schema.GroupKind{Kind: "ConfigMap"}, stored.Namespace)
}
