package rbac

import (
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// MaxDefaults is an upper bound on the number of default roles and bindings.
const MaxDefaults = 200

// DefaultNamespaces returns the namespaces that have default roles and bindings.
func DefaultNamespaces() []string { return []string{metav1.NamespaceSystem, metav1.NamespacePublic} }

// defaultsJSON holds the roles and bindings that kube-apiserver creates at startup. test/record-default-roles records it.
//
//go:embed defaults.json
var defaultsJSON []byte

// recorded returns the objects in defaultsJSON. All clusters share them.
var recorded = sync.OnceValue(func() (objects []catalog.Object) {
	var groups []struct {
		Kind    string
		Shared  json.RawMessage
		Objects []json.RawMessage
	}
	err := json.Unmarshal(defaultsJSON, &groups)
	for _, group := range groups {
		shared := catalog.Builtin().ByKind(rbacv1.SchemeGroupVersion.WithKind(group.Kind)).New()
		err = errors.Join(err, json.Unmarshal(group.Shared, shared))
		for _, own := range group.Objects {
			obj := shared.DeepCopyObject().(catalog.Object)
			err = errors.Join(err, json.Unmarshal(own, obj))
			objects = append(objects, obj)
		}
	}
	if err != nil {
		panic(err)
	}
	return objects
})

// Defaults returns the default roles and bindings, ready to be stored, with started as their creation time.
// If aggregated is true, aggregated roles have their rules, as if the aggregation controller had run.
func Defaults(rel release.Release, started time.Time, aggregated bool) []catalog.Object {
	objects, at := slices.Clone(recorded()), metav1.NewTime(started)
	for i, shared := range objects {
		objects[i] = shared.DeepCopyObject().(catalog.Object)
	}
	objects = followRelease(rel, objects)
	var clusterRoles []*rbacv1.ClusterRole
	for _, obj := range objects {
		obj.SetUID(uuid.NewUUID())
		obj.SetCreationTimestamp(at)
		obj.GetManagedFields()[0].Time = &at
		if role, ok := obj.(*rbacv1.ClusterRole); ok {
			clusterRoles = append(clusterRoles, role)
		}
	}
	for _, role := range clusterRoles {
		if aggregated && role.AggregationRule != nil {
			role.Rules = Aggregate(role, clusterRoles)
			role.ManagedFields = slices.Insert(role.ManagedFields, 0, metav1.ManagedFieldsEntry{
				Manager: AggregationManager, Operation: metav1.ManagedFieldsOperationApply, Time: &at,
				APIVersion: rbacv1.SchemeGroupVersion.String(), FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:rules":{}}`),
			})
		}
	}
	// The aggregation controller may reconcile at any moment, so an aggregated role must be stored after its sources.
	slices.SortStableFunc(objects, func(a, b catalog.Object) int { return gatheredRules(a) - gatheredRules(b) })
	return objects
}

func gatheredRules(obj catalog.Object) int {
	if role, ok := obj.(*rbacv1.ClusterRole); ok && role.AggregationRule != nil {
		return len(role.Rules)
	}
	return 0
}
