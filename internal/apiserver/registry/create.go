package registry

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/fieldmanager"
)

// ForCreate returns what the library's create handler needs for one request. That handler takes no other field
// manager than its own, which would cost a quarter of the request. So where it can, the scope idles that manager,
// and the fields are recorded by the step that follows it, admission.
func (e *Endpoint) ForCreate(userAgent string, admit admission.Interface) (*handlers.RequestScope, admission.Interface, error) {
	agent, _, _ := strings.Cut(userAgent, "/")
	if e.updater == nil || !utf8.ValidString(agent) || len(validation.ValidateFieldManager(agent, nil)) > 0 {
		scope, err := e.WriteScope()
		return scope, admit, err
	}
	scope := *e.Scope
	scope.FieldManager, scope.Creater = &managedfields.FieldManager{}, noMetadata{}
	// A webhook that spoils the recorded fields has them put back.
	return &scope, tracking{fieldmanager.NewManagedFieldsValidatingAdmissionController(admit).(chain), e, agent}, nil
}

// noMetadata makes previous states that the field manager cannot read, so that it leaves the new object alone.
type noMetadata struct{}

func (noMetadata) New(schema.GroupVersionKind) (runtime.Object, error) { return &metav1.Status{}, nil }

// tracking records a new object's fields before any plugin sees it.
type tracking struct {
	chain
	endpoint *Endpoint
	agent    string
}

func (tracking) Handles(admission.Operation) bool { return true }

func (t tracking) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	manager := cmp.Or(a.GetOperationOptions().(*metav1.CreateOptions).FieldManager, t.agent)
	if _, err := t.endpoint.trackFields(t.endpoint.Storage.New(), a.GetObject(), manager); err != nil {
		return err
	}
	return t.chain.Admit(ctx, a, t.endpoint.Scope)
}

func (t tracking) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	return t.chain.Validate(ctx, a, t.endpoint.Scope)
}
