package why

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/nodes"
)

// examineClusterWide examines the built-in kinds that serve the whole cluster.
func (q *inquiry) examineClusterWide(obj *snapshot.Object) {
	if obj.Manifest {
		return
	}
	switch obj.Kind {
	case "PersistentVolume":
		q.examineVolume(obj)
	case "Node":
		if node, ok := snapshot.As[*corev1.Node](obj); ok && nodes.IsLost(node) && q.isNew(NodeUnreachable, obj) {
			q.problem(NodeUnreachable, obj, "is not ready", q.nodeEvidence(obj, node), q.lookAtNode(obj), q.bringBack(obj))
		}
	case "APIService":
		for _, api := range q.apis() {
			if api.Object == obj && api.Health == availability.Down {
				q.problem(APIUnavailable, obj, "does not answer, so no namespace can finish deleting", []string{api.Reason},
					q.repair(api.Backend, obj)...)
			}
		}
	case "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration":
		for _, hook := range q.admission().Webhooks {
			if hook.Config == obj && hook.FailsClosed && hook.Health == availability.Down && q.isNew(WebhookUnavailable, obj) {
				q.problem(WebhookUnavailable, obj, "has the webhook "+hook.Hook+", which is down and refuses every request that it matches",
					[]string{hook.Reason}, q.repair(hook.Backend, obj)...)
			}
		}
	case "CustomResourceDefinition":
		if conversion, ok := availability.ConversionOf(q.snap, obj); ok && conversion.Health == availability.Down {
			q.problem(ConversionUnavailable, obj, "has a conversion webhook that does not answer", []string{conversion.Reason},
				q.repair(conversion.Backend, obj)...)
		}
	}
}

// examineVolume reports a PV whose reclaim has failed. A CSI provisioner leaves such a PV Released, and only records an Event.
func (q *inquiry) examineVolume(obj *snapshot.Object) {
	volume, ok := snapshot.As[*corev1.PersistentVolume](obj)
	if !ok {
		return
	}
	refused := volume.Status.Phase == corev1.VolumeReleased &&
		slices.ContainsFunc(q.warnings(obj), func(e event) bool { return e.Reason == "VolumeFailedDelete" })
	if volume.Status.Phase != corev1.VolumeFailed && !refused {
		return
	}
	evidence := []string{fmt.Sprintf("it is %s, with the reclaim policy %s", volume.Status.Phase, volume.Spec.PersistentVolumeReclaimPolicy)}
	if volume.Status.Message != "" {
		evidence = append(evidence, volume.Status.Message)
	}
	advice := append(q.retain(obj), Step{
		Text: "If the data is not needed, delete the disk at its provider, and then the PV.", harm: "The data on the disk is destroyed.",
	})
	q.problem(VolumeFailed, obj, "could not be reclaimed, so its disk is still there", evidence, advice...)
}
