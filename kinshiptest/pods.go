package kinshiptest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/kube/podscript"
)

// Pods selects the Pods that match all of the fields that are set. The zero value selects every Pod.
type Pods struct {
	Namespace string
	// Name must match exactly, so it is no use for Pods with generated names.
	Name string
	// Labels is a label selector, such as "app=web,tier!=cache".
	Labels string
	// Image must equal the image of a container or init container, as written in the Pod's spec.
	Image string
}

// PodScript describes how a Pod's containers behave. With the zero value, they become ready immediately under the restart
// policy Always, and otherwise succeed immediately. Durations are measured on the cluster's clock.
type PodScript struct {
	// ImagePullFails keeps the containers in ErrImagePull and ImagePullBackOff.
	ImagePullFails bool
	// Each init container exits after InitRunTime, with InitExitCode.
	InitRunTime  time.Duration
	InitExitCode int
	// StartDelay keeps the containers in ContainerCreating before each start.
	StartDelay time.Duration
	// ReadyDelay is how long they run before they are ready, unless NeverReady is set.
	ReadyDelay time.Duration
	NeverReady bool
	// If either of these is set, the containers exit after RunTime with ExitCode. The restart policy then
	// applies: with an ExitCode of 1, a Deployment's Pods crash-loop and a Job's Pods fail.
	RunTime  time.Duration
	ExitCode int
	// ShutdownDelay is how long they take to stop, within the grace period.
	ShutdownDelay time.Duration
}

func (s PodScript) annotations() map[string]string {
	annotations := map[string]string{}
	set := func(name string, wanted bool, value string) {
		if wanted {
			annotations[podscript.Prefix+name] = value
		}
	}
	set("image-pull", s.ImagePullFails, "fail")
	set("init-run-time", s.InitRunTime != 0, s.InitRunTime.String())
	set("init-exit-code", s.InitExitCode != 0, strconv.Itoa(s.InitExitCode))
	set("start-delay", s.StartDelay != 0, s.StartDelay.String())
	set("ready-delay", s.ReadyDelay != 0, s.ReadyDelay.String())
	set("ready", s.NeverReady, "false")
	set("run-time", s.RunTime != 0 || s.ExitCode != 0, s.RunTime.String())
	set("exit-code", s.ExitCode != 0, strconv.Itoa(s.ExitCode))
	set("shutdown-delay", s.ShutdownDelay != 0, s.ShutdownDelay.String())
	return annotations
}

// ScriptPods makes the selected Pods follow a script, and then settles. It applies to existing Pods and to those created
// later, such as the Pods of a Deployment that the operator has not created yet. If several calls select a Pod, the last
// one wins, so an empty script restores the default behaviour.
//
// The script replaces the Pods' kinship.dev/ annotations, through a MutatingWebhookConfiguration named
// kinshiptest-pod-scripts. Pod templates do not change, so no rollout starts.
func (c *Cluster) ScriptPods(t testing.TB, pods Pods, script PodScript) {
	t.Helper()
	c.do(t, "script Pods", func(ctx context.Context) error {
		selector, err := labels.Parse(pods.Labels)
		if err != nil {
			return fmt.Errorf("the selector %q: %w", pods.Labels, err)
		}
		rule := podRule{Pods: pods, selector: selector, annotations: script.annotations()}
		if _, problems := podscript.Parse(rule.annotations); len(problems) > 0 {
			return errors.New(strings.ReplaceAll(strings.Join(problems, "; "), " is ignored:", " is not valid:"))
		}
		c.scripts.once.Do(func() { c.scripts.err = c.startScriptWebhook(ctx) })
		if c.scripts.err != nil {
			return c.scripts.err
		}
		c.scripts.add(rule)
		// A Pod that a controller is creating now may have passed the webhook before the rule was added.
		if err := c.cluster.Settle(ctx); err != nil {
			return err
		}
		if err := c.scriptExisting(ctx, rule); err != nil {
			return err
		}
		return c.cluster.Settle(ctx)
	})
}

func (c *Cluster) scriptExisting(ctx context.Context, rule podRule) error {
	list, err := c.core.Pods(rule.Namespace).List(ctx, metav1.ListOptions{LabelSelector: rule.Labels})
	if err != nil {
		return err
	}
	for i := range list.Items {
		pod := &list.Items[i]
		if !rule.matches(pod) {
			continue
		}
		changes := map[string]*string{}
		for key := range pod.Annotations {
			if strings.HasPrefix(key, podscript.Prefix) {
				changes[key] = nil
			}
		}
		for key, value := range rule.annotations {
			changes[key] = &value
		}
		options := metav1.PatchOptions{FieldManager: fieldManager}
		_, err := c.core.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, annotationPatch(changes), options)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// annotationPatch returns a merge patch, in which nil removes an annotation.
func annotationPatch(changes map[string]*string) []byte {
	text, _ := json.Marshal(changes) // Strings always encode.
	return fmt.Appendf(nil, `{"metadata":{"annotations":%s}}`, text)
}

// podRule is one call to ScriptPods.
type podRule struct {
	Pods
	selector    labels.Selector
	annotations map[string]string
}

func (r podRule) matches(pod *corev1.Pod) bool {
	if r.Namespace != "" && r.Namespace != pod.Namespace {
		return false
	}
	if r.Name != "" && r.Name != pod.Name {
		return false
	}
	if r.Image != "" && !usesImage(pod, r.Image) {
		return false
	}
	return r.selector.Matches(labels.Set(pod.Labels))
}

func usesImage(pod *corev1.Pod, image string) bool {
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	return slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Image == image })
}
