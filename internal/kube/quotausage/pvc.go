package quotausage

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/kube/volumes"
)

// perClass separates the StorageClass name from the resource name in a per-class quota.
const perClass = ".storageclass.storage.k8s.io/"

type pvcRules struct{}

func (pvcRules) tracks(name corev1.ResourceName) bool {
	_, ofClass, _ := strings.Cut(string(name), perClass)
	return name == corev1.ResourceRequestsStorage ||
		ofClass == string(corev1.ResourceRequestsStorage) || ofClass == string(corev1.ResourcePersistentVolumeClaims)
}

func (pvcRules) addUsage(usage corev1.ResourceList, obj runtime.Object, _ time.Time) {
	claim := obj.(*corev1.PersistentVolumeClaim)
	// Cancelling a volume expansion does not release the storage that was already allocated for it.
	size := claim.Spec.Resources.Requests.Storage().DeepCopy()
	if allocated := claim.Status.AllocatedResources.Storage(); allocated.Cmp(size) > 0 {
		size = allocated.DeepCopy()
	}
	size.RoundUp(0)
	usage[corev1.ResourceRequestsStorage] = size
	if class := storagehelpers.GetPersistentVolumeClaimClass(claim); class != "" {
		prefix := corev1.ResourceName(class + perClass)
		usage[prefix+corev1.ResourceRequestsStorage], usage[prefix+corev1.ResourcePersistentVolumeClaims] = size, number(1)
	}
}

func (pvcRules) checksUpdate(subresource string, obj, old runtime.Object) bool {
	claim, was := obj.(*corev1.PersistentVolumeClaim), old.(*corev1.PersistentVolumeClaim)
	resized := !claim.Status.AllocatedResources.Storage().Equal(*was.Status.AllocatedResources.Storage())
	return subresource == "" || resized || !slices.Equal(attributesClasses(claim), attributesClasses(was))
}

func (pvcRules) inScope(scope corev1.ScopedResourceSelectorRequirement, obj runtime.Object) bool {
	return scope.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass &&
		slices.ContainsFunc(attributesClasses(obj.(*corev1.PersistentVolumeClaim)), func(class string) bool { return selectsClass(scope, class) })
}

// attributesClasses returns a PVC's current, desired and target VolumeAttributesClasses, or one empty name if it has none.
func attributesClasses(claim *corev1.PersistentVolumeClaim) []string {
	if names := volumes.AttributesClasses(claim); len(names) > 0 {
		return names
	}
	return []string{""}
}
