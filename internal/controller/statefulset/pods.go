package statefulset

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controller/shared/history"
	"kinship.dev/kinship/internal/kube/pods"
)

// splitName undoes podName.
func splitName(name string) (set string, ordinal int64, ok bool) {
	dash := strings.LastIndexByte(name, '-')
	digits := name[dash+1:]
	if dash < 0 || digits == "" || digits[0] > '9' || digits[0] == '0' && digits != "0" {
		return "", 0, false
	}
	ordinal, err := strconv.ParseInt(digits, 10, 64)
	return name[:dash], ordinal, err == nil
}

func (r *reconciliation) podName(ordinal int64) string {
	return r.set.Name + "-" + strconv.FormatInt(ordinal, 10)
}

// newPod returns the Pod for an ordinal: of the current revision if an update may not have reached it,
// and otherwise of the latest.
func (r *reconciliation) newPod(ordinal int64) (*corev1.Pod, error) {
	template, revision := &r.set.Spec.Template, r.updateRevision
	if r.current != nil && ordinal < r.start+r.heldBack() {
		if r.currentTemplate == nil {
			var err error
			if r.currentTemplate, err = history.Template(r.current); err != nil {
				return nil, err
			}
		}
		template, revision = r.currentTemplate, r.current.Name
	}
	pod := pods.FromTemplate(template, r.set.Namespace, adopt.ControllerRef(r.set))
	pod.Name = r.podName(ordinal)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, r.set.Spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetRevisionLabel, revision)
	r.setIdentity(pod, ordinal)
	return pod, nil
}

// heldBack returns how many of the lowest ordinals stay at the current revision.
func (r *reconciliation) heldBack() int64 {
	switch strategy := r.set.Spec.UpdateStrategy; {
	case strategy.RollingUpdate != nil:
		return int64(ptr.Deref(strategy.RollingUpdate.Partition, 0))
	case strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType:
		return int64(r.byRevision[r.current.Name])
	default:
		return 0
	}
}

// setIdentity gives a Pod the labels and PVC volumes of its ordinal.
func (r *reconciliation) setIdentity(pod *corev1.Pod, ordinal int64) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.FormatInt(ordinal, 10))
	if r.hasClaims(pod, ordinal) {
		return
	}
	var volumes []corev1.Volume
	for i := range r.set.Spec.VolumeClaimTemplates {
		name := r.set.Spec.VolumeClaimTemplates[i].Name
		if slices.ContainsFunc(volumes, named(name)) {
			continue
		}
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, named(name))
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: r.claimName(name, ordinal)},
		}})
	}
	pod.Spec.Volumes = append(volumes, pod.Spec.Volumes...)
}

func named(name string) func(corev1.Volume) bool {
	return func(volume corev1.Volume) bool { return volume.Name == name }
}

func (r *reconciliation) hasClaims(pod *corev1.Pod, ordinal int64) bool {
	for i := range r.set.Spec.VolumeClaimTemplates {
		name := r.set.Spec.VolumeClaimTemplates[i].Name
		at := slices.IndexFunc(pod.Spec.Volumes, named(name))
		if at < 0 {
			return false
		}
		if source := pod.Spec.Volumes[at].PersistentVolumeClaim; source == nil || source.ClaimName != r.claimName(name, ordinal) {
			return false
		}
	}
	return true
}

// createPod creates an ordinal's PVCs and Pod. It does nothing while the previous Pod's PVCs await garbage
// collection. Their deletion triggers another reconcile.
func (r *reconciliation) createPod(ctx context.Context, ordinal int64) error {
	if r.awaitsCollection(ordinal) {
		return nil
	}
	pod, err := r.newPod(ordinal)
	if err != nil {
		return err
	}
	claims, err := r.ensureClaims(ctx, ordinal)
	if err == nil {
		if pod, err = client.Create(ctx, r.client, pod); apierrors.IsAlreadyExists(err) {
			return err // Kubernetes writes no Event about this one.
		}
	}
	if err := r.report(ctx, "Create", r.podName(ordinal), err); err != nil {
		return err
	}
	r.writes++
	return r.setClaimOwners(ctx, claims, pod, ordinal)
}

func (r *reconciliation) deletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	r.writes++
	err := client.Delete(ctx, r.client, pod, metav1.DeleteOptions{})
	if apierrors.IsConflict(err) { // A Pod of the same name has replaced it.
		return nil
	}
	return r.report(ctx, "Delete", pod.Name, err)
}

// repairPod restores a Pod's identity, and the owners of its PVCs. A Pod's volumes are immutable, so a Pod that was
// adopted without its PVCs keeps failing to update until it is deleted.
func (r *reconciliation) repairPod(ctx context.Context, pod *corev1.Pod, ordinal int64) error {
	changed, err := r.repairClaimOwners(ctx, r.existingClaims(ordinal), pod, ordinal)
	if err == nil && !r.hasClaims(pod, ordinal) {
		_, err = r.ensureClaims(ctx, ordinal)
	}
	if err == nil && (pod.Labels[appsv1.StatefulSetPodNameLabel] != pod.Name || !r.hasClaims(pod, ordinal)) {
		changed = true
		_, err = client.Edit(ctx, r.client, pod, func(live *corev1.Pod) bool {
			r.setIdentity(live, ordinal)
			return true
		})
	}
	if err == nil && !changed || apierrors.IsNotFound(err) {
		return nil
	}
	return r.report(ctx, "Update", pod.Name, err)
}

// report records how an action on a Pod went, and returns its error, wrapped.
func (r *reconciliation) report(ctx context.Context, action, pod string, err error) error {
	verb := r.verb(action)
	if err == nil {
		r.events.Normal(ctx, r.set, "Successful"+action, "%s Pod %s in StatefulSet %s successful", verb, pod, r.set.Name)
		return nil
	}
	r.events.Warning(ctx, r.set, "Failed"+action, "%s Pod %s in StatefulSet %s failed error: %v", verb, pod, r.set.Name, err)
	return fmt.Errorf("%s Pod %s: %w", strings.ToLower(action), pod, err)
}

// verb returns the first word of an Event about an action, such as Create.
func (r *reconciliation) verb(action string) string {
	if r.release.AtLeast(35) {
		return action
	}
	return strings.ToLower(action)
}
