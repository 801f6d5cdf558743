// Package finalizers is the table of the finalizers that Kubernetes defines: who removes each, and what it waits for.
// It does no I/O. Package analysis/tools adds the rows of third-party tools.
package finalizers

import (
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/kube/volumes"
)

// LoadBalancer keeps a Service until its load balancer has been deleted.
const LoadBalancer = "service.kubernetes.io/load-balancer-cleanup"

// Wait is what must happen before a finalizer is removed. Its value completes the phrase "waits for".
type Wait string

// The waits of Kubernetes' own finalizers. The zero value is that of a finalizer that is not in the table.
const (
	Unknown            Wait = ""
	BlockingDependents Wait = "its blocking dependents to be deleted"
	Orphaning          Wait = "its dependents to be orphaned"
	Instances          Wait = "its custom resources to be deleted"
	PodCounted         Wait = "the Pod to finish and be counted"
	ClaimUsers         Wait = "the Pods that use it to be deleted"
	BoundClaim         Wait = "its PVC to be deleted"
	DiskDeleted        Wait = "its PVC, and then its disk, to be deleted"
	Detached           Wait = "the volume to be detached"
	ClassUsers         Wait = "the PVCs and PVs that use it to be deleted"
	DeviceUsers        Wait = "the Pods that reserve it to finish"
	AddressUsers       Wait = "the Services with addresses in its range to be deleted"
	BalancerDeleted    Wait = "its load balancer to be deleted"
)

// Rule is one row of the table.
type Rule struct {
	// Name is the finalizer. A trailing * stands for any text.
	Name string
	// Kind is the kind that its controller watches. The zero value is every kind.
	Kind schema.GroupKind
	// Remover names the controller, for a sentence.
	Remover string
	Waits   Wait
	// External means that the controller is not in the control plane, but belongs to a cloud provider or a storage driver.
	External bool
}

// Matches reports whether the rule is about this finalizer on an object of this kind.
func (r *Rule) Matches(kind schema.GroupKind, finalizer string) bool {
	if !r.Kind.Empty() && r.Kind != kind {
		return false
	}
	if prefix, open := strings.CutSuffix(r.Name, "*"); open {
		return strings.HasPrefix(finalizer, prefix)
	}
	return finalizer == r.Name
}

// String says who removes the finalizer and when, as a clause.
func (r Rule) String() string { return r.Remover + " waits for " + string(r.Waits) }

var volume = schema.GroupKind{Kind: "PersistentVolume"}

var table = []Rule{
	{Name: metav1.FinalizerDeleteDependents, Remover: "the garbage collector", Waits: BlockingDependents},
	{Name: metav1.FinalizerOrphanDependents, Remover: "the garbage collector", Waits: Orphaning},
	{
		Name: apiextensionsv1.CustomResourceCleanupFinalizer, Kind: apiextensionsv1.Kind("CustomResourceDefinition"),
		Remover: "the API server", Waits: Instances,
	},
	{Name: batchv1.JobTrackingFinalizer, Kind: schema.GroupKind{Kind: "Pod"}, Remover: "the Job controller", Waits: PodCounted},
	{
		Name: volumes.ClaimFinalizer, Kind: schema.GroupKind{Kind: "PersistentVolumeClaim"},
		Remover: "the PVC protection controller", Waits: ClaimUsers,
	},
	{Name: volumes.VolumeFinalizer, Kind: volume, Remover: "the PV protection controller", Waits: BoundClaim},
	{Name: storagehelpers.PVDeletionInTreeProtectionFinalizer, Kind: volume, Remover: "the PV controller", Waits: DiskDeleted},
	{Name: storagehelpers.PVDeletionProtectionFinalizer, Kind: volume, Remover: "the CSI provisioner", Waits: DiskDeleted, External: true},
	{Name: "external-attacher/*", Kind: volume, Remover: "the CSI attacher", Waits: Detached, External: true},
	{
		Name: volumes.AttributesClassFinalizer, Kind: schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"},
		Remover: "the VolumeAttributesClass protection controller", Waits: ClassUsers,
	},
	{
		Name: resourcev1.Finalizer, Kind: schema.GroupKind{Group: resourcev1.GroupName, Kind: "ResourceClaim"},
		Remover: "the ResourceClaim controller", Waits: DeviceUsers,
	},
	{
		Name: clusterips.Finalizer, Kind: schema.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"},
		Remover: "the ServiceCIDR controller", Waits: AddressUsers,
	},
	{Name: LoadBalancer, Kind: schema.GroupKind{Kind: "Service"}, Remover: "the cloud provider", Waits: BalancerDeleted, External: true},
}

// Lookup returns the rule for a finalizer on an object of a kind. It returns the zero Rule if Kubernetes does not remove it,
// which is also so for one of its own finalizers on a kind that the controller does not watch.
func Lookup(kind schema.GroupKind, finalizer string) Rule {
	for i := range table {
		if table[i].Matches(kind, finalizer) {
			return table[i]
		}
	}
	return Rule{}
}

// IsPolicy reports whether a finalizer is one of the garbage collector's, which record a propagation policy.
func IsPolicy(finalizer string) bool {
	return finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents
}
