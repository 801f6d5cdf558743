package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	podsANode = 10
	zones     = 3
	// poolLabel keeps the Pods off the nodes that a cluster starts with.
	poolLabel = "pool"
)

func spreadRows(z sizes) []row {
	replicas := podsANode * z.of(100)
	work := fmt.Sprintf("%s Pods spread over %s nodes: available", thousands(replicas), thousands(replicas/podsANode))
	return []row{tenfold("spread", replicas, spreadPods, costLines(work)...)}
}

// spreadPods measures the scale-up of a Deployment that must be even over nodes, and should be over zones.
func spreadPods(replicas int) workload {
	pod := plainPod()
	pod.NodeSelector = map[string]string{poolLabel: "spread"}
	siblings := &metav1.LabelSelector{MatchLabels: map[string]string{dependentLabel: "true"}}
	pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: siblings},
		{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: siblings},
	}
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		if err := concurrently(ctx, replicas/podsANode, c.createZonedNode); err != nil {
			return nil, fmt.Errorf("create the nodes: %w", err)
		}
		return c.costOfScaleUp(ctx, pod, replicas)
	}
}

func (c *cluster) createZonedNode(ctx context.Context, number int) error {
	name := fmt.Sprint("spread-", number)
	_, err := c.typed.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			poolLabel: "spread", corev1.LabelHostname: name, corev1.LabelTopologyZone: fmt.Sprint("zone-", number%zones),
		}},
		Status: corev1.NodeStatus{
			Capacity: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"),
				corev1.ResourcePods: resource.MustParse("110"),
			},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}, metav1.CreateOptions{})
	return err
}
