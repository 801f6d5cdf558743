package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type workspaceSpec struct {
	Team string `json:"team"`
}

// workspaceOperator gives each Workspace a claim. The ConfigMap of its team's name, if there is one, sets the size of new claims.
//
// Bug: caches of two kinds are not in step, so a ConfigMap that is older than the Workspace can still be missing from its cache.
func workspaceOperator() operator {
	return operator{setUp: func(manager ctrl.Manager, b base) error {
		register[workspaceSpec](manager.GetScheme(), "Workspace")
		return ctrl.NewControllerManagedBy(manager).For(&object[workspaceSpec]{}).Owns(&corev1.PersistentVolumeClaim{}).
			Complete(confirmed(b, workspaces{b}.sync))
	}}
}

type workspaces struct{ base }

func (r workspaces) sync(ctx context.Context, workspace *object[workspaceSpec]) error {
	var claim corev1.PersistentVolumeClaim
	switch err := r.Get(ctx, client.ObjectKeyFromObject(workspace), &claim); {
	case apierrors.IsNotFound(err):
		return r.provision(ctx, workspace)
	case err != nil || !isUsable(&claim, workspace):
		return err
	}
	return setReady(ctx, r, workspace, "Its claim is bound")
}

func (r workspaces) provision(ctx context.Context, workspace *object[workspaceSpec]) error {
	size, err := r.size(ctx, workspace)
	if err != nil {
		return fmt.Errorf("read the team's size: %w", err)
	}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: workspace.Namespace, Name: workspace.Name},
		Spec:       claimSpec(size),
	}
	if err := ctrl.SetControllerReference(workspace, claim, r.Scheme()); err != nil {
		return err
	}
	return r.Create(ctx, claim)
}

func (r workspaces) size(ctx context.Context, workspace *object[workspaceSpec]) (resource.Quantity, error) {
	var reader client.Reader = r
	if r.fixed {
		reader = r.live
	}
	var team corev1.ConfigMap
	if err := reader.Get(ctx, client.ObjectKey{Namespace: workspace.Namespace, Name: workspace.Spec.Team}, &team); err != nil {
		return resource.MustParse("1Gi"), client.IgnoreNotFound(err)
	}
	return resource.ParseQuantity(team.Data["size"])
}
