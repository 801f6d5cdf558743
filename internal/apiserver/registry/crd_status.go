package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"kinship.dev/kinship/internal/apiserver/kinds/apiextensions"
	"kinship.dev/kinship/internal/base/wake"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/storage/memory"
)

// establisher holds the state for accepting CRDs' names and establishing them. Kubernetes does that in background
// controllers. Here it is done before the write to the CRD returns, so that a new kind can be used at once.
type establisher struct {
	// reconciling is held during reconcileCRDs, so that two CRDs cannot be given the same name.
	reconciling sync.Mutex
	// due is signalled whenever a CRD has changed.
	due chan struct{}

	mu      sync.Mutex
	retired []*serving
	// stale names the CRDs whose status may be out of date. It may have duplicates.
	stale []string
}

func (n *establisher) markStale(names ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stale = append(n.stale, names...)
}

// takeStale empties the list of stale CRDs, and returns it sorted.
func (n *establisher) takeStale() []string {
	n.mu.Lock()
	names := n.stale
	n.stale = nil
	n.mu.Unlock()
	slices.Sort(names)
	return slices.Compact(names)
}

// retire queues s to have its watches closed later, since that cannot be done under the store's lock.
func (n *establisher) retire(s *serving) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.retired = append(n.retired, s)
}

func (n *establisher) endRetiredWatches() {
	n.mu.Lock()
	retired := n.retired
	n.retired = nil
	n.mu.Unlock()
	for _, s := range retired {
		s.endWatches()
	}
}

func (n *establisher) requestReconcile() {
	wake.Up(n.due)
}

const crdRetryDelay = time.Second

// RunCRDController reconciles CRDs until ctx ends. It handles the changes that no local request finishes: those of other
// replicas, and those that a crash or a failed write left half done.
func (r *Registry) RunCRDController(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.establisher.due:
			r.reconcileCRDs(ctx)
		}
	}
}

type reconcilingKey struct{}

// reconcileCRDs brings every CRD's status up to date. It runs after each write to a CRD, except its own status updates.
func (r *Registry) reconcileCRDs(ctx context.Context) {
	if ctx.Value(reconcilingKey{}) != nil {
		return
	}
	// This work must not inherit the request's values or deadline.
	ctx = context.WithValue(context.Background(), reconcilingKey{}, true)
	r.establisher.reconciling.Lock()
	defer r.establisher.reconciling.Unlock()
	defer r.establisher.endRetiredWatches()
	// Repeat until nothing changes: one CRD may release a name that another is waiting for.
	var failed []string
	for names := r.establisher.takeStale(); len(names) > 0; names = r.establisher.takeStale() {
		for _, name := range names {
			if err := r.reconcileCRD(ctx, name); errors.Is(err, errCRDsChanged) {
				r.establisher.markStale(name)
			} else if client.IgnoreNotFound(err) != nil {
				r.log.Error("cannot establish a CustomResourceDefinition", "name", name, "error", err)
				failed = append(failed, name)
			}
		}
	}
	if len(failed) > 0 {
		r.establisher.markStale(failed...)
		time.AfterFunc(crdRetryDelay, r.establisher.requestReconcile)
	}
}

func (r *Registry) reconcileCRD(ctx context.Context, name string) error {
	all := r.crds.Load()
	entry := all.byName.Get(name)
	if entry == nil {
		return nil
	}
	trial := *entry.crd
	trial.Status = *trial.Status.DeepCopy()
	if !all.updateStatus(&trial, r.clock.Now()) {
		return nil
	}
	// Skip admission. A webhook on this write would block every other CRD, and a refusal could not be retried.
	cluster := r.Unadmitted(client.APIServer())
	ctx = context.WithValue(ctx, checkedCRDsKey{}, all)
	_, err := client.EditStatus(ctx, cluster, entry.crd, func(live *apiextensionsv1.CustomResourceDefinition) bool {
		return all.updateStatus(live, r.clock.Now())
	})
	return err
}

// checkedCRDsKey is the context key for the crdSet in which a write's names were found to be free.
type checkedCRDsKey struct{}

var errCRDsChanged = errors.New("a CRD has changed since the names were checked")

// confirmNames keeps two replicas from giving the same name to different CRDs.
func (r *Registry) confirmNames(ctx context.Context, premises *memory.Premises) error {
	checked, ok := ctx.Value(checkedCRDsKey{}).(*crdSet)
	if !ok {
		return nil
	}
	premises.Claim("definitions")
	if r.crds.Load() != checked {
		return errCRDsChanged
	}
	return nil
}

// updateStatus sets a CRD's accepted names and conditions, and reports whether they changed.
func (d *crdSet) updateStatus(crd *apiextensionsv1.CustomResourceDefinition, now time.Time) (changed bool) {
	set := func(name apiextensionsv1.CustomResourceDefinitionConditionType, holds bool, reason, message string) {
		changed = apiextensions.SetCondition(crd, now, name, holds, reason, message) || changed
	}
	if apihelpers.IsProtectedCommunityGroup(crd.Spec.Group) {
		approval := crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation]
		if state, _ := apihelpers.GetAPIApprovalState(crd.Annotations); state == apihelpers.APIApproved {
			set(apiextensionsv1.KubernetesAPIApprovalPolicyConformant, true, "ApprovedAnnotation", "approved in "+approval)
		} else {
			set(apiextensionsv1.KubernetesAPIApprovalPolicyConformant, false, "UnapprovedAnnotation", fmt.Sprintf("not approved: %q", approval))
		}
	}
	reason, message := "", ""
	if !sameNames(crd.Spec.Names, crd.Status.AcceptedNames) {
		before := crd.Status.AcceptedNames
		reason, message = d.acceptNames(crd)
		changed = changed || !sameNames(before, crd.Status.AcceptedNames)
	}
	set(apiextensionsv1.NamesAccepted, reason == "", cmp.Or(reason, "NoConflicts"), cmp.Or(message, "no conflicts found"))
	switch {
	case apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established):
	case reason == "":
		set(apiextensionsv1.Established, true, "InitialNamesAccepted", "the initial names have been accepted")
	default:
		set(apiextensionsv1.Established, false, "NotAccepted", "not all names are accepted")
	}
	return changed
}

// acceptNames accepts each name that a CRD asks for and that no other CRD in its group has. It returns the reason and
// message of the last conflict, if any.
func (d *crdSet) acceptNames(crd *apiextensionsv1.CustomResourceDefinition) (reason, message string) {
	free := func(conflict string, space nameSpace, names ...string) bool {
		var errs []error
		for _, name := range names {
			if d.names.isTaken(crd, space, name) {
				errs = append(errs, fmt.Errorf("%q is already in use", name))
			}
		}
		if len(errs) > 0 {
			reason, message = conflict, utilerrors.NewAggregate(errs).Error()
		}
		return len(errs) == 0
	}
	wanted, accepted := crd.Spec.Names, &crd.Status.AcceptedNames
	if free("PluralConflict", resourceNames, wanted.Plural) {
		accepted.Plural = wanted.Plural
	}
	if free("SingularConflict", resourceNames, wanted.Singular) {
		accepted.Singular = wanted.Singular
	}
	if free("ShortNamesConflict", resourceNames, wanted.ShortNames...) {
		accepted.ShortNames = wanted.ShortNames
	}
	if free("KindConflict", kindNames, wanted.Kind) {
		accepted.Kind = wanted.Kind
	}
	if free("ListKindConflict", kindNames, wanted.ListKind) {
		accepted.ListKind = wanted.ListKind
	}
	accepted.Categories = wanted.Categories
	return reason, message
}

func sameNames(a, b apiextensionsv1.CustomResourceDefinitionNames) bool {
	return a.Plural == b.Plural && a.Singular == b.Singular && a.Kind == b.Kind && a.ListKind == b.ListKind &&
		slices.Equal(a.ShortNames, b.ShortNames) && slices.Equal(a.Categories, b.Categories)
}
