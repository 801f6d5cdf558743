package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
)

// dataRef is a Pod's reference to a ConfigMap or Secret, and to some of its keys.
type dataRef struct {
	kind     *catalog.Kind
	name     string
	optional bool
	keys     []corev1.KeyToPath
	// forEnvironment is false for a volume. A variable cannot use a ConfigMap's binaryData.
	forEnvironment bool
}

func configMapRef(name string, optional *bool, keys ...corev1.KeyToPath) dataRef {
	return dataRef{kind: catalog.For[*corev1.ConfigMap](), name: name, optional: ptr.Deref(optional, false), keys: keys}
}

func secretRef(name string, optional *bool, keys ...corev1.KeyToPath) dataRef {
	return dataRef{kind: catalog.For[*corev1.Secret](), name: name, optional: ptr.Deref(optional, false), keys: keys}
}

func environmentRefs(c *corev1.Container) []dataRef {
	var refs []dataRef
	for _, source := range c.EnvFrom {
		if ref := source.ConfigMapRef; ref != nil {
			refs = append(refs, configMapRef(ref.Name, ref.Optional))
		}
		if ref := source.SecretRef; ref != nil {
			refs = append(refs, secretRef(ref.Name, ref.Optional))
		}
	}
	for _, variable := range c.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			refs = append(refs, configMapRef(ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key}))
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			refs = append(refs, secretRef(ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key}))
		}
	}
	for i := range refs {
		refs[i].forEnvironment = true
	}
	return refs
}

// EachRequiredSetting calls use for each ConfigMap and Secret without which a Pod cannot start, with the keys that it needs.
func EachRequiredSetting(pod *corev1.Pod, use func(kind *catalog.Kind, name string, keys []corev1.KeyToPath)) {
	var refs []dataRef
	for _, volume := range pod.Spec.Volumes {
		if pods.UseOf(pod, volume.Name).Mounted {
			refs = append(refs, volumeRefs(&volume)...)
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		refs = append(refs, environmentRefs(&container)...)
	}
	for _, ref := range refs {
		if !ref.optional {
			use(ref.kind, ref.name, ref.keys)
		}
	}
}

// refProblem says which object or key of a required reference is missing, or returns "".
func (s *podSync) refProblem(ref dataRef) string {
	if ref.optional {
		return ""
	}
	problem := s.await(client.Ref{Kind: ref.kind, Namespace: s.pod.Namespace, Name: ref.name}, func(obj catalog.Object) string {
		if obj == nil {
			return fmt.Sprintf("%s %q not found", strings.ToLower(ref.kind.Name), ref.name)
		}
		for _, item := range ref.keys {
			if !ref.finds(obj, item.Key) {
				return ref.missingKeyMessage(s.pod.Namespace, item.Key)
			}
		}
		return ""
	})
	return s.excuse(problem)
}

func (ref dataRef) finds(obj catalog.Object, key string) (found bool) {
	switch obj := obj.(type) {
	case *corev1.Secret:
		_, found = obj.Data[key]
	case *corev1.ConfigMap:
		_, found = obj.Data[key]
		if !found && !ref.forEnvironment {
			_, found = obj.BinaryData[key]
		}
	}
	return found
}

func (ref dataRef) missingKeyMessage(namespace, key string) string {
	switch {
	case ref.forEnvironment:
		return fmt.Sprintf("couldn't find key %s in %s %s/%s", key, ref.kind.Name, namespace, ref.name)
	case ref.kind.Name == "Secret":
		return "references non-existent secret key: " + key
	}
	return "configmap references non-existent config key: " + key
}
