// Package admission holds the admission plugins that Kubernetes runs by default on Pods, storage,
// Nodes and Ingresses.
//
// Builtin's plugins run in the mutating phase, even those that only validate, because the validating phase
// adds a deep copy to a write. The exception is RuntimeClass, which concerns few Pods.
package admission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/volumes"
)

// Builtin returns this package's plugins. accountController says whether the controller that creates default ServiceAccounts runs.
func Builtin(cluster client.Cluster, accountController bool) Plugins {
	serviceAccounts := accounts{cluster.As(client.Controller("service-account-controller")), accountController}
	live := newLookup(cluster)
	return Plugins{
		"ServiceAccount":           {onCreate(serviceAccounts.admit)},
		"TaintNodesByCondition":    {onCreate(taintNotReady)},
		"Priority":                 {onWrite(live.setPriority), onWrite(live.refuseSecondDefaultPriority)},
		"DefaultTolerationSeconds": {onWrite(tolerateLostNodes)},
		"DefaultStorageClass":      {onCreate(live.setStorageClass)},
		"StorageObjectInUseProtection": {
			protect[*corev1.PersistentVolumeClaim](volumes.ClaimFinalizer),
			protect[*corev1.PersistentVolume](volumes.VolumeFinalizer),
			protect[*storagev1.VolumeAttributesClass](volumes.AttributesClassFinalizer),
		},
		"PersistentVolumeClaimResize": {onWrite(live.refuseUnsupportedResize)},
		"RuntimeClass":                {runtimeClasses{live.cluster}},
		"DefaultIngressClass":         {onCreate(live.setIngressClass)},
	}
}

// lookup has the plugins that read other objects.
type lookup struct {
	cluster client.Client
	// borrower is for the reads that every Pod needs. Its objects must not be changed.
	borrower client.Client
}

func newLookup(cluster client.Cluster) lookup {
	borrower := client.APIServer()
	borrower.Borrows = true
	return lookup{cluster.As(client.APIServer()), cluster.As(borrower)}
}

// plugin admits the objects of one Go type. Any error is returned to the client as Forbidden.
type plugin[T runtime.Object] struct {
	updates bool
	// On create, admit is called with a nil old.
	admit func(ctx context.Context, obj, old T, namespace string) error
}

func onWrite[T runtime.Object](admit func(ctx context.Context, obj, old T) error) admission.Interface {
	return plugin[T]{true, func(ctx context.Context, obj, old T, _ string) error { return admit(ctx, obj, old) }}
}

func onCreate[T runtime.Object](admit func(ctx context.Context, obj T, namespace string) error) admission.Interface {
	return plugin[T]{false, func(ctx context.Context, obj, _ T, namespace string) error { return admit(ctx, obj, namespace) }}
}

func (p plugin[T]) Handles(operation admission.Operation) bool {
	return operation == admission.Create || p.updates && operation == admission.Update
}

func (p plugin[T]) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	obj, ok := a.GetObject().(T)
	if !ok || a.GetSubresource() != "" {
		return nil
	}
	old, _ := a.GetOldObject().(T)
	if err := p.admit(ctx, obj, old, a.GetNamespace()); err != nil {
		return admission.NewForbidden(a, err)
	}
	return nil
}

func taintNotReady(_ context.Context, node *corev1.Node, _ string) error {
	taint := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
	return nil
}

func (l lookup) setIngressClass(ctx context.Context, ingress *networkingv1.Ingress, _ string) error {
	if _, annotated := ingress.Annotations["kubernetes.io/ingress.class"]; annotated || ingress.Spec.IngressClassName != nil {
		return nil
	}
	classes, err := client.List[*networkingv1.IngressClass](ctx, l.cluster, "")
	if name := volumes.NewestMarked(classes, networkingv1.AnnotationIsDefaultIngressClass); name != "" {
		ingress.Spec.IngressClassName = &name
	}
	return err
}
