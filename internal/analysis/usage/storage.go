package usage

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/volumes"
)

var (
	claimKind          = snapshot.For[*corev1.PersistentVolumeClaim]()
	volumeKind         = snapshot.For[*corev1.PersistentVolume]()
	storageClassKind   = snapshot.For[*storagev1.StorageClass]()
	attributesKind     = schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"}
	volumeSnapshotKind = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}
	snapshotClassKind  = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotClass"}
	deviceClaimKind    = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
	deviceTemplateKind = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaimTemplate"}
	deviceClassKind    = schema.GroupKind{Group: "resource.k8s.io", Kind: "DeviceClass"}
)

func readClaim(r *reading) {
	claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](r.obj)
	if !ok {
		return
	}
	r.need(BoundTo, volumeKind, claim.Spec.VolumeName)
	r.need(VolumeClass, storageClassKind, storagehelpers.GetPersistentVolumeClaimClass(claim))
	for _, name := range volumes.AttributesClasses(claim) {
		r.need(VolumeClass, attributesKind, name)
	}
	if source := claim.Spec.DataSource; source != nil && claim.Spec.VolumeName == "" {
		r.need(CopiesFrom, schema.GroupKind{Group: ptr.Deref(source.APIGroup, ""), Kind: source.Kind}, source.Name)
	}
	if source := claim.Spec.DataSourceRef; source != nil && claim.Spec.VolumeName == "" && source.Namespace == nil {
		r.need(CopiesFrom, schema.GroupKind{Group: ptr.Deref(source.APIGroup, ""), Kind: source.Kind}, source.Name)
	}
}

// claimTemplate reads the spec of PVCs that are yet to be created. One that names no class gets the default.
func (r *reading) claimTemplate(spec *corev1.PersistentVolumeClaimSpec) {
	r.need(VolumeClass, attributesKind, ptr.Deref(spec.VolumeAttributesClassName, ""))
	if r.defaultClass == nil {
		var classes []*storagev1.StorageClass
		for _, obj := range r.snap.OfKind(storageClassKind) {
			if class, ok := snapshot.As[*storagev1.StorageClass](obj); ok {
				classes = append(classes, class)
			}
		}
		r.defaultClass = new(volumes.DefaultClass(classes))
	}
	r.need(VolumeClass, storageClassKind, ptr.Deref(spec.StorageClassName, *r.defaultClass))
}

// claimsWithStem returns the PVCs whose names are the stem and an ordinal.
func (x *Index) claimsWithStem(namespace, stem string) []*snapshot.Object {
	if x.claims == nil {
		x.claims = map[Ref][]*snapshot.Object{}
		for _, claim := range x.snap.OfKind(claimKind) {
			if key := (Ref{claimKind, claim.Namespace, strings.TrimRight(claim.Name, "0123456789")}); key.Name != claim.Name {
				x.claims[key] = append(x.claims[key], claim)
			}
		}
	}
	return x.claims[Ref{claimKind, namespace, stem}]
}

func readVolume(r *reading) {
	volume, ok := snapshot.As[*corev1.PersistentVolume](r.obj)
	if !ok {
		return
	}
	r.use(VolumeClass, Ref{Kind: storageClassKind, Name: volume.Spec.StorageClassName}, true)
	r.need(VolumeClass, attributesKind, ptr.Deref(volume.Spec.VolumeAttributesClassName, ""))
	csi := ptr.Deref(volume.Spec.CSI, corev1.CSIPersistentVolumeSource{})
	for _, secret := range []*corev1.SecretReference{
		csi.ControllerPublishSecretRef, csi.ControllerExpandSecretRef, csi.NodeStageSecretRef, csi.NodePublishSecretRef, csi.NodeExpandSecretRef,
	} {
		if secret != nil {
			r.use(Credentials, Ref{snapshot.Secret, secret.Namespace, secret.Name}, false)
		}
	}
}

// NamesSecret reports whether a StorageClass's parameter holds the name or the namespace of a Secret.
func NamesSecret(parameter string) bool {
	return strings.HasPrefix(parameter, "csi.storage.k8s.io/") &&
		(strings.HasSuffix(parameter, "secret-name") || strings.HasSuffix(parameter, "secret-namespace"))
}

func readStorageClass(r *reading) {
	var body struct{ Parameters map[string]string }
	r.obj.Decode(&body)
	for _, step := range []string{
		"", "provisioner-", "controller-publish-", "controller-expand-", "node-stage-", "node-publish-", "node-expand-",
	} {
		key := "csi.storage.k8s.io/" + step + "secret-name"
		// A template such as ${pvc.name} names no one Secret.
		if name, namespace := body.Parameters[key], body.Parameters[key+"space"]; !strings.Contains(name+namespace, "$") {
			r.use(Credentials, Ref{snapshot.Secret, namespace, name}, false)
		}
	}
}

func readVolumeSnapshot(r *reading) {
	var body struct {
		Spec   struct{ VolumeSnapshotClassName string }
		Status struct{ ReadyToUse bool }
	}
	r.obj.Decode(&body)
	r.use(Class, Ref{Kind: snapshotClassKind, Name: body.Spec.VolumeSnapshotClassName}, body.Status.ReadyToUse)
}

// readDeviceClaim reads a ResourceClaim or its template. An allocated claim has a copy of all that it needs from its classes.
func readDeviceClaim(r *reading) {
	type request struct{ DeviceClassName string }
	type devices struct {
		Requests []struct {
			request
			Exactly        request
			FirstAvailable []request
		}
	}
	var body struct {
		Spec struct {
			Devices devices
			Spec    struct{ Devices devices }
		}
		Status struct{ Allocation *struct{} }
	}
	r.obj.Decode(&body)
	for _, asked := range append(body.Spec.Devices.Requests, body.Spec.Spec.Devices.Requests...) {
		for _, choice := range append(asked.FirstAvailable, asked.request, asked.Exactly) {
			r.use(Class, Ref{Kind: deviceClassKind, Name: choice.DeviceClassName}, body.Status.Allocation != nil)
		}
	}
}

// VolumesOf returns the PVCs and PVs that have a class.
func (x *Index) VolumesOf(class *snapshot.Object) []*snapshot.Object {
	var users []*snapshot.Object
	for _, use := range x.Direct(class) {
		if use.User.Is(claimKind) || use.User.Is(volumeKind) {
			users = append(users, use.User)
		}
	}
	return users
}
