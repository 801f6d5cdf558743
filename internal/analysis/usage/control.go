package usage

import (
	"cmp"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// This file reads what configures the control plane: RBAC, admission, aggregation, autoscaling and flow control.

const admissionGroup = "admissionregistration.k8s.io"

var (
	roleKinds          = kindsIn(rbacv1.GroupName, "Role", "ClusterRole")
	bindingKinds       = kindsIn(rbacv1.GroupName, "RoleBinding", "ClusterRoleBinding")
	policyKinds        = kindsIn(admissionGroup, "ValidatingAdmissionPolicy", "MutatingAdmissionPolicy")
	policyBindingKinds = kindsIn(admissionGroup, "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding")
	callerKinds        = append(kindsIn(admissionGroup, "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"),
		snapshot.CustomResourceDefinition, snapshot.APIService)
	autoscalerKinds = []schema.GroupKind{
		{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"},
		{Group: "autoscaling.k8s.io", Kind: "VerticalPodAutoscaler"},
		{Group: "keda.sh", Kind: "ScaledObject"},
	}
	flowSchemaKind    = schema.GroupKind{Group: "flowcontrol.apiserver.k8s.io", Kind: "FlowSchema"}
	priorityLevelKind = schema.GroupKind{Group: "flowcontrol.apiserver.k8s.io", Kind: "PriorityLevelConfiguration"}
)

func readRoleBinding(r *reading) {
	var body struct {
		RoleRef  rbacv1.RoleRef
		Subjects []rbacv1.Subject
	}
	r.obj.Decode(&body)
	r.need(Binds, schema.GroupKind{Group: rbacv1.GroupName, Kind: body.RoleRef.Kind}, body.RoleRef.Name)
	for _, subject := range body.Subjects {
		if subject.Kind != rbacv1.ServiceAccountKind {
			continue
		}
		ref := Ref{accountKind, cmp.Or(subject.Namespace, r.obj.Namespace), subject.Name}
		r.use(GrantsTo, ref, true)
		if account := r.Find(ref); account != nil {
			r.uses = append(r.uses, Use{User: account, Used: refTo(r.obj), Way: Permissions})
		}
	}
}

// readCaller reads a webhook configuration, a CRD or an APIService.
func readCaller(r *reading) {
	type client struct {
		Service struct{ Namespace, Name string }
	}
	type webhook struct{ ClientConfig client }
	var body struct {
		Webhooks []webhook
		Spec     struct {
			client
			Conversion struct{ Webhook webhook }
		}
	}
	r.obj.Decode(&body)
	for _, hook := range append(body.Webhooks, body.Spec.Conversion.Webhook, webhook{body.Spec.client}) {
		r.use(Calls, Ref{serviceKind, hook.ClientConfig.Service.Namespace, hook.ClientConfig.Service.Name}, false)
	}
}

func readAutoscaler(r *reading) {
	type target struct{ APIVersion, Kind, Name string }
	var body struct {
		Spec struct{ ScaleTargetRef, TargetRef target }
	}
	r.obj.Decode(&body)
	// KEDA's default is a Deployment.
	ref := cmp.Or(body.Spec.ScaleTargetRef, body.Spec.TargetRef)
	r.need(Scales, schema.FromAPIVersionAndKind(cmp.Or(ref.APIVersion, "apps/v1"), cmp.Or(ref.Kind, "Deployment")).GroupKind(), ref.Name)
}

// paramKindOf returns the kind of an admission policy's parameters, or nil. policy may be nil.
func (x *Index) paramKindOf(policy *snapshot.Object) *snapshot.Kind {
	var body struct {
		Spec struct {
			ParamKind struct{ APIVersion, Kind string }
		}
	}
	if policy == nil || !policy.Decode(&body) {
		return nil
	}
	return x.snap.Kind(schema.FromAPIVersionAndKind(body.Spec.ParamKind.APIVersion, body.Spec.ParamKind.Kind).GroupKind())
}

func readPolicy(r *reading) {
	if kind := r.paramKindOf(r.obj); kind != nil && kind.Origin == snapshot.Defined {
		r.need(Parameters, snapshot.CustomResourceDefinition, kind.String())
	}
}

func readPolicyBinding(r *reading) {
	var body struct {
		Spec struct {
			PolicyName string
			ParamRef   *struct {
				Namespace, Name string
				Selector        *metav1.LabelSelector
			}
		}
	}
	r.obj.Decode(&body)
	policyKind := schema.GroupKind{Group: admissionGroup, Kind: strings.TrimSuffix(r.obj.Kind, "Binding")}
	r.need(Enforces, policyKind, body.Spec.PolicyName)
	ref, kind := body.Spec.ParamRef, r.paramKindOf(r.snap.Find(policyKind, "", body.Spec.PolicyName))
	if ref == nil || kind == nil {
		return
	}
	if ref.Name != "" && (ref.Namespace != "" || !kind.Namespaced) {
		r.use(Parameters, Ref{kind.GroupKind(), ref.Namespace, ref.Name}, false)
		return
	}
	// With no namespace, each request's own is searched.
	candidates := r.snap.OfKind(kind.GroupKind())
	if ref.Namespace != "" {
		candidates = r.snap.In(kind.GroupKind(), ref.Namespace)
	}
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	for _, param := range candidates {
		if param.Name == ref.Name || err == nil && selector.Matches(labels.Set(param.Labels)) {
			r.use(Parameters, refTo(param), false)
		}
	}
}

func readFlowSchema(r *reading) {
	var body struct {
		Spec struct{ PriorityLevelConfiguration struct{ Name string } }
	}
	r.obj.Decode(&body)
	r.need(Class, priorityLevelKind, body.Spec.PriorityLevelConfiguration.Name)
}
