package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// need is a Pod's use of a ConfigMap or Secret, and of some of its keys.
type need struct {
	kind     *catalog.Kind
	name     string
	optional *bool
	keys     []corev1.KeyToPath
	// asVariable means that a ConfigMap's binaryData will not do.
	asVariable bool
}

func configMapNeed(name string, optional *bool, keys ...corev1.KeyToPath) need {
	return need{catalog.For[*corev1.ConfigMap](), name, optional, keys, false}
}

func secretNeed(name string, optional *bool, keys ...corev1.KeyToPath) need {
	return need{catalog.For[*corev1.Secret](), name, optional, keys, false}
}

// mountProblem returns why the Pod's volumes cannot be mounted, or nothing.
func (t *turn) mountProblem() string {
	for i := range t.pod.Spec.Volumes {
		volume := &t.pod.Spec.Volumes[i]
		var problem string
		switch {
		case volume.PersistentVolumeClaim != nil:
			problem = t.claimProblem(volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			problem = t.claimProblem(ephemeral.VolumeClaimName(t.pod, volume))
		}
		if problem != "" {
			return fmt.Sprintf("Unable to attach or mount volumes: unmounted volumes=[%s]: %s", volume.Name, problem)
		}
		for _, n := range volumeNeeds(volume) {
			problem = t.unmet(n, func(key string) string {
				if n.kind.Name == "Secret" {
					return "references non-existent secret key: " + key
				}
				return "configmap references non-existent config key: " + key
			})
			if problem != "" {
				return fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, problem)
			}
		}
	}
	return ""
}

func volumeNeeds(volume *corev1.Volume) []need {
	projected := pods.Projection(volume)
	// Admission's volume is taken on trust, so that Pods run with the controller that publishes its ConfigMap turned off.
	if projected == nil || volume.Projected != nil && strings.HasPrefix(volume.Name, pods.TokenVolumePrefix) {
		return nil
	}
	var needs []need
	for _, source := range projected.Sources {
		if v := source.ConfigMap; v != nil {
			needs = append(needs, configMapNeed(v.Name, v.Optional, v.Items...))
		}
		if v := source.Secret; v != nil {
			needs = append(needs, secretNeed(v.Name, v.Optional, v.Items...))
		}
	}
	return needs
}

func environmentNeeds(c *corev1.Container) []need {
	var needs []need
	for _, source := range c.EnvFrom {
		if ref := source.ConfigMapRef; ref != nil {
			needs = append(needs, configMapNeed(ref.Name, ref.Optional))
		}
		if ref := source.SecretRef; ref != nil {
			needs = append(needs, secretNeed(ref.Name, ref.Optional))
		}
	}
	for _, variable := range c.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			needs = append(needs, configMapNeed(ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key}))
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			needs = append(needs, secretNeed(ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key}))
		}
	}
	return needs
}

// EachRequiredSetting calls use for each ConfigMap and Secret without which a Pod cannot start, with the keys that it needs.
func EachRequiredSetting(pod *corev1.Pod, use func(kind *catalog.Kind, name string, keys []corev1.KeyToPath)) {
	var needs []need
	for _, volume := range pod.Spec.Volumes {
		needs = append(needs, volumeNeeds(&volume)...)
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		needs = append(needs, environmentNeeds(&container)...)
	}
	for _, n := range needs {
		if n.optional == nil || !*n.optional {
			use(n.kind, n.name, n.keys)
		}
	}
}

// environmentProblem returns why a container's environment cannot be made, or nothing.
func (t *turn) environmentProblem(c *corev1.Container) string {
	for _, n := range environmentNeeds(c) {
		n.asVariable = true
		if problem := t.unmet(n, func(key string) string {
			return fmt.Sprintf("couldn't find key %s in %s %s/%s", key, n.kind.Name, t.pod.Namespace, n.name)
		}); problem != "" {
			return problem
		}
	}
	return ""
}

func (t *turn) unmet(n need, lacksKey func(key string) string) string {
	if ptr.Deref(n.optional, false) {
		return ""
	}
	return t.await(n.kind, n.name, func(obj catalog.Object) string {
		if obj == nil {
			return fmt.Sprintf("%s %q not found", strings.ToLower(n.kind.Name), n.name)
		}
		for _, item := range n.keys {
			if !n.finds(obj, item.Key) {
				return lacksKey(item.Key)
			}
		}
		return ""
	})
}

func (n need) finds(obj catalog.Object, key string) (found bool) {
	switch obj := obj.(type) {
	case *corev1.Secret:
		_, found = obj.Data[key]
	case *corev1.ConfigMap:
		if _, found = obj.Data[key]; !found && !n.asVariable {
			_, found = obj.BinaryData[key]
		}
	}
	return found
}

func (t *turn) claimProblem(name string) string {
	return t.await(catalog.For[*corev1.PersistentVolumeClaim](), name, func(obj catalog.Object) string {
		switch claim, _ := obj.(*corev1.PersistentVolumeClaim); {
		case claim == nil:
			return fmt.Sprintf("error processing PVC %s/%s: persistentvolumeclaims %q not found", t.pod.Namespace, name, name)
		case claim.Status.Phase != corev1.ClaimBound:
			return fmt.Sprintf("error processing PVC %s/%s: PVC is not bound", t.pod.Namespace, name)
		}
		return ""
	})
}

// await returns the problem that check finds with a live object, or with nil if there is none. If
// there is a problem, the Pod gets another turn when the object changes. Reading live spares the
// cluster a cache of every ConfigMap and Secret.
func (t *turn) await(kind *catalog.Kind, name string, check func(catalog.Object) string) string {
	read := func() string {
		obj, err := t.host.client.Get(t.ctx, kind, t.pod.Namespace, name)
		t.err = cmp.Or(t.err, client.IgnoreNotFound(err))
		return check(obj)
	}
	if read() == "" {
		return ""
	}
	t.waiters.add(reconcile.KeyOf(t.pod), client.Ref{Kind: kind, Namespace: t.pod.Namespace, Name: name})
	return read() // It may have changed before the Pod was on the list.
}
