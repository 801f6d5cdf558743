package namespace

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"kinship.dev/kinship/internal/kube/catalog"
)

// remainder is what one reconcile of a namespace could not delete.
type remainder struct {
	objects, finalizers map[string]int
	failures            []error
	// discoveryErr is set if discovery failed, in which case there may be further kinds.
	discoveryErr error
}

func (r *remainder) add(kind *catalog.Kind, result outcome) {
	if result.err != nil {
		r.failures = append(r.failures, result.err)
	}
	for _, obj := range result.remaining {
		if r.objects == nil {
			r.objects, r.finalizers = map[string]int{}, map[string]int{}
		}
		r.objects[kind.Resource+"."+kind.Group]++
		for _, finalizer := range obj.GetFinalizers() {
			r.finalizers[finalizer]++
		}
	}
}

// report sets the namespace's conditions, and reports whether that changed them.
func (r *remainder) report(namespace *corev1.Namespace, now time.Time) (changed bool) {
	set := func(name corev1.NamespaceConditionType, okReason, okMessage, reason, lead string, problems []string) {
		condition := corev1.NamespaceCondition{Type: name, Status: corev1.ConditionFalse, Reason: okReason, Message: okMessage}
		if len(problems) > 0 {
			slices.Sort(problems)
			condition.Status, condition.Reason, condition.Message = corev1.ConditionTrue, reason, lead+strings.Join(problems, ", ")
		}
		changed = setCondition(&namespace.Status.Conditions, condition, now) || changed
	}
	var failures []string
	for _, err := range r.failures {
		failures = append(failures, err.Error())
	}
	var discoveryErr []string
	if r.discoveryErr != nil {
		discoveryErr = []string{r.discoveryErr.Error()}
	}
	set(corev1.NamespaceDeletionDiscoveryFailure, "ResourcesDiscovered", "All resources successfully discovered",
		"DiscoveryFailed", fmt.Sprintf("Discovery failed for some groups, %d failing: ", failingGroups(r.discoveryErr)), discoveryErr)
	// Kinds come from the catalog, so parsing cannot fail.
	set(corev1.NamespaceDeletionGVParsingFailure, "ParsedGroupVersions", "All legacy kube types successfully parsed", "", "", nil)
	set(corev1.NamespaceDeletionContentFailure, "ContentDeleted", "All content successfully deleted, may be waiting on finalization",
		"ContentDeletionFailed", fmt.Sprintf("Failed to delete all resource types, %d remaining: ", len(failures)), failures)
	set(corev1.NamespaceContentRemaining, "ContentRemoved", "All content successfully removed",
		"SomeResourcesRemain", "Some resources are remaining: ", describe("%s has %d resource instances", r.objects))
	set(corev1.NamespaceFinalizersRemaining, "ContentHasNoFinalizers", "All content-preserving finalizers finished",
		"SomeFinalizersRemain", "Some content in the namespace has finalizers remaining: ", describe("%s in %d resource instances", r.finalizers))
	return changed
}

func failingGroups(err error) int {
	groups, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
	return max(len(groups), 1)
}

func describe(format string, counts map[string]int) []string {
	var lines []string
	for name, count := range counts {
		lines = append(lines, fmt.Sprintf(format, name, count))
	}
	return lines
}

func setCondition(conditions *[]corev1.NamespaceCondition, wanted corev1.NamespaceCondition, now time.Time) bool {
	wanted.LastTransitionTime = metav1.NewTime(now)
	i := slices.IndexFunc(*conditions, func(c corev1.NamespaceCondition) bool { return c.Type == wanted.Type })
	if i < 0 {
		*conditions = append(*conditions, wanted)
		return true
	}
	existing := &(*conditions)[i]
	if existing.Status == wanted.Status {
		wanted.LastTransitionTime = existing.LastTransitionTime
	}
	changed := *existing != wanted
	*existing = wanted
	return changed
}
