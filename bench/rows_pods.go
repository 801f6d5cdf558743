package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func podRows(z sizes) []row {
	watched, watchers := z.of(2000), z.of(1000)
	fat, doomed := z.of(1000), z.of(5000)
	return []row{
		contrasted("node-watchers", writesUnderWatchers(watched, 0), writesUnderWatchers(watched, watchers),
			"Kinship with "+thousands(watchers)+" watchers", costLines("Deployment of "+thousands(watched)+": available")...),
		contrasted("fat-pods", fatPods(fat, 3*fat, storedPods), fatPods(fat, 3*fat, peakResident),
			"resident", thousands(2*fat)+" more fat Pods, as stored").weighing(1),
		contrasted("job-wait", withDeployment(doomed, jobBeforeCascade), withDeployment(doomed, jobInCascade),
			"during the cascade", "a one-Pod Job, at rest", "a cascade over "+thousands(doomed)+" Pods"),
	}
}

// writesUnderWatchers measures a scale-up while each watcher follows the Pods of a node that gets none.
func writesUnderWatchers(replicas, watchers int) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		for i := range watchers {
			onNode := metav1.ListOptions{FieldSelector: fmt.Sprint("spec.nodeName=elsewhere-", i)}
			w, err := c.typed.CoreV1().Pods(metav1.NamespaceAll).Watch(ctx, onNode)
			if err != nil {
				return nil, fmt.Errorf("start watcher %d: %w", i+1, err)
			}
			defer w.Stop()
		}
		return c.costOfScaleUp(ctx, plainPod(), replicas)
	}
}

// costOfScaleUp creates the Deployment, and returns the cost of making its replicas available.
func (c *cluster) costOfScaleUp(ctx context.Context, pod corev1.PodSpec, replicas int) ([]float64, error) {
	if err := c.createEmptyDeployment(ctx, pod); err != nil {
		return nil, err
	}
	return c.cost(ctx, func() error {
		_, err := c.timeRollout(ctx, scaleTo(replicas))
		return err
	})
}

// fatPods returns how much a weight grows from one number of Pods to another. Each is about 20 KB, most of it managed fields.
func fatPods(from, to int, weigh func(context.Context, *cluster) (float64, error)) workload {
	const containers, variables = 3, 60
	var pod corev1.PodSpec
	for i := range containers {
		container := corev1.Container{Name: fmt.Sprint("web-", i), Image: "web:1"}
		for j := range variables {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("VARIABLE_", j), Value: "its value"})
		}
		pod.Containers = append(pod.Containers, container)
	}
	return func(ctx context.Context, c *cluster) (_ []float64, err error) {
		if err := c.createEmptyDeployment(ctx, pod); err != nil {
			return nil, err
		}
		var weights [2]float64
		for i, replicas := range []int{from, to} {
			if _, err := c.timeRollout(ctx, scaleTo(replicas)); err != nil {
				return nil, err
			}
			if weights[i], err = weigh(ctx, c); err != nil {
				return nil, err
			}
		}
		return []float64{weights[1] - weights[0]}, nil
	}
}

// storedPods returns the size of all the Pods in protobuf, which is how they are stored.
func storedPods(ctx context.Context, c *cluster) (float64, error) {
	list, err := c.typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	return float64(list.Size()), nil
}

func peakResident(_ context.Context, c *cluster) (float64, error) {
	process, err := procfs.NewProc(c.pids[0])
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM), err
}

// withDeployment runs w once the Deployment is available, and the cluster idle.
func withDeployment(replicas int, w workload) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		if _, err := c.costOfScaleUp(ctx, plainPod(), replicas); err != nil {
			return nil, err
		}
		return w(ctx, c)
	}
}

func jobBeforeCascade(ctx context.Context, c *cluster) ([]float64, error) {
	job, err := c.timeJob(ctx)
	if err != nil {
		return nil, err
	}
	cascade, err := c.timeDeploymentDelete(ctx)
	return slices.Concat(job, cascade), err
}

// jobInCascade creates the Job once the ReplicaSet has gone, when all of its Pods are due for collection.
func jobInCascade(ctx context.Context, c *cluster) ([]float64, error) {
	var job, cascade []float64
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		cascade, err = c.timeDeploymentDelete(ctx)
		return err
	})
	group.Go(func() (err error) {
		if err := awaitNone(ctx, c.metadata.Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace(namespace)); err != nil {
			return err
		}
		job, err = c.timeJob(ctx)
		return err
	})
	err := group.Wait()
	return slices.Concat(job, cascade), err
}

// timeJob creates a Job of one Pod, and times it until it has succeeded.
func (c *cluster) timeJob(ctx context.Context) ([]float64, error) {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "once"}}
	job.Spec.Template.Spec = plainPod()
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	jobs := c.typed.BatchV1().Jobs(namespace)
	return timed(func() error {
		if _, err := jobs.Create(ctx, job, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create the Job: %w", err)
		}
		return poll(ctx, func() (bool, error) {
			live, err := jobs.Get(ctx, job.Name, metav1.GetOptions{})
			return err == nil && live.Status.Succeeded > 0, err
		})
	})
}
