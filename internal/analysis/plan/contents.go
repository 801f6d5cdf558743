package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/namespaces"
)

// The namespace controller's passes, as counted by state.passes.
const (
	podsDeleted = iota + 1
	restDeleted
	emptied
)

func (f *facts) namespaceSpec(obj *snapshot.Object) corev1.NamespaceSpec {
	return f.namespaceSpecs.get(obj, func() corev1.NamespaceSpec {
		var body struct{ Spec corev1.NamespaceSpec }
		// A manifest does not have the finalizer yet: the API server adds it on create.
		if obj.Decode(&body) && (obj.Terminating || len(body.Spec.Finalizers) > 0) {
			return body.Spec
		}
		return corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}}
	})
}

func (f *facts) foreignSpecFinalizers(obj *snapshot.Object) []string {
	var foreign []string
	for _, name := range f.namespaceSpec(obj).Finalizers {
		if name != corev1.FinalizerKubernetes {
			foreign = append(foreign, string(name))
		}
	}
	return foreign
}

// specHolds reports whether an object is a namespace that still has finalizers in its spec.
func (r *run) specHolds(st *state) bool {
	return st.obj.IsNamespace() &&
		(r.awaitsEmptying(st) || !r.released && len(r.foreignSpecFinalizers(st.obj)) > 0)
}

func (r *run) awaitsEmptying(st *state) bool {
	return st.passes != emptied && namespaces.IsEmptiedFirst(r.namespaceSpec(st.obj))
}

// emptyNamespace deletes a namespace's Pods, and once they have all gone, everything else.
func (r *run) emptyNamespace(st *state) {
	for r.awaitsEmptying(st) {
		skipsWait := st.passes == podsDeleted && st.podRefused
		if !skipsWait && r.awaitContents(st) != nil || st.passes == restDeleted && r.awaitAPIs(st) != nil {
			return
		}
		st.passes, st.cursor = st.passes+1, 0
		w := st.trace.leads(InNamespace)
		w.policy = namespaces.Policy
		if st.passes == restDeleted {
			w.stage++
		}
		for _, obj := range r.contents(st) {
			r.enqueueDelete(obj, w)
		}
	}
	if len(st.now.Finalizers) == 0 && !r.specHolds(st) {
		r.write(st, st.now)
	}
}

// stopAwaitingPods lets a namespace's other content be deleted. The namespace controller waits for the Pods only if its
// request to delete them succeeded.
func (r *run) stopAwaitingPods(namespace *state) {
	if !namespace.podRefused {
		namespace.podRefused = true
		r.queue.reconcile(namespace)
	}
}

// contents returns the objects that the namespace's current pass deletes.
func (r *run) contents(st *state) []*snapshot.Object {
	switch st.passes {
	case podsDeleted:
		return r.In(podKind, st.obj.Name)
	case restDeleted:
		return r.InNamespace(st.obj.Name)
	}
	return nil
}

func (r *run) awaitContents(st *state) *hold {
	return r.awaitObject(r.await(st, HeldByContent, r.contents(st), func(obj *snapshot.Object) bool {
		return r.exists(obj) && obj.Type.Allows("delete")
	}))
}

// awaitAPIs returns the API failure, if any, that stops the namespace controller from confirming that a namespace is empty.
func (r *run) awaitAPIs(st *state) *hold {
	if r.released || !r.awaitsEmptying(st) {
		return nil
	}
	for _, api := range r.apis {
		if r.exists(api.Object) && r.isDown(api.Backend) {
			return &hold{code: HeldByAPI, on: api.Object}
		}
	}
	for _, c := range r.conversions {
		if !c.Needed || !r.exists(c.crd) || !r.isDown(c.Backend) {
			continue
		}
		if len(r.In(r.DefinedBy(c.crd).GroupKind(), st.obj.Name)) > 0 {
			return &hold{code: HeldByWebhook, on: c.crd, detail: "for conversion"}
		}
	}
	if hook := r.refuser(availability.Update(st.obj, "").On("finalize")); hook != nil {
		return heldBy(hook)
	}
	for _, gap := range r.Record().Gaps {
		switch {
		case gap.Cause == snapshot.DiscoveryFailed && r.Find(snapshot.APIService, "", gap.Version+"."+gap.Group) == nil:
			return &hold{code: HeldByList, detail: gap.String()}
		case gap.Cause == snapshot.Failed && gap.Namespace == st.obj.Name:
			return &hold{code: HeldByList, detail: gap.String()}
		}
	}
	return nil
}

// emptyCRD deletes a CRD's custom resources, each with its own default propagation policy.
func (r *run) emptyCRD(st *state) *hold {
	kind := r.DefinedBy(st.obj)
	if kind == nil {
		return nil
	}
	instances := r.OfKind(kind.GroupKind())
	if st.passes == 0 {
		st.passes++
		for _, obj := range instances {
			r.enqueueDelete(obj, st.trace.leads(InstanceOf))
		}
	}
	if gap := r.Unseen(kind.GroupKind(), ""); gap != nil && gap.Cause == snapshot.Failed && !r.released {
		return &hold{code: HeldByList, detail: gap.String()}
	}
	return r.awaitObject(r.await(st, HeldByInstance, instances, r.exists))
}

// dropEndpoints deletes a Service's Endpoints and IPAddresses, which have no owner reference to it.
func (r *run) dropEndpoints(st *state) {
	r.enqueueDelete(r.Find(endpointsKind, st.obj.Namespace, st.obj.Name), st.trace.leads(OfService))
	if service := typed[*corev1.Service](r.facts, st.obj); service != nil {
		for _, ip := range service.Spec.ClusterIPs {
			r.enqueueDelete(r.Find(addressKind, "", ip), st.trace.leads(OfService))
		}
	}
}

// awaitAddresses returns a hold on a Service with an address that only this ServiceCIDR covers.
func (r *run) awaitAddresses(st *state) *hold {
	users := r.rangeUsers.get(st.obj, func() []links.RangeUser { return links.RangeUsers(r.Snapshot, st.obj) })
	for ; st.cursor < len(users); st.cursor++ {
		if user := users[st.cursor]; r.exists(user.Service) && user.Holds(r.lives) {
			r.nudge(user.Service)
			return &hold{code: HeldByUser, on: user.Service, detail: "has an address in the range"}
		}
	}
	return nil
}

// dropAPIServices deletes the APIService that the API server registered for each group version that loses its last CRD.
func (r *run) dropAPIServices(crd *state) {
	served := func(obj *snapshot.Object) (names []string) {
		if kind := r.DefinedBy(obj); kind != nil {
			for _, version := range kind.Versions {
				names = append(names, apiservices.Name(schema.GroupVersion{Group: kind.Group, Version: version}))
			}
		}
		return names
	}
	definitions := r.index("CRDs by APIService", snapshot.CustomResourceDefinition, "", served)
	for _, name := range served(crd.obj) {
		service := r.Find(snapshot.APIService, "", name)
		if service == nil || service.Labels[apiservices.ManagedLabel] != apiservices.ManagedAlways {
			continue
		}
		if !slices.ContainsFunc(definitions[name], r.exists) {
			r.enqueueDelete(service, crd.trace.leads(OfGroup))
		}
	}
}

func (f *facts) hasForeignBalancer(obj *snapshot.Object) bool {
	service := typed[*corev1.Service](f, obj)
	return service != nil && service.Spec.LoadBalancerClass != nil
}

// dropTokens deletes the token Secrets of a ServiceAccount.
func (r *run) dropTokens(st *state) {
	tokens := r.index("tokens", snapshot.Secret, st.obj.Namespace, func(obj *snapshot.Object) []string {
		if secret := typed[*corev1.Secret](r.facts, obj); secret != nil && secret.Type != corev1.SecretTypeServiceAccountToken {
			return nil
		}
		return []string{obj.Annotations[corev1.ServiceAccountNameKey]}
	})
	for _, token := range tokens[st.obj.Name] {
		if uid := token.Annotations[corev1.ServiceAccountUIDKey]; uid == "" || uid == string(st.obj.UID) {
			r.enqueueDelete(token, st.trace.leads(OfAccount))
		}
	}
}
