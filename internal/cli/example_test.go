package cli_test

import (
	"context"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// printReadiness says, without waiting, how far the objects of an application have come.
func printReadiness(out io.Writer) {
	ctx, c, all := context.Background(), userClient(), metav1.ListOptions{}
	for _, d := range clustertest.Must(c.AppsV1().Deployments("").List(ctx, all)).Items {
		fmt.Fprintln(out, "Deployment", d.Name, d.Status.AvailableReplicas)
	}
	for _, set := range clustertest.Must(c.AppsV1().StatefulSets("").List(ctx, all)).Items {
		fmt.Fprintln(out, "StatefulSet", set.Name, set.Status.AvailableReplicas)
	}
	for _, claim := range clustertest.Must(c.CoreV1().PersistentVolumeClaims("").List(ctx, all)).Items {
		fmt.Fprintln(out, "PersistentVolumeClaim", claim.Name, claim.Status.Phase)
	}
	for _, slice := range clustertest.Must(c.DiscoveryV1().EndpointSlices("").List(ctx, all)).Items {
		for _, endpoint := range slice.Endpoints {
			fmt.Fprintln(out, "endpoint", slice.Name, *endpoint.Conditions.Ready)
		}
	}
}
