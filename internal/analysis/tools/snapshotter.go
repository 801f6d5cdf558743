package tools

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// This file follows pkg/common-controller and pkg/sidecar-controller in kubernetes-csi/external-snapshotter.

var (
	volumeSnapshot = schema.GroupKind{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}
	groupSnapshot  = schema.GroupKind{Group: "groupsnapshot.storage.k8s.io", Kind: "VolumeGroupSnapshot"}
)

func contentKind(of schema.GroupKind) schema.GroupKind {
	return schema.GroupKind{Group: of.Group, Kind: of.Kind + "Content"}
}

// snapshotKey returns a finalizer or an annotation, such as snapshot.storage.kubernetes.io/volumesnapshot-being-deleted.
func snapshotKey(kind schema.GroupKind, suffix string) string {
	return strings.Replace(kind.Group, "k8s", "kubernetes", 1) + "/" + strings.ToLower(kind.Kind) + "-" + suffix
}

func snapshotter() Tool {
	const bound, contentGone = "bound-protection", "its content to be deleted"
	// Managed clusters run the controller in their control planes. It adds an implied finalizer to every object that it sees.
	controller := func(kind schema.GroupKind, name string, waits finalizers.Wait, implied bool, cleanup cleaner) Finalizer {
		return Finalizer{
			Rule:     finalizers.Rule{Name: name, Kind: kind, Remover: "the snapshot controller", Waits: waits, External: true},
			Programs: []string{"snapshot-controller"}, Implied: implied, Cleanup: cleanup,
		}
	}
	sidecar := func(of schema.GroupKind) Finalizer {
		return Finalizer{
			Rule: finalizers.Rule{
				Name: snapshotKey(contentKind(of), bound), Kind: contentKind(of), External: true,
				Remover: "the CSI snapshotter", Waits: finalizers.Wait("its " + of.Kind + " to be deleted"),
			},
			Programs: []string{"csi-snapshotter"}, Implied: true,
			Cleanup: func(s *Set, obj *snapshot.Object, _ string) Cleanup { return s.contentCleanup(obj, of) },
		}
	}
	return Tool{
		Finalizers: []Finalizer{
			controller(snapshot.For[*corev1.PersistentVolumeClaim](), "snapshot.storage.kubernetes.io/pvc-as-source-protection",
				"its snapshots to be ready", false, (*Set).sourceCleanup),
			controller(volumeSnapshot, snapshotKey(volumeSnapshot, "as-source-protection"),
				"the PVCs that are restored from it to be bound", true, (*Set).snapshotCleanup),
			controller(volumeSnapshot, snapshotKey(volumeSnapshot, "in-group-protection"), "its group to be deleted", false, (*Set).snapshotCleanup),
			controller(volumeSnapshot, snapshotKey(volumeSnapshot, bound), contentGone, false, (*Set).snapshotCleanup),
			controller(groupSnapshot, snapshotKey(groupSnapshot, bound), contentGone, true, (*Set).snapshotCleanup),
			sidecar(volumeSnapshot),
			sidecar(groupSnapshot),
		},
		Fields: map[schema.GroupKind]string{
			volumeSnapshot: `spec.source.persistentVolumeClaimName status.readyToUse status.error.message
				status.boundVolumeSnapshotContentName status.volumeGroupSnapshotName`,
			groupSnapshot:               "status.boundVolumeGroupSnapshotContentName",
			contentKind(volumeSnapshot): "spec.deletionPolicy spec.volumeSnapshotRef.uid" + referenceFields("spec.volumeSnapshotRef"),
			contentKind(groupSnapshot):  "spec.deletionPolicy spec.volumeGroupSnapshotRef.uid" + referenceFields("spec.volumeGroupSnapshotRef"),

			snapshot.For[*corev1.PersistentVolumeClaim](): "",
		},
	}
}

type snapshotStatus struct {
	ReadyToUse                                                          bool
	Error                                                               struct{ Message string }
	BoundVolumeSnapshotContentName, BoundVolumeGroupSnapshotContentName string
	VolumeGroupSnapshotName                                             string
}

func statusOfSnapshot(obj *snapshot.Object) snapshotStatus {
	var body struct{ Status snapshotStatus }
	obj.Decode(&body)
	return body.Status
}

// readContent returns the snapshot that a content is bound to, and whether its deletionPolicy is Delete.
func readContent(obj *snapshot.Object) (ref corev1.ObjectReference, deletes bool) {
	var body struct {
		Spec struct {
			DeletionPolicy                            string
			VolumeSnapshotRef, VolumeGroupSnapshotRef corev1.ObjectReference
		}
	}
	obj.Decode(&body)
	return cmp.Or(body.Spec.VolumeSnapshotRef, body.Spec.VolumeGroupSnapshotRef), body.Spec.DeletionPolicy != "Retain"
}

// sourceCleanup is the cleanup of a PVC of which snapshots are being taken.
func (s *Set) sourceCleanup(claim *snapshot.Object, _ string) Cleanup {
	gap := s.snap.Unseen(volumeSnapshot, claim.Namespace)
	c := Cleanup{Unseen: []*snapshot.Gap{gap}}
	taken := s.naming(volumeSnapshot, claim.Namespace, claim.Name, "spec", "source", "persistentVolumeClaimName")
	for _, obj := range taken {
		if status := statusOfSnapshot(obj); !status.ReadyToUse {
			wait := Wait{Object: obj, Reason: "is being taken from the PVC, and is not ready", Remedy: "Wait until the snapshot is ready."}
			if status.Error.Message != "" {
				wait.Error, wait.Remedy = status.Error.Message, "Fix the snapshot's error, so that it becomes ready."
			}
			c.Waits = append(c.Waits, wait)
		}
	}
	if len(taken) == 0 && gap == nil {
		c.Blocked = &Block{Reason: "no VolumeSnapshot names the PVC, and the controller looks at a PVC only for one that does", Failing: true}
	}
	return c
}

// snapshotCleanup is the cleanup of a VolumeSnapshot or a VolumeGroupSnapshot. The garbage collector deletes a group's members.
func (s *Set) snapshotCleanup(obj *snapshot.Object, finalizer string) (c Cleanup) {
	kind, status := obj.Type.GroupKind(), statusOfSnapshot(obj)
	if group := s.snap.Find(groupSnapshot, obj.Namespace, status.VolumeGroupSnapshotName); group != nil {
		c.Waits = []Wait{{Object: group, Reason: "has the snapshot as a member"}}
	}
	bound := cmp.Or(status.BoundVolumeSnapshotContentName, status.BoundVolumeGroupSnapshotContentName)
	content := s.snap.Find(contentKind(kind), "", cmp.Or(bound, "snapcontent-"+string(obj.UID)))
	if content == nil {
		if gap := s.snap.Unseen(contentKind(kind), ""); gap != nil && bound != "" {
			c.Unseen = []*snapshot.Gap{gap}
			c.Destroys = &Loss{
				What: "its snapshot on the storage system, unless its content, which was not seen, has deletionPolicy Retain", Data: true,
			}
		}
		return c
	}
	ref, deletes := readContent(content)
	if ref.UID != obj.UID || ref.Namespace != obj.Namespace || ref.Name != obj.Name {
		return c // The binding must go both ways.
	}
	for _, source := range append(s.dependentsOfKind(obj, volumeSnapshot), obj) {
		c.await(s.restoresOf(source), Wait{Reason: "is being restored from the snapshot", Remedy: "Wait until the PVC is bound."})
	}
	if !deletes {
		c.Leaves = name(content) + " and its snapshot on the storage system, since the deletionPolicy is Retain"
		return c
	}
	c.Deletes, c.AwaitsDeleted = []*snapshot.Object{content}, finalizer == snapshotKey(kind, "bound-protection")
	return c
}

// restoresOf returns the Pending PVCs whose data source is a VolumeSnapshot.
func (s *Set) restoresOf(source *snapshot.Object) []*snapshot.Object {
	return s.index("restores", snapshot.For[*corev1.PersistentVolumeClaim](), func(obj *snapshot.Object) []string {
		claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](obj)
		if !ok || claim.Spec.DataSource == nil || claim.Status.Phase != corev1.ClaimPending {
			return nil
		}
		return []string{claim.Spec.DataSource.Kind + "/" + obj.Namespace + "/" + claim.Spec.DataSource.Name}
	})[source.String()]
}

// contentCleanup is the cleanup of a content. The sidecar acts once the controller has annotated it, on behalf of its deleted snapshot.
func (s *Set) contentCleanup(content *snapshot.Object, of schema.GroupKind) (c Cleanup) {
	ref, deletes := readContent(content)
	if deletes {
		c.Destroys = &Loss{What: "its snapshot on the storage system", Data: true, Remedy: "set its spec.deletionPolicy to Retain"}
	} else {
		c.Leaves = "its snapshot on the storage system, since its deletionPolicy is Retain"
	}
	released, owner := snapshotKey(of, "being-deleted"), s.snap.Get(ref.UID)
	switch {
	case ref.UID == "":
	case content.Terminating && hasAnnotation(content, snapshotKey(of, "being-created")):
		c.Blocked = &Block{
			Reason: "the driver has not yet said whether it took the snapshot", Failing: true,
			Remedy: "Repair the CSI driver, so that it answers.",
		}
	case hasAnnotation(content, released):
	case owner != nil:
		first := snapshotKey(volumeSnapshot, "as-source-protection")
		if !owner.Terminating || slices.Contains(owner.Finalizers, first) {
			c.Waits = []Wait{{Object: owner, Reason: "is bound to the content", Until: first}}
		}
	case s.snap.Sees(of, ref.Namespace):
		c.Blocked = &Block{
			Reason: "its " + of.Kind + " is gone, and did not release it", Annotation: released, Value: "yes",
			Remedy: "Release the content, so that the CSI snapshotter applies its deletionPolicy.",
		}
	default:
		c.Unseen = []*snapshot.Gap{s.snap.Unseen(of, ref.Namespace)}
	}
	return c
}
