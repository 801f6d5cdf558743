package links

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// IsShortLived reports whether an owner is of a kind that is routinely cleaned up once it has run, while
// its dependent may be meant to last.
func IsShortLived(dependent *snapshot.Object, owner metav1.OwnerReference) bool {
	if owner.Kind == "Pod" {
		// An ephemeral volume, or anything else that is named after its Pod, is meant to be deleted with it.
		return !strings.Contains(dependent.Name, owner.Name)
	}
	return owner.Kind == "Job" || strings.HasSuffix(owner.Kind, "Restore") || strings.HasSuffix(owner.Kind, "RestoreJob")
}
