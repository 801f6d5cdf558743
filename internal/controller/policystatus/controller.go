// Package policystatus checks the types in each ValidatingAdmissionPolicy, and reports in its status.
package policystatus

import (
	"context"

	v1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/apiserver/openapi"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime) {
	identity := client.Controller("validatingadmissionpolicy-status-controller")
	identity.Manager = "validatingadmissionpolicy-status"
	cluster, policies := rt.Client(identity), reconcile.CacheOf[*v1.ValidatingAdmissionPolicy](rt)
	policies.Enqueue(reconcile.NewQueue(rt, "validatingadmissionpolicy-status", func(ctx context.Context, key reconcile.Key) error {
		policy := policies.Get(key)
		if policy == nil || policy.Generation <= policy.Status.ObservedGeneration {
			return nil
		}
		known := kinds{ctx: ctx, cluster: cluster}
		warnings := (&validating.TypeChecker{SchemaResolver: known, RestMapper: known}).Check(policy)
		_, err := client.EditStatus(ctx, cluster, policy, func(live *v1.ValidatingAdmissionPolicy) bool {
			before := live.Status.TypeChecking
			live.Status.ObservedGeneration, live.Status.TypeChecking = policy.Generation, &v1.TypeChecking{ExpressionWarnings: warnings}
			if len(warnings) == 0 && before != nil && len(before.ExpressionWarnings) > 0 {
				live.Status.TypeChecking = nil // Kubernetes applies the status, which drops the field with its last warning.
			}
			return true
		})
		return client.IgnoreNotFound(err)
	}))
}

// kinds is the type checker's RESTMapper and SchemaResolver.
type kinds struct {
	meta.RESTMapper
	ctx     context.Context
	cluster client.Client
}

func (k kinds) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	if kind := k.cluster.Kinds().ByResource(resource); kind != nil {
		return []schema.GroupVersionKind{kind.GVK()}, nil
	}
	return nil, nil
}

func (k kinds) ResolveSchema(gvk schema.GroupVersionKind) (*spec.Schema, error) {
	kind := k.cluster.Kinds().ByKind(gvk)
	if kind == nil {
		return nil, resolver.ErrSchemaNotFound
	}
	if !kind.Custom {
		return openapi.Schema(k.cluster.Kinds().Release(), gvk)
	}
	crd, err := client.Get[*apiextensionsv1.CustomResourceDefinition](k.ctx, k.cluster, "", kind.String())
	if err != nil {
		return nil, err
	}
	return openapi.CustomSchema(crd, gvk.Version)
}
