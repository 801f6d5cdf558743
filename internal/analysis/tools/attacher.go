package tools

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

var attachmentKind = snapshot.For[*storagev1.VolumeAttachment]()

// attacher follows pkg/controller/csi_handler.go in kubernetes-csi/external-attacher.
func attacher() Tool {
	onVolume := finalizers.Lookup(snapshot.For[*corev1.PersistentVolume](), "external-attacher/")
	onAttachment := onVolume
	onAttachment.Kind = attachmentKind
	programs := []string{"csi-attacher", "external-attacher"}
	return Tool{
		Finalizers: []Finalizer{
			{Rule: onVolume, Programs: programs, Cleanup: (*Set).attachedCleanup},
			{Rule: onAttachment, Programs: programs, Cleanup: (*Set).detachCleanup},
		},
		Fields: map[schema.GroupKind]string{attachmentKind: "", onVolume.Kind: "", snapshot.For[*corev1.Pod](): ""},
	}
}

// Attachment is a VolumeAttachment of a PV. The attach-detach controller deletes it once none of Pods runs.
type Attachment struct {
	Object *snapshot.Object
	// Pods are the unfinished Pods on its node that use the PV.
	Pods []*snapshot.Object
}

// AttachmentsOf returns the attachments that a Pod needs.
func (s *Set) AttachmentsOf(pod *snapshot.Object) []Attachment {
	return cached(s, "attachments by Pod", func() map[*snapshot.Object][]Attachment {
		byPod := map[*snapshot.Object][]Attachment{}
		for _, obj := range s.snap.OfKind(attachmentKind) {
			users := s.attachedFor(obj)
			for _, user := range users {
				byPod[user] = append(byPod[user], Attachment{obj, users})
			}
		}
		return byPod
	})[pod]
}

// readAttachment returns a VolumeAttachment and the name of its PV, which is empty for an inline volume.
func readAttachment(obj *snapshot.Object) (attachment storagev1.VolumeAttachment, volume string) {
	obj.Decode(&attachment)
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		volume = *name
	}
	return attachment, volume
}

// claimRefOf returns the zero value unless a PV has this name and a claimRef.
func (s *Set) claimRefOf(name string) corev1.ObjectReference {
	volume, ok := snapshot.As[*corev1.PersistentVolume](s.snap.Find(snapshot.For[*corev1.PersistentVolume](), "", name))
	if !ok || volume.Spec.ClaimRef == nil {
		return corev1.ObjectReference{}
	}
	return *volume.Spec.ClaimRef
}

// attachedFor returns the Pods that need a VolumeAttachment.
func (s *Set) attachedFor(obj *snapshot.Object) []*snapshot.Object {
	attachment, volume := readAttachment(obj)
	ref := s.claimRefOf(volume)
	if claim := s.snap.Find(snapshot.For[*corev1.PersistentVolumeClaim](), ref.Namespace, ref.Name); claim != nil && claim.UID != ref.UID {
		return nil // The Pods use a new PVC of the same name.
	}
	return s.index("pods by node and claim", snapshot.For[*corev1.Pod](), func(obj *snapshot.Object) (keys []string) {
		var body struct { // Whole Pods are several times slower to decode.
			Spec struct {
				NodeName string
				Volumes  []corev1.Volume
			}
			Status struct{ Phase corev1.PodPhase }
		}
		obj.Decode(&body)
		pod := &corev1.Pod{}
		pod.Name, pod.Spec.Volumes, pod.Status.Phase = obj.Name, body.Spec.Volumes, body.Status.Phase
		if !pods.IsFinished(pod) {
			for _, claim := range volumes.ClaimNames(pod) {
				keys = append(keys, body.Spec.NodeName+"/"+obj.Namespace+"/"+claim)
			}
		}
		return keys
	})[attachment.Spec.NodeName+"/"+ref.Namespace+"/"+ref.Name]
}

// AwaitsDetach reports whether a PV has the attacher's finalizer, and a VolumeAttachment that this waits for.
func (s *Set) AwaitsDetach(volume *snapshot.Object) bool {
	return slices.ContainsFunc(volume.Finalizers, func(finalizer string) bool {
		f := s.FinalizationOf(volume, finalizer)
		return f != nil && f.Rule.Waits == finalizers.Detached && len(f.Waits) > 0
	})
}

// attachedCleanup is the cleanup of a PV that has been attached.
func (s *Set) attachedCleanup(volume *snapshot.Object, _ string) Cleanup {
	c := Cleanup{Unseen: []*snapshot.Gap{s.snap.Unseen(attachmentKind, "")}}
	// While there is a PVC, that leads to the Pods.
	claimed := s.snap.Get(s.claimRefOf(volume.Name).UID) != nil && slices.Contains(volume.Finalizers, volumes.VolumeFinalizer)
	for _, obj := range s.naming(attachmentKind, "", volume.Name, "spec", "source", "persistentVolumeName") {
		users := s.attachedFor(obj)
		if !claimed && !obj.Terminating {
			c.await(users, Wait{Reason: "needs the volume attached"})
		}
		c.Waits = append(c.Waits, Wait{
			Object: obj, Reason: "attaches the volume", Passing: claimed || len(users) > 0,
			Remedy: "Wait for the attach-detach controller, which detaches the volume once the node has unmounted it.",
			Harm:   "If the node still has the volume mounted, detaching it can corrupt its data.",
		})
	}
	return c
}

// detachCleanup is the cleanup of a VolumeAttachment.
func (s *Set) detachCleanup(obj *snapshot.Object, _ string) Cleanup {
	attachment, volume := readAttachment(obj)
	c := Cleanup{Skipping: "The disk may still be attached to node " + attachment.Spec.NodeName +
		". Check that on the storage system first: a disk that two nodes write to is corrupted."}
	volumeKind := snapshot.For[*corev1.PersistentVolume]()
	switch failure := attachment.Status.DetachError; {
	case failure != nil:
		c.Blocked = &Block{
			Reason: "the detach from node " + attachment.Spec.NodeName + " fails", Error: failure.Message, Failing: true,
			Remedy: "Fix that error, or detach the disk on the storage system. The attacher keeps trying.",
		}
	case volume != "" && s.snap.Find(volumeKind, "", volume) == nil && s.snap.Sees(volumeKind, ""):
		c.Blocked = &Block{
			Reason: "PersistentVolume " + volume + " is gone, and the attacher needs it to find the disk", Failing: true,
			Remedy: "Create the PV again, with reclaim policy Retain.",
		}
	}
	return c
}
