package change

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

var (
	autoscalerKind  = snapshot.For[*autoscalingv2.HorizontalPodAutoscaler]()
	claimKind       = snapshot.For[*corev1.PersistentVolumeClaim]()
	podKind         = snapshot.For[*corev1.Pod]()
	serviceKind     = snapshot.For[*corev1.Service]()
	statefulSetKind = snapshot.For[*appsv1.StatefulSet]()
)

func (d *draft) isAutoscaled(member tools.Member) bool {
	if d.autoscaled == nil {
		d.autoscaled = map[tools.Member]bool{}
		for _, obj := range d.snap.OfKind(autoscalerKind) {
			var body struct {
				Spec struct {
					ScaleTargetRef autoscalingv2.CrossVersionObjectReference
				}
			}
			obj.Decode(&body)
			ref := body.Spec.ScaleTargetRef
			kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
			d.autoscaled[tools.Member{Kind: kind, Namespace: obj.Namespace, Name: ref.Name}] = true
		}
	}
	return d.autoscaled[member]
}

// ordinalsOf returns the ordinals that a StatefulSet wants: from first, and below end.
func ordinalsOf(set *appsv1.StatefulSet) (first, end int) {
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	return first, first + int(ptr.Deref(set.Spec.Replicas, 1))
}

// scaleIn returns the Pods that an updated StatefulSet no longer wants, and the PVCs that its new retention policy deletes with them.
func (d *draft) scaleIn(live *snapshot.Object, merged *unstructured.Unstructured) (deletions []plan.Deletion) {
	old, isSet := snapshot.As[*appsv1.StatefulSet](live)
	set := &appsv1.StatefulSet{}
	if !isSet || runtime.DefaultUnstructuredConverter.FromUnstructured(merged.Object, set) != nil {
		return nil
	}
	first, end := ordinalsOf(set)
	oldFirst, oldEnd := ordinalsOf(old)
	reason := fmt.Sprintf("StatefulSet %s goes from %d replicas to %d", live.Name, oldEnd-oldFirst, end-first)
	if first != oldFirst {
		reason = fmt.Sprintf("the ordinals of StatefulSet %s move from %d to %d", live.Name, oldFirst, first)
	} else if set.Spec.Replicas == nil {
		reason += ", since its manifest no longer sets them"
	}
	retention := set.Spec.PersistentVolumeClaimRetentionPolicy
	deletesClaims := retention != nil && retention.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	var kept []*snapshot.Object
	for _, ordinal := range d.runningOrdinals(live, oldFirst, oldEnd) {
		if first <= ordinal && ordinal < end {
			continue
		}
		podName := live.Name + "-" + strconv.Itoa(ordinal)
		if pod := d.snap.Find(podKind, live.Namespace, podName); pod != nil {
			deletions = append(deletions, plan.Deletion{Object: pod, By: live, Cause: plan.ScaledIn, Reason: reason})
		}
		for _, template := range set.Spec.VolumeClaimTemplates {
			member := tools.Member{Kind: claimKind, Namespace: live.Namespace, Name: template.Name + "-" + podName}
			switch claim := d.snap.Find(claimKind, member.Namespace, member.Name); {
			case claim == nil && deletesClaims && !d.snap.Sees(claimKind, live.Namespace):
				d.Unseen = append(d.Unseen, member)
			case claim == nil:
			case deletesClaims && !d.hasOtherOwner(claim, live, podName):
				deletions = append(deletions, plan.Deletion{
					Object: claim, By: live, Cause: plan.ScaledIn, Reason: reason + ", with whenScaled: Delete",
				})
			default:
				kept = append(kept, claim)
			}
		}
	}
	d.leave(kept, "The scale-down leaves %s. A later scale-up uses the same data.")
	return deletions
}

// maxAssumedPods bounds the Pods that a StatefulSet is assumed to have, if they were not seen.
const maxAssumedPods = 10_000

// runningOrdinals returns the ordinals of a StatefulSet's Pods. Only those lose their PVCs in a scale-down.
func (d *draft) runningOrdinals(set *snapshot.Object, first, end int) (ordinals []int) {
	if !d.snap.Sees(podKind, set.Namespace) {
		for ordinal := first; ordinal < min(end, first+maxAssumedPods); ordinal++ {
			ordinals = append(ordinals, ordinal)
		}
		return ordinals
	}
	for _, pod := range d.snap.Dependents(set.UID) {
		if ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-")); err == nil && pod.Is(podKind) {
			ordinals = append(ordinals, ordinal)
		}
	}
	slices.Sort(ordinals)
	return ordinals
}

// hasOtherOwner reports whether a PVC is kept by an owner besides its StatefulSet and its Pod.
func (d *draft) hasOtherOwner(claim, set *snapshot.Object, podName string) bool {
	return slices.ContainsFunc(claim.Owners, func(ref metav1.OwnerReference) bool {
		return ref.UID != set.UID && (ref.Kind != podKind.Kind || ref.Name != podName) && d.snap.Get(ref.UID) != nil
	})
}

// reclaim returns the delete of a Released PV whose reclaim policy becomes Delete.
func (d *draft) reclaim(live *snapshot.Object, merged *unstructured.Unstructured) []plan.Deletion {
	const deletes = corev1.PersistentVolumeReclaimDelete
	volume, isVolume := snapshot.As[*corev1.PersistentVolume](live)
	policy, _, _ := unstructured.NestedString(merged.Object, "spec", "persistentVolumeReclaimPolicy")
	if !isVolume || volume.Status.Phase != corev1.VolumeReleased || volume.Spec.PersistentVolumeReclaimPolicy == deletes ||
		policy != string(deletes) {
		return nil
	}
	d.warn(plan.DataLoss, live, "The data on %s (%s) is destroyed: it is Released, and its reclaim policy becomes Delete.",
		plan.Names(live), volume.Spec.Capacity.Storage())
	return []plan.Deletion{{Object: live, Cause: plan.Reclaimed, Reason: "Released, and its reclaim policy becomes Delete"}}
}

// dropLateRetains leaves out the updates of PVs whose policy is Delete, if the tool may delete their PVCs before it gets to those.
func (d *draft) dropLateRetains() {
	isEarly := func(deletion plan.Deletion) bool {
		replaced := deletion.Cause == plan.Forced || deletion.Cause == plan.HookRuns
		return deletion.Cause == plan.Dropped && d.prunesFirst ||
			replaced && (deletion.Object.Is(claimKind) || deletion.Object.Is(statefulSetKind))
	}
	if !slices.ContainsFunc(d.Steps, func(step plan.Step) bool { return slices.ContainsFunc(step.Deletions, isEarly) }) {
		return
	}
	d.written = slices.DeleteFunc(d.written, func(obj *unstructured.Unstructured) bool {
		volume, isVolume := snapshot.As[*corev1.PersistentVolume](d.snap.Get(obj.GetUID()))
		return isVolume && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	})
}
