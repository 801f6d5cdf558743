package rules

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/catalog"
)

// KeepMetadata is the Prepare of a subresource that cannot change labels, annotations, owners or
// finalizers.
func KeepMetadata[T catalog.Object](obj, old T) { metav1.ResetObjectMetaForStatus(obj, old) }
