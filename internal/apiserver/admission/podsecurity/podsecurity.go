// Package podsecurity runs Kubernetes' Pod Security admission. The plugin stays inactive until a namespace has one of its labels.
package podsecurity

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
	standards "k8s.io/pod-security-admission/admission"
	"k8s.io/pod-security-admission/admission/api/load"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/metrics"
	"k8s.io/pod-security-admission/policy"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

const labelPrefix = "pod-security.kubernetes.io/"

// New returns the plugin's parts.
func New(r *registry.Registry) []admission.Interface {
	v := &validator{library: sync.OnceValues(func() (*standards.Admission, error) { return newLibrary(r.As(client.APIServer())) })}
	// Namespaces that are loaded from a dump bypass admission, so watch the stored ones too.
	r.Follow(func(namespace catalog.Object, _ bool) { v.notice(namespace) }, catalog.For[*corev1.Namespace]())
	return []admission.Interface{waker{r, v}, v}
}

// waker activates the validator in the mutating phase, in time to validate the write that adds the first label.
type waker struct {
	registry  *registry.Registry
	validator *validator
}

func (w waker) Handles(operation admission.Operation) bool { return isWrite(operation) }

func isWrite(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

func (w waker) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	namespace, ok := a.GetObject().(*corev1.Namespace)
	if !ok {
		return nil
	}
	// Mutating webhooks and policies run after this, and may add a label.
	if w.registry.HasHadMutators() {
		w.validator.awake.Store(true)
	}
	w.validator.notice(namespace)
	return nil
}

type validator struct {
	awake   atomic.Bool
	library func() (*standards.Admission, error)
}

func (v *validator) notice(namespace catalog.Object) {
	for key := range namespace.GetLabels() {
		if strings.HasPrefix(key, labelPrefix) {
			v.awake.Store(true)
		}
	}
}

func (v *validator) Handles(operation admission.Operation) bool {
	return v.awake.Load() && isWrite(operation)
}

func (*validator) Concerns(_ admission.Operation, resource schema.GroupResource, subresource string) bool {
	return subresource != "status" && (resource == corev1.Resource("namespaces") || standards.DefaultPodSpecExtractor{}.HasPodSpec(resource))
}

func (v *validator) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if !v.Concerns(a.GetOperation(), a.GetResource().GroupResource(), a.GetSubresource()) {
		return nil
	}
	library, err := v.library()
	if err != nil {
		return fmt.Errorf("set up Pod Security: %w", err)
	}
	response := library.Validate(ctx, &api.AttributesRecord{
		Name: a.GetName(), Namespace: a.GetNamespace(), Kind: a.GetKind(), Resource: a.GetResource(), Subresource: a.GetSubresource(),
		Operation: admissionv1.Operation(a.GetOperation()), Object: a.GetObject(), OldObject: a.GetOldObject(),
	})
	for _, text := range response.Warnings {
		warning.AddWarning(ctx, "", text)
	}
	if !response.Allowed {
		return &apierrors.StatusError{ErrStatus: *response.Result}
	}
	return nil
}

// newLibrary uses kube-apiserver's default configuration: no exemptions, and no level unless a label sets one.
func newLibrary(cluster client.Client) (*standards.Admission, error) {
	configuration, err := load.LoadFromData(nil)
	if err != nil {
		return nil, err
	}
	latest := api.MajorMinorVersion(1, cluster.Kinds().Release().Minor())
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), &latest)
	if err != nil {
		return nil, err
	}
	library := &standards.Admission{
		Configuration: configuration, Evaluator: evaluator, NamespaceGetter: lookup{cluster}, PodLister: lookup{cluster},
		Metrics: unrecorded{},
	}
	return library, library.CompleteConfiguration()
}

type lookup struct{ cluster client.Client }

// GetNamespace treats a deleted namespace as having no labels, so that controllers can still update objects left in it.
func (l lookup) GetNamespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace, err := client.Get[*corev1.Namespace](ctx, l.cluster, "", name)
	if apierrors.IsNotFound(err) {
		return &corev1.Namespace{}, nil
	}
	return namespace, err
}

func (l lookup) ListPods(ctx context.Context, namespace string) ([]*corev1.Pod, error) {
	return client.List[*corev1.Pod](ctx, l.cluster, namespace)
}

type unrecorded struct{}

func (unrecorded) RecordEvaluation(metrics.Decision, api.LevelVersion, metrics.Mode, api.Attributes) {
}
func (unrecorded) RecordExemption(api.Attributes)   {}
func (unrecorded) RecordError(bool, api.Attributes) {}
