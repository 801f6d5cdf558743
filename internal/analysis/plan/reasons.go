package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Cause is the rule by which a request reaches an object.
type Cause string

// The causes. Entry.By is the owner, namespace, CRD or other object that the cause refers to.
const (
	Requested    Cause = "requested"
	Unfinalized  Cause = "finalizer-removed"
	OwnerDeleted Cause = "owner-deleted"
	OwnerWaits   Cause = "owner-waits"
	OwnerOrphans Cause = "owner-orphans"
	Disowned     Cause = "other-owner-remains"
	Dangling     Cause = "owner-missing"
	InNamespace  Cause = "namespace-deleted"
	InstanceOf   Cause = "definition-deleted"
	Reclaimed    Cause = "claim-deleted"
	OfService    Cause = "service-deleted"
	OfAccount    Cause = "account-deleted"
	OfGroup      Cause = "group-deleted"
	OnNode       Cause = "node-deleted"
	JobFails     Cause = "job-fails"
	Surplus      Cause = "scaled-down"
	Pruned       Cause = "gitops"
	CleanedUp    Cause = "cleanup"
	Unguarded    Cause = "guard-deleted"
	Detached     Cause = "volume-detached"
	Resumed      Cause = "already-terminating"
	Replaced     Cause = "recreated"
	Selected     Cause = "adopted"
)

// name formats obj for a sentence about another object, and omits the namespace if they share it.
func name(obj, about *snapshot.Object) string {
	if obj.Namespace == "" || about != nil && (obj.Namespace == about.Namespace || about.IsNamespace() && about.Name == obj.Namespace) {
		return obj.Kind + " " + obj.Name
	}
	return obj.Kind + " " + obj.Namespace + "/" + obj.Name
}

// explain words a reason. taken are the objects that are lost because of this one.
func (w why) explain(t *trace, taken []*snapshot.Object) string {
	var by string
	if w.by != nil {
		by = name(w.by.obj, t.obj)
	}
	reason := w.clause(t, by)
	switch {
	case t.obj.Terminating && w.cause != Resumed && w.cause != Unfinalized:
		return reason + "; it is already terminating"
	case w.policy == metav1.DeletePropagationOrphan && len(taken) > 0:
		return reason + "; orphaning does not spare " + names(slices.SortedFunc(slices.Values(taken), snapshot.Compare), t.obj)
	case w.policy == metav1.DeletePropagationOrphan:
		return reason + "; whatever it owns is orphaned"
	case w.policy == metav1.DeletePropagationForeground:
		return reason + "; it waits for its dependents"
	}
	return reason
}

func (w why) clause(t *trace, by string) string {
	switch w.cause {
	case Requested:
		return "named in the request"
	case Unfinalized:
		return "its finalizer is removed"
	case OwnerDeleted, OwnerWaits:
		return "owned by " + by
	case OwnerOrphans:
		return "orphaned by " + by + keptBy(t)
	case Disowned:
		return "loses its owner " + by + keptBy(t)
	case Dangling:
		return "its owners were already missing"
	case InNamespace:
		return "in " + by
	case InstanceOf:
		return "defined by " + by
	case Reclaimed:
		return "bound to " + by + ", with reclaim policy Delete"
	case OfService:
		return "belongs to " + by
	case OfAccount:
		return "a token of " + by
	case OfGroup:
		return "its group version has no CRD left after " + by
	case OnNode:
		return "runs on " + by
	case JobFails:
		return "its Job fails: the loss of " + by + " exceeds the backoffLimit"
	case Surplus:
		return by + " has too many replicas after adopting orphans, and scales down"
	case CleanedUp:
		return "deleted by the controller of " + by
	case Unguarded:
		return "was due to be deleted, and is no longer protected by " + by
	case Detached:
		return "attaches a volume for " + by + ", and no other Pod on that node needs it"
	case Pruned:
		return "managed by " + by + ", whose controller deletes it"
	}
	return "already terminating, and linked to " + by
}

// keptBy names an orphan's remaining owners.
func keptBy(t *trace) string {
	var kept []string
	for _, ref := range t.kept {
		if t.adopter == nil || ref.UID != t.adopter.UID {
			kept = append(kept, ref.Kind+" "+ref.Name)
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return "; still owned by " + listed(kept)
}

const maxListed = 3

// listed joins a few words for a sentence, and counts the rest.
func listed(words []string) string {
	switch n := len(words); {
	case n > maxListed+1:
		return fmt.Sprintf("%s and %d more", strings.Join(words[:maxListed], ", "), n-maxListed)
	case n > 1:
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
	return strings.Join(words, "")
}

func (h hold) explain(obj *snapshot.Object) string {
	on := "PersistentVolumeClaim " + h.detail + ", which was not seen"
	if h.on != nil {
		on = name(h.on, obj)
	}
	switch h.code {
	case HeldByUser:
		return on + ", which " + cmp.Or(h.detail, "uses it")
	case HeldByMember:
		return "the objects that its controller deletes, such as " + on
	case HeldByFinalizer:
		if h.detail != "" {
			return "finalizer " + h.finalizer + ": " + h.detail
		}
		if manager := obj.FinalizerManagers[h.finalizer]; manager != "" {
			return fmt.Sprintf("finalizer %s, set by %s", h.finalizer, manager)
		}
		return "finalizer " + h.finalizer
	case HeldByPod:
		if h.on == nil {
			return "the Pod that the hook " + h.detail + " leaves behind, which uses it"
		}
		return on + ", which uses it"
	case HeldByClaim:
		return on + ", which is bound to it"
	case HeldByNode:
		return on + ", which is not ready and cannot confirm that the Pod has stopped"
	case HeldByAPI:
		return on + ", which is unavailable"
	case HeldByWebhook:
		return fmt.Sprintf("webhook %s of %s, which cannot be called", h.detail, on)
	case HeldByPolicy:
		return on + ", which refuses a request: " + h.detail
	case HeldByList:
		return "a failing API: " + h.detail
	case HeldByDependent:
		return "its dependent " + on
	case HeldByInstance:
		return "its instances, such as " + on
	}
	if h.on.Is(podKind) {
		return "its Pods, such as " + on + ": nothing else in it is deleted until they are gone"
	}
	return "its contents, such as " + on
}
