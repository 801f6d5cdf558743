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

	"kinship.dev/kinship/internal/podscript"
)

// Pods chooses the Pods that match all of the fields that are set. The zero value chooses every Pod.
type Pods struct {
	Namespace string
	// Name is the whole name, so it suits only Pods that are not given a generated one.
	Name string
	// Labels is a selector as kubectl takes it, such as "app=web,tier!=cache".
	Labels string
	// Image is that of any container or init container, as the Pod spells it.
	Image string
}

// PodScript says how a Pod's containers behave. The zero value is the default: they become ready at once
// under the restart policy Always, and otherwise succeed at once. Durations pass on the cluster's clock.
type PodScript struct {
	// ImagePullFails holds the containers in ErrImagePull and ImagePullBackOff.
	ImagePullFails bool
	// Each init container ends after InitRunTime, with InitExitCode.
	InitRunTime  time.Duration
	InitExitCode int
	// StartDelay holds the containers in ContainerCreating before each start.
	StartDelay time.Duration
	// ReadyDelay is how long they run before they are ready, unless NeverReady is set.
	ReadyDelay time.Duration
	NeverReady bool
	// If either of these is set, the containers end after RunTime with ExitCode. The restart policy then
	// applies: an ExitCode of 1 gives a Deployment a crash loop, and a Job failed Pods.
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

// ScriptPods makes the chosen Pods follow a script: those that exist, and those that anyone creates later,
// such as a Deployment that the operator has yet to make. Where several calls choose a Pod the last counts,
// so an empty script heals it. ScriptPods returns settled.
//
// The script replaces the Pods' kinship.dev/ annotations, through a MutatingWebhookConfiguration named
// kinshiptest-pod-scripts. No template changes, so no rollout starts.
func (c *Cluster) ScriptPods(t testing.TB, pods Pods, script PodScript) {
	t.Helper()
	c.do(t, "script Pods", func(ctx context.Context) error {
		selector, err := labels.Parse(pods.Labels)
		if err != nil {
			return fmt.Errorf("the selector %q: %w", pods.Labels, err)
		}
		rule := podRule{pods, selector, script.annotations()}
		if _, problems := podscript.Parse(rule.annotations); len(problems) > 0 {
			return errors.New(strings.ReplaceAll(strings.Join(problems, "; "), " is ignored:", " is not valid:"))
		}
		c.scripts.once.Do(func() { c.scripts.err = c.serveScripts(ctx) })
		if c.scripts.err != nil {
			return c.scripts.err
		}
		c.scripts.add(rule)
		// A Pod that a controller is creating now may have passed the webhook already.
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
		if !rule.chooses(pod) {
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
		_, err := c.core.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, annotationPatch(changes), metav1.PatchOptions{FieldManager: fieldManager})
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

type podRule struct {
	Pods
	selector    labels.Selector
	annotations map[string]string
}

func (r podRule) chooses(pod *corev1.Pod) bool {
	runsImage := func(c corev1.Container) bool { return c.Image == r.Image }
	return (r.Namespace == "" || r.Namespace == pod.Namespace) && (r.Name == "" || r.Name == pod.Name) && r.selector.Matches(labels.Set(pod.Labels)) &&
		(r.Image == "" || slices.ContainsFunc(pod.Spec.Containers, runsImage) || slices.ContainsFunc(pod.Spec.InitContainers, runsImage))
}
