// Package ephemeralvolume creates the PVCs of Pods' generic ephemeral volumes. Each Pod owns its PVCs, so the garbage
// collector deletes them.
package ephemeralvolume

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

type controller struct {
	cluster client.Client
	events  *reconcile.Recorder
	pods    *reconcile.Cache[*corev1.Pod]
	claims  *reconcile.Cache[*corev1.PersistentVolumeClaim]
}

// Register adds the ephemeral volume controller to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		cluster: rt.Client(client.Controller("ephemeral-volume-controller")),
		pods:    reconcile.CacheOf[*corev1.Pod](rt), claims: reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt),
	}
	c.events = rt.Recorder(c.cluster, "ephemeral_volume")
	queue := reconcile.NewQueue(rt, "ephemeral-volume", c.reconcile)
	c.pods.OnChange(func(old, pod *corev1.Pod) {
		if old == nil && needsClaims(pod) {
			queue.Add(reconcile.KeyOf(pod))
		}
	})
	c.claims.OnChange(func(old, claim *corev1.PersistentVolumeClaim) {
		if claim != nil {
			return
		}
		// The PVC is named POD-VOLUME. It may have belonged to another owner and blocked the Pod, so try every prefix.
		for i, char := range old.Name {
			key := reconcile.Key{Namespace: old.Namespace, Name: old.Name[:i]}
			if char == '-' && needsClaims(c.pods.Get(key)) {
				queue.Add(key)
			}
		}
	})
}

func needsClaims(pod *corev1.Pod) bool {
	isEphemeral := func(v corev1.Volume) bool { return v.Ephemeral != nil }
	return pod != nil && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Spec.Volumes, isEphemeral)
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	pod := c.pods.Get(key)
	if !needsClaims(pod) {
		return nil
	}
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.Ephemeral != nil {
			if err := c.ensureClaim(ctx, pod, volume); err != nil {
				c.events.Warning(ctx, pod, "FailedBinding", "ephemeral volume %s: %v", volume.Name, err)
				return err
			}
		}
	}
	return nil
}

func (c *controller) ensureClaim(ctx context.Context, pod *corev1.Pod, volume *corev1.Volume) error {
	name, template := ephemeral.VolumeClaimName(pod, volume), volume.Ephemeral.VolumeClaimTemplate
	if existing := c.claims.Get(reconcile.Key{Namespace: pod.Namespace, Name: name}); existing != nil {
		return ephemeral.VolumeIsForPod(pod, existing)
	}
	_, err := client.Create(ctx, c.cluster, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: name, Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
		},
		Spec: template.Spec,
	})
	if err != nil && !client.IsNamespaceClosed(err) {
		return fmt.Errorf("create PVC %s: %w", name, err)
	}
	return nil
}
