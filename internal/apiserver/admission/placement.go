package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
)

// lostNodeSeconds is how long, by default, a Pod stays on a node that is not ready or unreachable.
const lostNodeSeconds = 300

func tolerateLostNodes(_ context.Context, pod, _ *corev1.Pod) error {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		tolerates := func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}
		if !slices.ContainsFunc(pod.Spec.Tolerations, tolerates) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: ptr.To[int64](lostNodeSeconds),
			})
		}
	}
	return nil
}

func (l lookup) applyRuntimeClass(ctx context.Context, pod *corev1.Pod, _ string) error {
	spec := &pod.Spec
	var overhead *nodev1.Overhead
	if name := ptr.Deref(spec.RuntimeClassName, ""); name != "" {
		class, err := client.Get[*nodev1.RuntimeClass](ctx, l.cluster, "", name)
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("pod rejected: RuntimeClass %q not found", name)
		} else if err != nil {
			return err
		}
		if err := applyScheduling(spec, class.Scheduling); err != nil {
			return err
		}
		overhead = class.Overhead
	}
	switch {
	case overhead == nil && spec.Overhead != nil:
		return errors.New("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
	case overhead == nil:
	case len(spec.Overhead) > 0 && !equality.Semantic.DeepEqual(spec.Overhead, overhead.PodFixed):
		return errors.New("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")
	default:
		spec.Overhead = overhead.PodFixed
	}
	return nil
}

func applyScheduling(spec *corev1.PodSpec, scheduling *nodev1.Scheduling) error {
	if scheduling == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(scheduling.NodeSelector)) {
		value := scheduling.NodeSelector[key]
		if own, set := spec.NodeSelector[key]; set && own != value {
			return fmt.Errorf("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%s] = %s", key, value, key, own)
		}
		if spec.NodeSelector == nil {
			spec.NodeSelector = map[string]string{}
		}
		spec.NodeSelector[key] = value
	}
	for _, added := range scheduling.Tolerations {
		if !slices.ContainsFunc(spec.Tolerations, func(own corev1.Toleration) bool { return equality.Semantic.DeepEqual(own, added) }) {
			spec.Tolerations = append(spec.Tolerations, added)
		}
	}
	return nil
}
