package controller

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/kube/release"
)

// needs returns the resources, beyond the core group's, without which a controller does not start, as in
// kube-controller-manager.
func needs(controller string) []string {
	switch controller {
	case "cronjob":
		return []string{"cronjobs.v1.batch", "jobs.v1.batch"}
	case "daemonset":
		return []string{"daemonsets.v1.apps", "controllerrevisions.v1.apps"}
	case "deployment":
		return []string{"deployments.v1.apps", "replicasets.v1.apps"}
	case "disruption":
		return []string{"poddisruptionbudgets.v1.policy"}
	case "endpointslice", "endpointslicemirroring":
		return []string{"endpointslices.v1.discovery.k8s.io"}
	case "job", "ttl-after-finished":
		return []string{"jobs.v1.batch"}
	case "provisioner":
		return []string{"storageclasses.v1.storage.k8s.io"}
	case "replicaset":
		return []string{"replicasets.v1.apps"}
	case "resource-claim-controller":
		return []string{"resourceclaims.v1.resource.k8s.io", "resourceclaimtemplates.v1.resource.k8s.io"}
	case "statefulset":
		return []string{"statefulsets.v1.apps", "controllerrevisions.v1.apps"}
	}
	return nil
}

// canRun reports whether the release serves all that the controller needs.
func canRun(controller string, rel release.Release) bool {
	return !slices.ContainsFunc(needs(controller), func(resource string) bool {
		gvr, _ := schema.ParseResourceArg(resource)
		return !rel.Serves(*gvr)
	})
}
