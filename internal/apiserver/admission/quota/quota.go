// Package quota is the ResourceQuota admission plugin. As in Kubernetes, it reads only each quota's status, and adds the usage
// of what it admits to status.used. The quota controller initializes the status, and lowers the usage.
package quota

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	amounts "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/quotausage"
)

type plugin struct {
	registry *registry.Registry
	client   client.Client
	clock    clock.PassiveClock
	kind     *catalog.Kind
}

// New returns the plugin.
func New(r *registry.Registry, clock clock.PassiveClock) admission.ValidationInterface {
	return &plugin{r, r.As(client.APIServer()), clock, catalog.For[*corev1.ResourceQuota]()}
}

func (p *plugin) Handles(operation admission.Operation) bool {
	return (operation == admission.Create || operation == admission.Update) && p.registry.Changes(p.kind) > 0
}

// Concerns skips status updates, which saves the controllers a deep copy. Only a PVC's status can increase usage.
func (*plugin) Concerns(_ admission.Operation, resource schema.GroupResource, subresource string) bool {
	return subresource != "status" || resource == corev1.Resource("persistentvolumeclaims")
}

func (p *plugin) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	kind := p.registry.Kinds().ByResource(a.GetResource())
	if kind == nil {
		return nil // Its CRD has just been deleted.
	}
	var lookup quotausage.Lookup
	if p.registry.Release().Enabled("DRAExtendedResource") {
		lookup = liveLookup{ctx, p.client}
	}
	evaluator := quotausage.For(kind, p.clock, lookup)
	if evaluator == nil || !evaluator.Handles(a) {
		return nil
	}
	a = p.registry.InStoredVersion(a)
	// Only a write that increases usage waits for the quota lock.
	changes := p.registry.Changes(p.kind)
	charged, err := p.check(ctx, a, evaluator)
	if err != nil || len(charged) == 0 || a.IsDryRun() || !p.registry.HoldQuotas(ctx, a.GetNamespace()) {
		return err
	}
	if p.registry.Changes(p.kind) != changes {
		if charged, err = p.check(ctx, a, evaluator); err != nil {
			return err
		}
	}
	// The lock is local to this replica, so another replica may have charged a quota since it was checked.
	var paid []string
	for len(charged) > 0 {
		q, stale := charged[0], false
		_, err := client.EditStatus(ctx, p.client, q, func(live *corev1.ResourceQuota) bool {
			stale = live.ResourceVersion != q.ResourceVersion
			live.Status.Used = q.Status.Used
			return !stale
		})
		err = client.IgnoreNotFound(err)
		if err == nil && stale {
			charged, err = p.check(ctx, a, evaluator, paid...)
		} else {
			charged, paid = charged[1:], append(paid, q.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check rejects the request if it exceeds a quota. Otherwise it returns the quotas to charge, with the request's usage added.
// It skips the quotas named in paid, which have been charged already.
func (p *plugin) check(
	ctx context.Context, a admission.Attributes, evaluator *quotausage.Evaluator, paid ...string,
) ([]*corev1.ResourceQuota, error) {
	stored, err := client.List[*corev1.ResourceQuota](ctx, p.client, a.GetNamespace())
	if err != nil {
		return nil, fmt.Errorf("list the quotas of %s: %w", a.GetNamespace(), err)
	}
	stored = slices.DeleteFunc(stored, func(q *corev1.ResourceQuota) bool { return slices.Contains(paid, q.Name) })
	if len(stored) == 0 {
		return nil, nil
	}
	before := make([]corev1.ResourceQuota, len(stored))
	for i, q := range stored {
		q.ManagedFields = nil // CheckRequest would only copy them.
		before[i] = *q
	}
	after, err := resourcequota.CheckRequest(before, a, evaluator, nil)
	if err != nil {
		return nil, err
	}
	var charged []*corev1.ResourceQuota
	for i := range after {
		if !amounts.Equals(before[i].Status.Used, after[i].Status.Used) {
			charged = append(charged, &after[i])
		}
	}
	return charged, nil
}

// liveLookup reads live objects for one request. An object that cannot be read counts as absent.
type liveLookup struct {
	ctx    context.Context
	client client.Client
}

func (l liveLookup) DeviceClass(name string) *resourcev1.DeviceClass {
	class, _ := client.Get[*resourcev1.DeviceClass](l.ctx, l.client, "", name)
	return class
}

func (l liveLookup) Pod(namespace, name string) *corev1.Pod {
	pod, _ := client.Get[*corev1.Pod](l.ctx, l.client, namespace, name)
	return pod
}
