package tools

import (
	"cmp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// This file follows internal/controller and internal/webhook in crossplane/crossplane, and pkg/reconciler in
// crossplane/crossplane-runtime. A composite resource owns what it composes, so the garbage collector deletes that.

const crossplanePaused = "crossplane.io/paused"

var usageKinds = []schema.GroupKind{
	{Group: "protection.crossplane.io", Kind: "Usage"},
	{Group: "protection.crossplane.io", Kind: "ClusterUsage"},
	{Group: "apiextensions.crossplane.io", Kind: "Usage"},
}

func crossplane() Tool {
	core := func(name string, waits finalizers.Wait, cleanup cleaner) Finalizer {
		rule := finalizers.Rule{Name: name + ".crossplane.io", Remover: "Crossplane", Waits: waits}
		others := []string{"rbac-manager", "provider", "function"}
		return Finalizer{Rule: rule, Programs: []string{"crossplane"}, Excludes: others, Cleanup: cleanup}
	}
	provider := func(name string, waits finalizers.Wait, cleanup cleaner) Finalizer {
		rule := finalizers.Rule{Name: name + ".crossplane.io", Remover: "its Crossplane provider", Waits: waits}
		return Finalizer{Rule: rule, ProgramsFor: crossplaneProviderPrograms, Cleanup: cleanup}
	}
	onlyPause := func(_ *Set, obj *snapshot.Object, _ string) Cleanup { return Cleanup{Blocked: crossplanePause(obj)} }
	fields := map[schema.GroupKind]string{
		// Providers and users define the kinds of managed resources, composites and claims.
		{}: "spec.deletionPolicy spec.managementPolicies spec.compositeDeletePolicy spec.providerConfigRef.name" +
			referenceFields("spec.resourceRef", "spec.claimRef"),
	}
	for _, kind := range usageKinds {
		fields[kind] = "spec.replayDeletion" + referenceFields("spec.of", "spec.of.resourceRef", "spec.by", "spec.by.resourceRef")
	}
	return Tool{
		Finalizers: []Finalizer{
			provider("finalizer.managedresource", "its external resource to be deleted", (*Set).managedCleanup),
			provider("in-use", "the managed resources that use it to be deleted", (*Set).providerConfigCleanup),
			core("finalizer.apiextensions", "its composite resource to be deleted", (*Set).compositeClaimCleanup),
			core("composite.apiextensions", "nothing but its next reconcile", onlyPause),
			core("revision.pkg", "its package to be unlocked", onlyPause),
			core("defined.apiextensions", "its composite resources to be deleted", (*Set).xrdCleanup),
			core("offered.apiextensions", "its claims to be deleted", (*Set).xrdCleanup),
			core("usage.apiextensions", "the using resource to be deleted", (*Set).usageCleanup),
		},
		Guards: (*Set).usages,
		Fields: fields,
	}
}

// crossplaneProviderPrograms derives a provider's image names from an API group, such as provider-aws-rds from rds.aws.m.upbound.io.
func crossplaneProviderPrograms(kind schema.GroupKind) []string {
	words := slices.DeleteFunc(strings.Split(kind.Group, "."), func(word string) bool { return word == "m" })
	n := len(words) - 2
	switch {
	case n < 1:
		return nil
	case words[n] != "upbound":
		return []string{"provider-" + words[n-1]}
	case n == 1:
		return []string{"provider-family-" + words[0], "provider-" + words[0]}
	}
	return []string{"provider-" + words[n-1] + "-" + words[n-2]}
}

func crossplanePause(obj *snapshot.Object) *Block {
	if obj.Annotations[crossplanePaused] != "true" {
		return nil
	}
	return &Block{
		Reason: "it has the annotation " + crossplanePaused, Remedy: "Remove the annotation, if the deletion is intended.",
		Unset: &Field{obj, []string{"metadata", "annotations", crossplanePaused}},
	}
}

func (s *Set) managedCleanup(obj *snapshot.Object, _ string) (c Cleanup) {
	var body struct {
		Spec struct {
			DeletionPolicy     string
			ManagementPolicies []string
		}
	}
	obj.Decode(&body)
	policies, remedy := body.Spec.ManagementPolicies, "set its spec.managementPolicies to [Observe]"
	if policies == nil {
		policies = []string{"*"}
	}
	// An explicit Delete wins over the deletionPolicy, which namespaced managed resources lack.
	explicit := slices.Contains(policies, "Delete")
	if !explicit && body.Spec.DeletionPolicy != "" {
		remedy = "set its spec.deletionPolicy to Orphan"
	}
	if obj.Controller() != nil {
		remedy += ", in the Composition if that sets it"
	}
	if explicit || slices.Contains(policies, "*") && body.Spec.DeletionPolicy != "Orphan" {
		c.Destroys = &Loss{What: "its external resource, with any data in it", Data: true, Remedy: remedy}
		c.LacksCredentials = slices.ContainsFunc(s.Credentials(obj), func(named Credential) bool {
			return named.Field == "spec.providerConfigRef.name" && s.IsMissing(named)
		})
	} else {
		c.Leaves = "its external resource, which its policies do not let the provider delete"
	}
	switch c.Blocked = crossplanePause(obj); {
	case c.Blocked != nil:
	case len(policies) == 0:
		c.Leaves, c.Blocked = "", &Block{
			Reason: "its spec.managementPolicies is empty, which pauses it",
			Remedy: "Set spec.managementPolicies to [Observe], which lets the object go and keeps its external resource.",
		}
	case c.Destroys != nil && obj.Terminating && isCreationUnconfirmed(obj):
		c.Blocked = &Block{
			Reason: "the provider does not know whether it created the external resource",
			Remedy: "Find out whether it did, correct the annotation crossplane.io/external-name, and remove crossplane.io/external-create-pending.",
		}
	}
	return c
}

func isCreationUnconfirmed(obj *snapshot.Object) bool {
	at := func(event string) time.Time {
		when, _ := time.Parse(time.RFC3339, obj.Annotations["crossplane.io/external-create-"+event]) // The zero time means never.
		return when
	}
	return at("pending").After(at("succeeded")) && at("pending").After(at("failed"))
}

// providerConfigCleanup waits for the managed resources that own a ProviderConfigUsage for the configuration.
func (s *Set) providerConfigCleanup(config *snapshot.Object, _ string) Cleanup {
	const label = "crossplane.io/provider-config"
	kind := schema.GroupKind{Group: config.Type.Group, Kind: "ProviderConfigUsage"}
	c := Cleanup{Unseen: []*snapshot.Gap{s.snap.Unseen(kind, config.Namespace)}}
	for _, usage := range s.index("usages by configuration", kind, func(usage *snapshot.Object) []string {
		key := cmp.Or(usage.Labels[label+"-kind"], "ProviderConfig") + "/"
		return []string{key + "/" + usage.Labels[label], key + usage.Namespace + "/" + usage.Labels[label]}
	})[config.String()] {
		// The provider deletes a usage that has no controller.
		if ref := usage.Controller(); ref != nil {
			c.Waits = append(c.Waits, Wait{
				Object: cmp.Or(s.snap.Get(ref.UID), usage), Reason: "uses the configuration",
				Remedy: "Point its spec.providerConfigRef at another configuration for the same account.",
			})
		}
	}
	return c
}

func (s *Set) compositeClaimCleanup(claim *snapshot.Object, _ string) Cleanup {
	var body, composite struct {
		Spec struct {
			CompositeDeletePolicy metav1.DeletionPropagation
			ResourceRef, ClaimRef reference
		}
	}
	claim.Decode(&body)
	c := Cleanup{Blocked: crossplanePause(claim)}
	if body.Spec.CompositeDeletePolicy == metav1.DeletePropagationForeground {
		c.Policy, c.AwaitsDeleted = metav1.DeletePropagationForeground, true
	}
	ref := body.Spec.ResourceRef
	bound := s.snap.Find(ref.groupKind(), "", ref.Name)
	if bound == nil {
		if gap := s.snap.Unseen(ref.groupKind(), ""); gap != nil && ref.Name != "" {
			c.Unseen = []*snapshot.Gap{gap}
			c.Destroys = &Loss{What: "the external resources of " + ref.Kind + " " + ref.Name + ", which was not seen", Data: true}
		}
		return c
	}
	bound.Decode(&composite)
	if back := composite.Spec.ClaimRef; back.Name != "" && (back.Name != claim.Name || back.Namespace != claim.Namespace) {
		c.Blocked = cmp.Or(c.Blocked, &Block{Reason: name(bound) + " is bound to another claim", Failing: true})
	} else {
		c.Deletes = []*snapshot.Object{bound}
	}
	return c
}

// xrdCleanup deletes every composite resource, or every claim, and then their CRD. The composites' CRD has the XRD's name.
func (s *Set) xrdCleanup(xrd *snapshot.Object, finalizer string) Cleanup {
	c := Cleanup{AwaitsDeleted: true, Unseen: []*snapshot.Gap{s.snap.Unseen(snapshot.CustomResourceDefinition, "")}}
	for _, crd := range s.dependentsOfKind(xrd, snapshot.CustomResourceDefinition) {
		if kind := s.snap.DefinedBy(crd); kind != nil && (crd.Name == xrd.Name) == strings.HasPrefix(finalizer, "defined.") {
			c.Deletes = s.snap.OfKind(kind.GroupKind())
			c.deleteInTurn(crd)
		}
	}
	return c
}

// usage is a Usage of any kind. of and by may be nil.
type usage struct {
	of, by  *snapshot.Object
	replays bool
}

func (s *Set) readUsage(obj *snapshot.Object) usage {
	type resource struct {
		APIVersion, Kind string
		ResourceRef      reference
	}
	var body struct {
		Spec struct {
			Of, By         resource
			ReplayDeletion bool
		}
	}
	obj.Decode(&body)
	find := func(r resource) *snapshot.Object {
		kind := schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
		return s.snap.Find(kind, cmp.Or(r.ResourceRef.Namespace, obj.Namespace), r.ResourceRef.Name)
	}
	return usage{find(body.Spec.Of), find(body.Spec.By), body.Spec.ReplayDeletion}
}

func (s *Set) usageCleanup(obj *snapshot.Object, _ string) (c Cleanup) {
	u := s.readUsage(obj)
	if u.by != nil && obj.Labels["crossplane.io/composite"] != "" {
		c.Waits = []Wait{{Object: u.by, Reason: "is the using resource"}}
	}
	if u.replays && u.of != nil {
		if policy, tried := u.of.Annotations["usage.crossplane.io/deletion-attempt-with-policy"]; tried {
			c.Deletes, c.Policy = []*snapshot.Object{u.of}, metav1.DeletionPropagation(policy)
		}
	}
	return c
}

// usages returns the Usages that Crossplane's webhook enforces. The webhook is called only for objects that have the label.
func (s *Set) usages() (guards []Guard) {
	configs := snapshot.For[*admissionv1.ValidatingWebhookConfiguration]()
	if s.snap.Sees(configs, "") && s.snap.Find(configs, "", "crossplane-no-usages") == nil {
		return nil
	}
	for _, kind := range usageKinds {
		for _, obj := range s.snap.OfKind(kind) {
			if u := s.readUsage(obj); u.of != nil && u.of.Labels["crossplane.io/in-use"] == "true" {
				guards = append(guards, Guard{Object: obj, Protects: u.of, Replays: u.replays})
			}
		}
	}
	return guards
}
