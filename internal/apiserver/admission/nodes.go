package admission

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	resourcehelper "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/release"
)

// Nodes returns those of a release's plugins that read a Pod's node.
func Nodes(cluster client.Cluster, rel release.Release) Plugins {
	live, plugins := newLookup(cluster), Plugins{}
	if rel.Enabled("PodTopologyLabelsAdmission") {
		plugins["PodTopologyLabels"] = []admission.Interface{topologyLabels{live}}
	}
	if rel.AtLeast(36) {
		plugins["PodResizeValidator"] = []admission.Interface{resizeGuard{live}}
	}
	return plugins
}

// node returns nil if there is no such node.
func (l lookup) node(ctx context.Context, name string) (*corev1.Node, error) {
	if name == "" {
		return nil, nil
	}
	node, err := client.Get[*corev1.Node](ctx, l.borrower, "", name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return node, err
}

// topologyLabels copies a node's zone and region to the Pods that are created on it, and to the Bindings that put Pods on it.
type topologyLabels struct{ lookup }

func (topologyLabels) Handles(operation admission.Operation) bool {
	return operation == admission.Create
}

func (t topologyLabels) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	switch obj := a.GetObject().(type) {
	case *corev1.Pod:
		return t.copyLabels(ctx, &obj.ObjectMeta, obj.Spec.NodeName)
	case *corev1.Binding:
		// Kubernetes skips the bindings resource, and a target that does not name its kind.
		if a.GetSubresource() == "binding" && obj.Target.Kind == "Node" {
			return t.copyLabels(ctx, &obj.ObjectMeta, obj.Target.Name)
		}
	}
	return nil
}

func (t topologyLabels) copyLabels(ctx context.Context, to *metav1.ObjectMeta, nodeName string) error {
	node, err := t.node(ctx, nodeName)
	if node == nil {
		return err
	}
	for _, key := range [...]string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if value, set := node.Labels[key]; set {
			metav1.SetMetaDataLabel(to, key, value)
		}
	}
	return nil
}

// resizeGuard refuses a resize that the Pod's node could never carry out.
type resizeGuard struct{ lookup }

func (resizeGuard) Handles(operation admission.Operation) bool { return operation == admission.Update }

func (g resizeGuard) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pod, isPod := a.GetObject().(*corev1.Pod)
	old, _ := a.GetOldObject().(*corev1.Pod)
	if !isPod || old == nil || a.GetSubresource() != "resize" || equality.Semantic.DeepEqual(&pod.Spec, &old.Spec) {
		return nil
	}
	node, err := g.node(ctx, old.Spec.NodeName)
	if node == nil {
		return err
	}
	if os := node.Labels[corev1.LabelOSStable]; os != "" && os != string(corev1.Linux) {
		return forbiddenBecause(a, "UnsupportedPlatform", fmt.Errorf("pod resize is only supported on linux nodes, node %q is %q", node.Name, os))
	}
	requests, allocatable := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}), node.Status.Allocatable
	var lacking []string
	compare := func(name corev1.ResourceName, requested, available int64) {
		if requested > available {
			lacking = append(lacking, fmt.Sprintf("%s, requested: %d, allocatable: %d", name, requested, available))
		}
	}
	compare(corev1.ResourceCPU, requests.Cpu().MilliValue(), allocatable.Cpu().MilliValue())
	compare(corev1.ResourceMemory, requests.Memory().Value(), allocatable.Memory().Value())
	if len(lacking) == 0 {
		return nil
	}
	return forbiddenBecause(a, "NodeCapacity", fmt.Errorf("node didn't have enough allocatable resources: %s", strings.Join(lacking, "; ")))
}

// forbiddenBecause returns a refusal with a cause that clients can tell apart.
func forbiddenBecause(a admission.Attributes, cause metav1.CauseType, err error) error {
	refusal := apierrors.NewForbidden(a.GetResource().GroupResource(), a.GetName(), err)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: cause}}
	return refusal
}
