package rehearsal

import (
	"fmt"
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// ReleaseOf returns the release in which to rehearse a dump: that of its newest kubelet, or the next one that serves all its
// built-in kinds. For a dump without Nodes it is the default.
func ReleaseOf(snap *snapshot.Snapshot) release.Release {
	kubelet := snap.NewestKubelet()
	if kubelet == 0 {
		return release.Release{}
	}
	oldest := release.Nearest(fmt.Sprintf("v1.%d", kubelet))
	for _, rel := range release.All() {
		served := catalog.BuiltinIn(rel)
		lacksKind := slices.ContainsFunc(catalog.Builtin().Resources(), func(kind *catalog.Kind) bool {
			return served.Preferred(kind.GroupResource()) == nil && len(snap.OfKind(kind.GVK().GroupKind())) > 0
		})
		if rel.AtLeast(oldest.Minor()) && !lacksKind {
			return rel
		}
	}
	return release.Release{}
}
