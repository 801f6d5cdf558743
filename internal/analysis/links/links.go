// Package links finds the relations between objects that look like ownership but are not, such as selectors, mounts
// and GitOps inventories. The garbage collector follows none of them.
package links

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

// Relation is what one object does to another.
type Relation string

// The relations.
const (
	Selects Relation = "selects"
	Mounts  Relation = "mounts"
	Reads   Relation = "reads"
	BoundTo Relation = "bound-to"
	Manages Relation = "manages"
)

// Link ties two objects that are both in the snapshot.
type Link struct {
	From, To *snapshot.Object
	Relation Relation
}

var (
	podKind       = snapshot.For[*corev1.Pod]()
	claimKind     = snapshot.For[*corev1.PersistentVolumeClaim]()
	configMapKind = snapshot.For[*corev1.ConfigMap]()
)

// NeedsBody reports whether All reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool {
	kinds := []schema.GroupKind{podKind, claimKind, serviceKind, policyKind, budgetKind}
	return slices.Contains(kinds, kind.GroupKind()) || tools.NeedsBody(kind)
}

type finder struct {
	snap  *snapshot.Snapshot
	links []Link
}

// All returns every link, each once.
func All(snap *snapshot.Snapshot) []Link {
	f := &finder{snap: snap}
	f.selectors(serviceKind, policyKind, budgetKind)
	for _, obj := range snap.OfKind(podKind) {
		f.pod(obj)
	}
	for _, obj := range snap.OfKind(claimKind) {
		if claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](obj); ok {
			f.add(obj, BoundTo, snap.Find(snapshot.For[*corev1.PersistentVolume](), "", claim.Spec.VolumeName))
		}
	}
	return append(f.links, Managed(snap)...)
}

// Managed returns the links from the records of Helm, Argo CD and Flux.
func Managed(snap *snapshot.Snapshot) []Link {
	f := &finder{snap: snap}
	set := tools.New(snap)
	for _, obj := range set.Managers() {
		for _, member := range set.InventoryOf(obj).Members {
			f.add(obj, Manages, member)
		}
	}
	return f.links
}

func (f *finder) add(from *snapshot.Object, relation Relation, to *snapshot.Object) {
	if to != nil {
		f.links = append(f.links, Link{from, to, relation})
	}
}

func (f *finder) pod(obj *snapshot.Object) {
	pod, ok := snapshot.As[*corev1.Pod](obj)
	if !ok {
		return
	}
	seen := map[*snapshot.Object]bool{}
	use := func(relation Relation, kind schema.GroupKind, name string) {
		if used := f.snap.Find(kind, obj.Namespace, name); !seen[used] {
			seen[used] = true
			f.add(obj, relation, used)
		}
	}
	for _, name := range volumes.ClaimNames(pod) {
		use(Mounts, claimKind, name)
	}
	EachSetting(&pod.Spec, use)
}

// EachSetting calls use for each ConfigMap and Secret that a Pod of this spec names.
func EachSetting(spec *corev1.PodSpec, use func(how Relation, kind schema.GroupKind, name string)) {
	for _, volume := range spec.Volumes {
		eachMountedSetting(volume, func(kind schema.GroupKind, name string) { use(Mounts, kind, name) })
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		eachVariableSource(container, func(kind schema.GroupKind, name string) { use(Reads, kind, name) })
	}
	for _, secret := range spec.ImagePullSecrets {
		use(Reads, snapshot.Secret, secret.Name)
	}
}

func eachMountedSetting(volume corev1.Volume, use func(schema.GroupKind, string)) {
	switch {
	case volume.ConfigMap != nil:
		use(configMapKind, volume.ConfigMap.Name)
	case volume.Secret != nil:
		use(snapshot.Secret, volume.Secret.SecretName)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			// Admission mounts the root CA certificate in every Pod, so that link would only be noise.
			if source.ConfigMap != nil && source.ConfigMap.Name != pods.RootCAConfigMap {
				use(configMapKind, source.ConfigMap.Name)
			} else if source.Secret != nil {
				use(snapshot.Secret, source.Secret.Name)
			}
		}
	}
}

func eachVariableSource(container corev1.Container, use func(schema.GroupKind, string)) {
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef != nil {
			use(configMapKind, source.ConfigMapRef.Name)
		} else if source.SecretRef != nil {
			use(snapshot.Secret, source.SecretRef.Name)
		}
	}
	for _, variable := range container.Env {
		switch source := variable.ValueFrom; {
		case source == nil:
		case source.ConfigMapKeyRef != nil:
			use(configMapKind, source.ConfigMapKeyRef.Name)
		case source.SecretKeyRef != nil:
			use(snapshot.Secret, source.SecretKeyRef.Name)
		}
	}
}
