package registry

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/fieldmanager"

	"kinship.dev/kinship/internal/base/stack"
	"kinship.dev/kinship/internal/kube/catalog"
)

// ForCreate returns the scope and admission chain that handlers.CreateResource needs for one request.
//
// That handler accepts only the library's field manager, which would take a quarter of the request's time. So where
// possible, the scope makes that field manager do nothing, and the first admission step sets managedFields instead.
func (e *Endpoint) ForCreate(userAgent string, admit admission.Interface) (*handlers.RequestScope, admission.Interface, error) {
	agent, _, _ := strings.Cut(userAgent, "/")
	if e.updater == nil || !utf8.ValidString(agent) || len(validation.ValidateFieldManager(agent, nil)) > 0 {
		scope, err := e.WriteScope()
		return scope, admit, err
	}
	scope := *e.Scope
	scope.FieldManager, scope.Creater = &managedfields.FieldManager{}, noMetadata{}
	if e.mayBeRewritten() {
		// If a webhook makes managedFields invalid, this wrapper restores them.
		admit = fieldmanager.NewManagedFieldsValidatingAdmissionController(admit)
	}
	return &scope, tracking{admit.(chain), e, agent}, nil
}

// HasHadMutators reports whether the cluster has ever had a mutating webhook or policy.
func (r *Registry) HasHadMutators() bool {
	return r.Changes(catalog.For[*registrationv1.MutatingWebhookConfiguration]()) > 0 ||
		r.Changes(catalog.For[*registrationv1.MutatingAdmissionPolicy]()) > 0
}

// noMetadata gives the field manager a live object with no ObjectMeta. The field manager then fails to read its
// managedFields, discards the error, and returns the new object unchanged. The library does not document this, so
// TestTheLibrarysFieldManagerSkipsALiveObjectWithoutMetadata pins it.
type noMetadata struct{}

func (noMetadata) New(schema.GroupVersionKind) (runtime.Object, error) { return &metav1.Status{}, nil }

// tracking sets a new object's managedFields before any admission plugin sees it.
type tracking struct {
	chain
	endpoint *Endpoint
	agent    string
}

func (tracking) Handles(admission.Operation) bool { return true }

func (t tracking) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	stack.Grow() // The handler has started a goroutine for admission and storage.
	manager := cmp.Or(a.GetOperationOptions().(*metav1.CreateOptions).FieldManager, t.agent)
	if _, err := t.endpoint.trackFields(t.endpoint.Storage.New(), a.GetObject(), manager); err != nil {
		return err
	}
	return t.chain.Admit(ctx, a, t.endpoint.Scope)
}

func (t tracking) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	return t.chain.Validate(ctx, a, t.endpoint.Scope)
}
