package plan

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// detach deletes the VolumeAttachments that only a stopped Pod needed, as the attach-detach controller does.
func (r *run) detach(pod *state) {
	runs := func(obj *snapshot.Object) bool { return r.lives(obj) || r.exists(obj) && r.load(obj).inGrace }
	if runs(pod.obj) {
		return
	}
	for _, attachment := range r.tools.AttachmentsOf(pod.obj) {
		if r.lives(attachment.Object) && !slices.ContainsFunc(attachment.Pods, runs) {
			r.enqueueDelete(attachment.Object, pod.trace.leads(Detached))
		}
	}
}
