package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/apiserver/kinds/apiextensions"
	"kinship.dev/kinship/internal/base/wake"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/storage/memory"
)

// naming establishes CustomResourceDefinitions. Kubernetes does that in the background; here it is
// done before the write that calls for it returns, so that a new kind can be used at once.
type naming struct {
	// reviewing keeps two definitions from being given one name.
	reviewing sync.Mutex
	// due has a signal after a definition has changed.
	due chan struct{}

	mu      sync.Mutex
	retired []*serving
}

// retire notes watches to end, which cannot be done under the store's lock.
func (n *naming) retire(s *serving) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.retired = append(n.retired, s)
}

func (n *naming) endRetiredWatches() {
	n.mu.Lock()
	retired := n.retired
	n.retired = nil
	n.mu.Unlock()
	for _, s := range retired {
		s.endWatches()
	}
}

func (n *naming) callForReview() {
	wake.Up(n.due)
}

const reviewRetry = time.Second

// KeepDefinitions reviews, until ctx ends, the changes to definitions that no request of this registry's
// sees through: those of another replica, and those that a crash or a failed write has left half done.
func (r *Registry) KeepDefinitions(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.naming.due:
			r.reviewDefinitions(ctx)
		}
	}
}

type reviewingKey struct{}

// reviewDefinitions follows every write to a definition.
func (r *Registry) reviewDefinitions(ctx context.Context) {
	if ctx.Value(reviewingKey{}) != nil {
		return
	}
	// The request's values and deadline are not this work's.
	ctx = context.WithValue(context.Background(), reviewingKey{}, true)
	r.naming.reviewing.Lock()
	defer r.naming.reviewing.Unlock()
	defer r.naming.endRetiredWatches()
	// A name that one definition gives up may be what another waits for.
	for again := true; again; {
		again = false
		for _, name := range slices.Sorted(maps.Keys(r.definitions.Load().byName)) {
			wrote, err := r.review(ctx, name)
			if errors.Is(err, errJudgedTooEarly) {
				again = true
			} else if client.IgnoreNotFound(err) != nil {
				r.log.Error("cannot establish a CustomResourceDefinition", "name", name, "error", err)
				time.AfterFunc(reviewRetry, r.naming.callForReview)
			}
			again = again || wrote
		}
	}
}

func (r *Registry) review(ctx context.Context, name string) (wrote bool, err error) {
	all := r.definitions.Load()
	defined := all.byName[name]
	if defined == nil {
		return false, nil
	}
	trial := *defined.crd
	trial.Status = *trial.Status.DeepCopy()
	if !all.judge(&trial, r.clock.Now()) {
		return false, nil
	}
	// A webhook that saw this write would hold up every other definition's, and could not be tried again.
	written, err := client.EditStatus(context.WithValue(ctx, judgedKey{}, all), r.Unadmitted(client.APIServer()), defined.crd, func(live *apiextensionsv1.CustomResourceDefinition) bool {
		wrote = all.judge(live, r.clock.Now())
		return wrote
	})
	return wrote && written != nil, err
}

// judgedKey gives the definitions among which a write's names were found to be free.
type judgedKey struct{}

var errJudgedTooEarly = errors.New("a definition has changed since the names were judged")

// confirmNames keeps two replicas from giving two definitions one name.
func (r *Registry) confirmNames(ctx context.Context, premises *memory.Premises) error {
	judged, ok := ctx.Value(judgedKey{}).(*definitions)
	if !ok {
		return nil
	}
	premises.Claim("definitions")
	if r.definitions.Load() != judged {
		return errJudgedTooEarly
	}
	return nil
}

// judge brings a definition's status up to date, and reports whether that changed it.
func (d *definitions) judge(crd *apiextensionsv1.CustomResourceDefinition, now time.Time) (changed bool) {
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

// acceptNames gives a definition each name that it asks for and no other in its group has, and
// describes the last conflict.
func (d *definitions) acceptNames(crd *apiextensionsv1.CustomResourceDefinition) (reason, message string) {
	resources, kinds := sets.New[string](), sets.New[string]()
	for name, other := range d.byName {
		if taken := other.crd.Status.AcceptedNames; name != crd.Name && other.crd.Spec.Group == crd.Spec.Group {
			resources.Insert(taken.Plural, taken.Singular).Insert(taken.ShortNames...)
			kinds.Insert(taken.Kind, taken.ListKind)
		}
	}
	free := func(conflict string, taken sets.Set[string], names ...string) bool {
		var errs []error
		for _, name := range names {
			if taken.Has(name) {
				errs = append(errs, fmt.Errorf("%q is already in use", name))
			}
		}
		if len(errs) > 0 {
			reason, message = conflict, utilerrors.NewAggregate(errs).Error()
		}
		return len(errs) == 0
	}
	wanted, accepted := crd.Spec.Names, &crd.Status.AcceptedNames
	if free("PluralConflict", resources, wanted.Plural) {
		accepted.Plural = wanted.Plural
	}
	if free("SingularConflict", resources, wanted.Singular) {
		accepted.Singular = wanted.Singular
	}
	if free("ShortNamesConflict", resources, wanted.ShortNames...) {
		accepted.ShortNames = wanted.ShortNames
	}
	if free("KindConflict", kinds, wanted.Kind) {
		accepted.Kind = wanted.Kind
	}
	if free("ListKindConflict", kinds, wanted.ListKind) {
		accepted.ListKind = wanted.ListKind
	}
	accepted.Categories = wanted.Categories
	return reason, message
}

func sameNames(a, b apiextensionsv1.CustomResourceDefinitionNames) bool {
	return a.Plural == b.Plural && a.Singular == b.Singular && a.Kind == b.Kind && a.ListKind == b.ListKind &&
		slices.Equal(a.ShortNames, b.ShortNames) && slices.Equal(a.Categories, b.Categories)
}
