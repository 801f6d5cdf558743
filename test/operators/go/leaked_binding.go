package main

import (
	"context"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

type auditorSpec struct {
	Group string `json:"group"`
}

// auditorOperator lets an Auditor's group view the cluster. A namespaced object cannot own a ClusterRoleBinding, so a
// finalizer deletes it.
//
// Bug: a failed cleanup is only logged, and the finalizer goes all the same.
func auditorOperator() operator {
	return operator{setUp: func(manager ctrl.Manager, b base) error {
		register[auditorSpec](manager.GetScheme(), "Auditor")
		return ctrl.NewControllerManagedBy(manager).For(&object[auditorSpec]{}).
			Watches(&rbacv1.ClusterRoleBinding{}, handler.EnqueueRequestsFromMapFunc(auditorOf)).
			Complete(confirmed(b, auditors{b}.sync))
	}}
}

// auditorOf reads the Auditor from a binding's name, which is auditor:NAMESPACE:NAME.
func auditorOf(_ context.Context, binding client.Object) []ctrl.Request {
	parts := strings.Split(binding.GetName(), ":")
	if len(parts) != 3 || parts[0] != "auditor" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: parts[1], Name: parts[2]}}}
}

type auditors struct{ base }

func (r auditors) sync(ctx context.Context, auditor *object[auditorSpec]) error {
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "auditor:" + auditor.Namespace + ":" + auditor.Name}}
	if auditor.DeletionTimestamp != nil {
		if err := r.Delete(ctx, binding); client.IgnoreNotFound(err) != nil {
			if r.fixed {
				return fmt.Errorf("delete the binding: %w", err)
			}
			ctrl.LoggerFrom(ctx).Error(err, "Cannot delete the binding")
		}
		return r.removeFinalizer(ctx, auditor)
	}

	if err := r.addFinalizer(ctx, auditor); err != nil {
		return err
	}
	_, err := ctrl.CreateOrUpdate(ctx, r, binding, func() error {
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "view"}
		binding.Subjects = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: auditor.Spec.Group}}
		return nil
	})
	if err != nil {
		return fmt.Errorf("bind the group: %w", err)
	}
	return setReady(ctx, r, auditor, "The group may view the cluster")
}
