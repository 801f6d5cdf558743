package site

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Finalizer holds a Site until its route is gone.
const Finalizer = "example.kinship.dev/route"

// Route returns the ConfigMap that routes a Site's host, with only its name filled in.
func Route(site *Site) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: site.Namespace + "." + site.Name}}
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	site := &Site{}
	if err := r.Get(ctx, request.NamespacedName, site); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var err error
	if site.DeletionTimestamp == nil {
		err = r.converge(ctx, site)
	} else {
		err = client.IgnoreNotFound(r.finalize(ctx, site))
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		err = nil // The cache was behind, and the event that it missed will trigger another reconcile.
	}
	return ctrl.Result{}, err
}

func (r reconciler) finalize(ctx context.Context, site *Site) error {
	if !controllerutil.RemoveFinalizer(site, Finalizer) {
		return nil
	}
	if err := r.Delete(ctx, Route(site)); client.IgnoreNotFound(err) != nil {
		return err
	}
	return r.Update(ctx, site)
}

func (r reconciler) converge(ctx context.Context, site *Site) error {
	// The finalizer comes first, so that no route is ever without it.
	if controllerutil.AddFinalizer(site, Finalizer) {
		if err := r.Update(ctx, site); err != nil {
			return err
		}
	}
	route := Route(site)
	if _, err := controllerutil.CreateOrUpdate(ctx, r, route, func() error {
		route.Data = map[string]string{site.Spec.Host: site.Name + "." + site.Namespace + ".svc"}
		return nil
	}); err != nil {
		return err
	}

	named, labels := metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}, map[string]string{"site": site.Name}
	service := &corev1.Service{ObjectMeta: named}
	if _, err := controllerutil.CreateOrUpdate(ctx, r, service, func() error {
		if service.Spec.Selector = labels; len(service.Spec.Ports) == 0 {
			service.Spec.Ports = []corev1.ServicePort{{Port: 80}}
		}
		return ctrl.SetControllerReference(site, service, r.Scheme())
	}); err != nil {
		return err
	}
	deployment := &appsv1.Deployment{ObjectMeta: named}
	if _, err := controllerutil.CreateOrUpdate(ctx, r, deployment, func() error {
		spec := &deployment.Spec
		spec.Replicas, spec.Selector, spec.Template.Labels = site.Spec.Replicas, &metav1.LabelSelector{MatchLabels: labels}, labels
		if len(spec.Template.Spec.Containers) == 0 {
			spec.Template.Spec.Containers = []corev1.Container{{Name: "web"}}
		}
		spec.Template.Spec.Containers[0].Image = site.Spec.Image
		return ctrl.SetControllerReference(site, deployment, r.Scheme())
	}); err != nil {
		return err
	}

	if meta.SetStatusCondition(&site.Status.Conditions, readiness(site, deployment)) {
		return r.Status().Update(ctx, site)
	}
	return nil
}

func readiness(site *Site, deployment *appsv1.Deployment) metav1.Condition {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "RollingOut", ObservedGeneration: site.Generation}
	status, wanted := deployment.Status, *deployment.Spec.Replicas
	if status.ObservedGeneration < deployment.Generation {
		return ready
	}
	if status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted {
		ready.Status, ready.Reason = metav1.ConditionTrue, "Available"
	}
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentProgressing && condition.Status == corev1.ConditionFalse {
			ready.Reason = "Stalled"
		}
	}
	return ready
}
