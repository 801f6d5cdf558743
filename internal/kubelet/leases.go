package kubelet

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
)

const (
	leaseSeconds = 40
	// leasesInFlight lets many renewals share one of etcd's fsyncs.
	leasesInFlight = 64
)

// RenewLeases brings the Lease of the named node up to date, or those of all nodes if name is empty. It leaves out the
// Nodes that users have created, whose Leases are theirs to write.
func RenewLeases(ctx context.Context, cluster client.Cluster, name string, now time.Time) error {
	reader := cluster.As(client.Storage())
	if name != "" {
		node, err := client.Get[*corev1.Node](ctx, reader, "", name)
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		return renewLease(ctx, cluster, node, now)
	}
	all, err := client.List[*corev1.Node](ctx, reader, "")
	if err != nil {
		return err
	}
	var writers errgroup.Group
	writers.SetLimit(leasesInFlight)
	for _, node := range all {
		writers.Go(func() error { return renewLease(ctx, cluster, node, now) })
	}
	return writers.Wait()
}

func renewLease(ctx context.Context, cluster client.Cluster, node *corev1.Node, now time.Time) error {
	ready := nodes.Condition(node, corev1.NodeReady)
	if node.Status.NodeInfo.OSImage != "Kinship" || node.Annotations[nodes.StandInAnnotation] == "true" || ready == nil {
		return nil
	}
	if nodes.IsCutOff(node) {
		now = ready.LastHeartbeatTime.Time // This is when it was lost.
	}
	kubelet := cluster.As(client.Identity{User: "system:node:" + node.Name, Manager: "kubelet", SkipsAdmission: true})
	return client.Heartbeat(ctx, kubelet, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: corev1.NamespaceNodeLease, Name: node.Name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: new(metav1.NewMicroTime(now)),
		},
	})
}
