package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

const deploymentName = "web"

func deploymentRows(z sizes) []row {
	replicas := z.of(5000)
	of := "Deployment of " + thousands(replicas) + ": "
	lines := []string{of + "available", of + "rolled", of + "deleted"}
	return []row{
		compared("deployment", deploymentLife(replicas), lines...).
			noting(fmt.Sprintf("Kubernetes has no kubelet here: this program plays it, with %d workers.", clients)),
		tenfold("deployment-scale", replicas, deploymentLife, lines...),
	}
}

// deploymentLife times a Deployment's scaling up from nothing, its rolling update
// and its deletion.
func deploymentLife(replicas int) workload {
	return func(ctx context.Context, c *cluster) (_ []float64, err error) {
		if c.system == onKubernetes {
			stop := c.playKubelet(ctx)
			defer func() { err = errors.Join(err, stop()) }()
		}
		if err := c.createEmptyDeployment(ctx, plainPod()); err != nil {
			return nil, err
		}
		available, err := c.timeRollout(ctx, scaleTo(replicas))
		if err != nil {
			return nil, fmt.Errorf("scale up: %w", err)
		}
		rolled, err := c.timeRollout(ctx, `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "web:2"}]`)
		if err != nil {
			return nil, fmt.Errorf("roll: %w", err)
		}
		deleted, err := c.timeDeploymentDelete(ctx)
		return slices.Concat(available, rolled, deleted), err
	}
}

func plainPod() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}}
}

// scaleTo returns a patch for timeRollout.
func scaleTo(replicas int) string {
	return fmt.Sprintf(`[{"op": "replace", "path": "/spec/replicas", "value": %d}]`, replicas)
}

// timeDeploymentDelete deletes the Deployment, and times it until none of its Pods is left.
func (c *cluster) timeDeploymentDelete(ctx context.Context) ([]float64, error) {
	deployments := c.metadata.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(namespace)
	pods := c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace)
	return timeBackgroundDelete(ctx, deployments, deploymentName, pods)
}

// createEmptyDeployment returns once a controller has reconciled the Deployment.
func (c *cluster) createEmptyDeployment(ctx context.Context, pod corev1.PodSpec) error {
	ctx, cancel := context.WithTimeout(ctx, warmUpLimit)
	defer cancel()
	labels := map[string]string{dependentLabel: "true"}
	deployments := c.typed.AppsV1().Deployments(namespace)
	_, err := deployments.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: deploymentName},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       pod,
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("create the Deployment: %w", err)
	}
	err = poll(ctx, func() (bool, error) {
		d, err := deployments.Get(ctx, deploymentName, metav1.GetOptions{})
		return err == nil && d.Status.ObservedGeneration > 0, err
	})
	if err != nil {
		return fmt.Errorf("await a Deployment controller: %w", err)
	}
	return nil
}

// timeRollout applies a JSON patch, and times it until every replica is new and
// available, as `kubectl rollout status` would.
func (c *cluster) timeRollout(ctx context.Context, patch string) ([]float64, error) {
	deployments := c.typed.AppsV1().Deployments(namespace)
	w, err := watchOne(ctx, deployments, deploymentName)
	if err != nil {
		return nil, err
	}
	defer w.Stop()
	return timed(func() error {
		patched, err := deployments.Patch(ctx, deploymentName, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		if err != nil {
			return err
		}
		want := *patched.Spec.Replicas
		return awaitEvent(w, func(event watch.Event) bool {
			status := event.Object.(*appsv1.Deployment).Status
			return status.ObservedGeneration >= patched.Generation &&
				status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want
		})
	})
}
