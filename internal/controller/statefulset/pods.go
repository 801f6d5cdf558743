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

func (t *turn) podName(ordinal int64) string {
	return t.set.Name + "-" + strconv.FormatInt(ordinal, 10)
}

// newPod returns the Pod for an ordinal: of the current revision if an update may not have reached it,
// and otherwise of the latest.
func (t *turn) newPod(ordinal int64) (*corev1.Pod, error) {
	template, revision := &t.set.Spec.Template, t.updateRevision
	if t.current != nil && ordinal < t.start+t.heldBack() {
		if t.currentTemplate == nil {
			var err error
			if t.currentTemplate, err = history.Template(t.current); err != nil {
				return nil, err
			}
		}
		template, revision = t.currentTemplate, t.current.Name
	}
	pod := pods.FromTemplate(template, t.set.Namespace, adopt.ControllerRef(t.set))
	pod.Name = t.podName(ordinal)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, t.set.Spec.ServiceName
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetRevisionLabel, revision)
	t.setIdentity(pod, ordinal)
	return pod, nil
}

// heldBack returns how many of the lowest ordinals stay at the current revision.
func (t *turn) heldBack() int64 {
	switch strategy := t.set.Spec.UpdateStrategy; {
	case strategy.RollingUpdate != nil:
		return int64(ptr.Deref(strategy.RollingUpdate.Partition, 0))
	case strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType:
		return int64(t.byRevision[t.current.Name])
	default:
		return 0
	}
}

// setIdentity gives a Pod the labels and the claims of its ordinal.
func (t *turn) setIdentity(pod *corev1.Pod, ordinal int64) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.FormatInt(ordinal, 10))
	if t.hasClaims(pod, ordinal) {
		return
	}
	var volumes []corev1.Volume
	for i := range t.set.Spec.VolumeClaimTemplates {
		name := t.set.Spec.VolumeClaimTemplates[i].Name
		if slices.ContainsFunc(volumes, named(name)) {
			continue
		}
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, named(name))
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: t.claimName(name, ordinal)},
		}})
	}
	pod.Spec.Volumes = append(volumes, pod.Spec.Volumes...)
}

func named(name string) func(corev1.Volume) bool {
	return func(volume corev1.Volume) bool { return volume.Name == name }
}

func (t *turn) hasClaims(pod *corev1.Pod, ordinal int64) bool {
	for i := range t.set.Spec.VolumeClaimTemplates {
		name := t.set.Spec.VolumeClaimTemplates[i].Name
		at := slices.IndexFunc(pod.Spec.Volumes, named(name))
		if at < 0 {
			return false
		}
		if source := pod.Spec.Volumes[at].PersistentVolumeClaim; source == nil || source.ClaimName != t.claimName(name, ordinal) {
			return false
		}
	}
	return true
}

// createPod creates an ordinal's claims and Pod. It does nothing while the last Pod's claims are yet to
// be collected: their going brings a turn.
func (t *turn) createPod(ctx context.Context, ordinal int64) error {
	if t.awaitsCollection(ordinal) {
		return nil
	}
	pod, err := t.newPod(ordinal)
	if err != nil {
		return err
	}
	claims, err := t.ensureClaims(ctx, ordinal)
	if err == nil {
		if pod, err = client.Create(ctx, t.client, pod); apierrors.IsAlreadyExists(err) {
			return err // Kubernetes writes no Event about this one.
		}
	}
	if err := t.report(ctx, "Create", t.podName(ordinal), err); err != nil {
		return err
	}
	t.writes++
	_, err = t.setClaimOwners(ctx, claims, pod, ordinal)
	return err
}

func (t *turn) deletePod(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	t.writes++
	err := client.Delete(ctx, t.client, pod, metav1.DeleteOptions{})
	if apierrors.IsConflict(err) { // A namesake has replaced it.
		return nil
	}
	return t.report(ctx, "Delete", pod.Name, err)
}

// repairPod restores a Pod's identity, and the owners of its claims. A Pod's volumes cannot change, so
// one that was adopted without its claims shows as a failed update until it is deleted.
func (t *turn) repairPod(ctx context.Context, pod *corev1.Pod, ordinal int64) error {
	changed, err := t.setClaimOwners(ctx, t.existingClaims(ordinal), pod, ordinal)
	if err == nil && !t.hasClaims(pod, ordinal) {
		_, err = t.ensureClaims(ctx, ordinal)
	}
	if err == nil && (pod.Labels[appsv1.StatefulSetPodNameLabel] != pod.Name || !t.hasClaims(pod, ordinal)) {
		changed = true
		_, err = client.Edit(ctx, t.client, pod, func(live *corev1.Pod) bool {
			t.setIdentity(live, ordinal)
			return true
		})
	}
	if err == nil && !changed || apierrors.IsNotFound(err) {
		return nil
	}
	return t.report(ctx, "Update", pod.Name, err)
}

// report records how an action on a Pod went, and returns its error, wrapped.
func (t *turn) report(ctx context.Context, action, pod string, err error) error {
	verb := strings.ToLower(action)
	if err == nil {
		t.events.Normal(ctx, t.set, "Successful"+action, "%s Pod %s in StatefulSet %s successful", verb, pod, t.set.Name)
		return nil
	}
	t.events.Warning(ctx, t.set, "Failed"+action, "%s Pod %s in StatefulSet %s failed error: %v", verb, pod, t.set.Name, err)
	return fmt.Errorf("%s Pod %s: %w", verb, pod, err)
}
