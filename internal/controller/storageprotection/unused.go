package storageprotection

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// reportUse registers the controller that keeps each PVC's Unused condition, and returns its queue.
func reportUse(rt *reconcile.Runtime, users *claimUsers) *reconcile.Queue[reconcile.Key] {
	cluster, claims := rt.Client(client.Controller("pvc-protection-controller")), reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt)
	queue := reconcile.NewQueue(rt, "pvc-use", func(ctx context.Context, key reconcile.Key) error {
		if err := rt.CatchUp(ctx, key.Namespace, catalog.For[*corev1.Pod]()); err != nil {
			return err
		}
		claim := claims.Get(key)
		if claim == nil || claim.DeletionTimestamp != nil {
			return nil
		}
		wanted := useCondition(users.some(key, func(pod *corev1.Pod) bool { return !pods.IsFinished(pod) }))
		if hasCondition(claim, wanted) {
			return nil
		}
		wanted.LastTransitionTime = metav1.NewTime(rt.Clock().Now())
		_, err := client.EditStatus(ctx, cluster, claim, func(live *corev1.PersistentVolumeClaim) bool {
			if hasCondition(live, wanted) {
				return false
			}
			live.Status.Conditions = append(slices.DeleteFunc(live.Status.Conditions, isAboutUse), wanted)
			return true
		})
		return client.IgnoreNotFound(err)
	})
	claims.OnChange(func(_, claim *corev1.PersistentVolumeClaim) {
		if claim != nil {
			queue.Add(reconcile.KeyOf(claim))
		}
	})
	return queue
}

func useCondition(used bool) corev1.PersistentVolumeClaimCondition {
	if used {
		return corev1.PersistentVolumeClaimCondition{
			Type: corev1.PersistentVolumeClaimUnused, Status: corev1.ConditionFalse,
			Reason: "PodUsingPVC", Message: "A pod is currently referencing this PVC",
		}
	}
	return corev1.PersistentVolumeClaimCondition{
		Type: corev1.PersistentVolumeClaimUnused, Status: corev1.ConditionTrue,
		Reason: "NoPodsUsingPVC", Message: "No pods are currently referencing this PVC",
	}
}

func isAboutUse(c corev1.PersistentVolumeClaimCondition) bool {
	return c.Type == corev1.PersistentVolumeClaimUnused
}

func hasCondition(claim *corev1.PersistentVolumeClaim, wanted corev1.PersistentVolumeClaimCondition) bool {
	i := slices.IndexFunc(claim.Status.Conditions, isAboutUse)
	return i >= 0 && claim.Status.Conditions[i].Status == wanted.Status
}
