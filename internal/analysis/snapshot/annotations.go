package snapshot

import (
	"slices"
	"strings"
)

// safeAnnotations has, by domain, the annotations that analysis, admission or a controller reads.
var safeAnnotations = map[string][]string{
	"helm.sh":                     {"resource-policy", "hook", "hook-weight", "hook-delete-policy"},
	"meta.helm.sh":                {"release-name", "release-namespace"},
	"argocd.argoproj.io":          {"tracking-id", "sync-options", "sync-wave", "hook", "deletion-approved", "skip-reconcile"},
	"kustomize.toolkit.fluxcd.io": {"prune", "reconcile", "ssa", "force"},
	"helm.toolkit.fluxcd.io":      {"driftDetection"},
	"cluster.x-k8s.io":            {"machine", "cluster-namespace"},
	"crossplane.io":               {"paused", "external-create-pending", "external-create-succeeded", "external-create-failed"},
	"usage.crossplane.io":         {"deletion-attempt-with-policy"},
	"karpenter.sh":                {"do-not-disrupt"},
	"rook.io":                     {"force-deletion"},

	"kubernetes.io": {
		"service-account.name", "service-account.uid", "enforce-mountable-secrets", "config.mirror", "config.source", "ingress.class",
	},
	"api-approved.kubernetes.io":               {""},
	"applyset.kubernetes.io":                   {"tooling", "additional-namespaces", "contains-group-kinds", "contains-group-resources"},
	"batch.kubernetes.io":                      {"job-completion-index", "job-index-failure-count", "job-index-ignored-failure-count"},
	"controller.kubernetes.io":                 {"pod-deletion-cost"},
	"deployment.kubernetes.io":                 {"revision", "revision-history", "desired-replicas", "max-replicas"},
	"deprecated.daemonset.template.generation": {""},
	"ingressclass.kubernetes.io":               {"is-default-class"},
	"pv.kubernetes.io":                         {"bind-completed", "bound-by-controller", "provisioned-by", "migrated-to"},
	"rbac.authorization.kubernetes.io":         {"autoupdate"},
	"resource.kubernetes.io":                   {"pod-claim-name", "extended-resource-claim"},
	"seccomp.security.alpha.kubernetes.io":     {"pod"},
	"storageclass.kubernetes.io":               {"is-default-class"},
	"storageclass.beta.kubernetes.io":          {"is-default-class"},
	"volume.kubernetes.io":                     {"selected-node", "storage-provisioner"},
	"volumes.kubernetes.io":                    {"controller-managed-attach-detach"},
	"volume.beta.kubernetes.io":                {"storage-class", "storage-provisioner"},
}

// IsSafeAnnotation reports whether an annotation is one that Kinship reads, and that holds only names, numbers or keywords.
func IsSafeAnnotation(key string) bool {
	switch domain, name, _ := strings.Cut(key, "/"); domain {
	case "kinship.dev", "container.apparmor.security.beta.kubernetes.io", "container.seccomp.security.alpha.kubernetes.io":
		return true
	default:
		return slices.Contains(safeAnnotations[domain], name)
	}
}
