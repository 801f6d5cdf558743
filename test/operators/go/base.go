package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const finalizer = group + "/cleanup"

// base is what every reconciler has. Its Client reads from the manager's cache.
type base struct {
	client.Client
	live  client.Reader
	fixed bool
}

// syncFunc brings the cluster in line with one object.
type syncFunc[S comparable] func(context.Context, *object[S]) error

// cached returns a reconciler that gives sync each object as the cache has it.
func cached[S comparable](b base, sync syncFunc[S]) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		var obj object[S]
		if err := b.Get(ctx, request.NamespacedName, &obj); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return ctrl.Result{}, sync(ctx, &obj)
	}
}

// confirmed is cached, but passes over an object that has since been changed, deleted or replaced. Its event is on the way.
func confirmed[S comparable](b base, sync syncFunc[S]) reconcile.Func {
	return cached(b, func(ctx context.Context, obj *object[S]) error {
		var live object[S]
		if err := b.live.Get(ctx, client.ObjectKeyFromObject(obj), &live); err != nil {
			return client.IgnoreNotFound(err)
		}
		if live.UID != obj.UID || live.Generation != obj.Generation {
			return nil
		}
		return sync(ctx, obj)
	})
}

// setReady records that obj's generation has been carried out.
func setReady[S comparable](ctx context.Context, c client.Client, obj *object[S], message string) error {
	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled", Message: message, ObservedGeneration: obj.Generation,
	}
	if !meta.SetStatusCondition(&obj.Status.Conditions, ready) {
		return nil
	}
	return c.Status().Update(ctx, obj)
}

func (b base) addFinalizer(ctx context.Context, obj client.Object) error {
	if !controllerutil.AddFinalizer(obj, finalizer) {
		return nil
	}
	return b.Update(ctx, obj)
}

func (b base) removeFinalizer(ctx context.Context, obj client.Object) error {
	if !controllerutil.RemoveFinalizer(obj, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(b.Update(ctx, obj))
}

func claimSpec(size resource.Quantity) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}
}

// isUsable reports whether claim is owner's, is bound, and is not being deleted.
func isUsable(claim *corev1.PersistentVolumeClaim, owner client.Object) bool {
	return metav1.IsControlledBy(claim, owner) && claim.Status.Phase == corev1.ClaimBound && claim.DeletionTimestamp == nil
}
