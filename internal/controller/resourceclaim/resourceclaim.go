// Package resourceclaim makes ResourceClaims from templates, and releases those that no Pod uses.
package resourceclaim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/claimusers"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

type controller struct {
	rt     *reconcile.Runtime
	client client.Client
	// statusWriter is client under the field manager that owns a Pod's resourceClaimStatuses.
	statusWriter client.Client
	events       *reconcile.Recorder

	pods      *reconcile.Cache[*corev1.Pod]
	claims    *reconcile.Cache[*resourcev1.ResourceClaim]
	templates *reconcile.Cache[*resourcev1.ResourceClaimTemplate]
}

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime) {
	identity := client.Controller("resource-claim-controller")
	c := &controller{
		rt: rt, client: rt.Client(identity), pods: reconcile.CacheOf[*corev1.Pod](rt),
		claims: reconcile.CacheOf[*resourcev1.ResourceClaim](rt), templates: reconcile.CacheOf[*resourcev1.ResourceClaimTemplate](rt),
	}
	identity.Manager = "ResourceClaimController"
	c.statusWriter, c.events = rt.Client(identity), rt.Recorder(c.client, "resource_claim")
	podQueue := reconcile.NewQueue(rt, "resource-claim-pod", c.syncPod)
	claimQueue := reconcile.NewQueue(rt, "resource-claim", c.syncClaim)

	c.claims.Enqueue(claimQueue)
	claimusers.OnClaimChange(rt, podQueue.Add)
	c.pods.OnChange(func(old, pod *corev1.Pod) {
		if pod != nil && len(pod.Spec.ResourceClaims) > 0 {
			podQueue.Add(reconcile.KeyOf(pod))
		}
		if pod == nil || isDone(pod) || old != nil && old.UID != pod.UID {
			for _, claim := range slices.Concat(claimusers.Claims(old), claimusers.Claims(pod)) {
				claimQueue.Add(claim)
			}
		}
	})
	c.templates.OnChange(func(old, template *resourcev1.ResourceClaimTemplate) {
		if old != nil {
			return
		}
		for _, pod := range c.pods.In(template.Namespace) {
			if slices.ContainsFunc(pod.Spec.ResourceClaims, func(source corev1.PodResourceClaim) bool {
				return source.ResourceClaimTemplateName != nil && *source.ResourceClaimTemplateName == template.Name
			}) {
				podQueue.Add(reconcile.KeyOf(pod))
			}
		}
	})
}

// isDone reports whether a Pod will never use its devices again.
func isDone(pod *corev1.Pod) bool {
	return pods.IsFinished(pod) || pod.DeletionTimestamp != nil && pod.Spec.NodeName == ""
}
