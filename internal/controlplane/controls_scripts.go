package controlplane

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/kube/podscript"
)

// ScriptPods makes the selected Pods, present and future, follow a script, and then settles.
func (c *Cluster) ScriptPods(ctx context.Context, request controls.ScriptPods) error {
	rule, err := newPodRule(request)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	c.scripts.add(rule)
	// A Pod that a controller is creating now may have passed admission before the rule was added.
	if err := c.Settle(ctx); err != nil {
		return err
	}
	cluster := c.controlsClient()
	pods, err := client.List[*corev1.Pod](ctx, cluster, rule.Namespace)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if !rule.matches(pod) {
			continue
		}
		if _, err := client.Edit(ctx, cluster, pod, rule.apply); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return c.Settle(ctx)
}

// podRule is one call to ScriptPods.
type podRule struct {
	controls.Pods
	selector    labels.Selector
	annotations map[string]string
}

func newPodRule(request controls.ScriptPods) (rule podRule, err error) {
	rule = podRule{Pods: request.Pods, annotations: map[string]string{}}
	if rule.selector, err = labels.Parse(rule.Labels); err != nil {
		return rule, fmt.Errorf("the selector %q: %w", rule.Labels, err)
	}
	for name, value := range request.Script {
		rule.annotations[podscript.Prefix+strings.TrimPrefix(name, podscript.Prefix)] = value
	}
	if _, problems := podscript.Parse(rule.annotations); len(problems) > 0 {
		return rule, fmt.Errorf("%s", strings.ReplaceAll(strings.Join(problems, "; "), " is ignored:", " is not valid:"))
	}
	return rule, nil
}

func (r podRule) matches(pod *corev1.Pod) bool {
	hasImage := func(c corev1.Container) bool { return c.Image == r.Image }
	return (r.Namespace == "" || r.Namespace == pod.Namespace) && (r.Name == "" || r.Name == pod.Name) &&
		(r.Image == "" || slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), hasImage)) &&
		r.selector.Matches(labels.Set(pod.Labels))
}

// apply replaces a Pod's script, and reports whether that changed it.
func (r podRule) apply(pod *corev1.Pod) bool {
	before := maps.Clone(pod.Annotations)
	maps.DeleteFunc(pod.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, podscript.Prefix) })
	for key, value := range r.annotations {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value)
	}
	return !maps.Equal(before, pod.Annotations)
}

// podScripts is the admission plugin that scripts a Pod as it is created. Afterwards would be too late: a Job's Pod would
// already have succeeded. It runs after the webhooks, which may add the label or container that a rule matches.
type podScripts struct {
	mu    sync.RWMutex
	rules []podRule
}

func (s *podScripts) add(rule podRule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append(slices.DeleteFunc(s.rules, func(old podRule) bool { return old.Pods == rule.Pods }), rule)
}

func (*podScripts) Handles(operation admission.Operation) bool { return operation == admission.Create }

func (s *podScripts) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pod, isPod := a.GetObject().(*corev1.Pod)
	if !isPod {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, rule := range slices.Backward(s.rules) {
		if rule.matches(pod) {
			rule.apply(pod)
			break
		}
	}
	return nil
}
