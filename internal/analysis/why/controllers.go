package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

// workload is a Deployment, StatefulSet or DaemonSet that may run a controller.
type workload struct {
	obj     *snapshot.Object
	ready   int
	account types.NamespacedName
	// programs are its own name, and those of its containers' commands and images.
	programs []string
}

// controllerMatch is the result of the search for a finalizer's controller.
type controllerMatch struct {
	// diagnosis is ControllerRunning, ControllerDown, ControllerGone or ControllerUnknown.
	diagnosis Diagnosis
	// workload may be nil.
	workload *workload
	evidence []string
}

type search struct {
	kind               *snapshot.Kind
	finalizer, manager string
}

// controllers guesses which workload removes a finalizer, since Kubernetes does not record that.
type controllers struct {
	snap      *snapshot.Snapshot
	workloads []*workload
	found     map[search]controllerMatch
}

func newControllers(snap *snapshot.Snapshot) *controllers {
	c := &controllers{snap: snap, found: map[search]controllerMatch{}}
	for _, obj := range slices.Concat(
		snap.OfKind(snapshot.For[*appsv1.Deployment]()),
		snap.OfKind(snapshot.For[*appsv1.StatefulSet]()),
		snap.OfKind(snapshot.For[*appsv1.DaemonSet]()),
	) {
		var body struct {
			Spec   struct{ Template corev1.PodTemplateSpec }
			Status struct{ ReadyReplicas, NumberReady int }
		}
		obj.Decode(&body)
		spec := body.Spec.Template.Spec
		c.workloads = append(c.workloads, &workload{
			obj:      obj,
			ready:    body.Status.ReadyReplicas + body.Status.NumberReady,
			account:  types.NamespacedName{Namespace: obj.Namespace, Name: spec.ServiceAccountName},
			programs: links.Programs(obj.Name, &spec),
		})
	}
	return c
}

func (c *controllers) of(obj *snapshot.Object, finalizer string) controllerMatch {
	key := search{obj.Type, finalizer, obj.FinalizerManagers[finalizer]}
	found, known := c.found[key]
	if !known {
		found = c.look(key)
		c.found[key] = found
	}
	return found
}

func (c *controllers) look(s search) controllerMatch {
	found := controllerMatch{diagnosis: ControllerGone}
	if s.manager != "" {
		found.evidence = append(found.evidence, fmt.Sprintf("%s was added by the field manager %q", s.finalizer, s.manager))
	}
	if best, clue := c.likeliest(s); best != nil {
		found.workload, found.diagnosis = best, ControllerDown
		if best.ready > 0 {
			found.diagnosis = ControllerRunning
		}
		found.evidence = append(found.evidence, fmt.Sprintf("%s %s, and has %s", name(best.obj), clue, term.Count(best.ready, "ready Pod")))
	}
	if lease, renewed, fresh := c.lease(s); lease != nil {
		state := "has expired"
		if fresh {
			state = "is fresh"
		}
		at := renewed.UTC().Format(time.RFC3339)
		found.evidence = append(found.evidence, fmt.Sprintf("%s %s: it was renewed at %s", name(lease), state, at))
		if fresh && found.workload == nil {
			found.diagnosis = ControllerRunning
		}
	}
	if found.diagnosis != ControllerGone {
		return found
	}
	switch gap := c.snap.Unseen(snapshot.For[*appsv1.Deployment](), ""); {
	case gap != nil:
		found.diagnosis = ControllerUnknown
		found.evidence = append(found.evidence, "its controller may be among the objects that were not seen: "+gap.String())
	case strings.HasSuffix("."+domainOf(s.finalizer), ".kubernetes.io"):
		found.diagnosis = ControllerUnknown
		found.evidence = append(found.evidence,
			s.finalizer+" belongs to a cloud provider, a storage driver or the control plane, which may run outside the cluster")
	default:
		found.evidence = append(found.evidence,
			"no workload or fresh Lease looks like the controller of "+s.finalizer+", though one could run outside the cluster")
	}
	return found
}

func domainOf(finalizer string) string {
	domain, _, _ := strings.Cut(finalizer, "/")
	return domain
}

// isDistinctive reports whether a word could tell one controller from another.
func isDistinctive(word string) bool {
	return len(word) > 3 && !strings.HasPrefix(word, "kubectl") && !slices.Contains([]string{
		"manager", "controller", "operator", "main", "helm", "unknown", "Go-http-client", "kube-controller-manager",
		"finalizer", "finalizers", "kubernetes", "example", "service", "cloud", "x-k8s", "github",
	}, word)
}

// likeliest returns the workload with the strongest evidence. A tie goes to the one with the most ready Pods.
func (c *controllers) likeliest(s search) (best *workload, bestClue string) {
	accounts := c.accountsFor(s.kind)
	words := slices.DeleteFunc(strings.Split(domainOf(s.finalizer), "."), func(word string) bool { return !isDistinctive(word) })
	bestScore := 0
	for _, candidate := range c.workloads {
		score, clue := 0, ""
		i := slices.IndexFunc(words, func(word string) bool { return strings.Contains("-"+candidate.obj.Name+"-", "-"+word+"-") })
		if i >= 0 && !candidate.obj.Terminating {
			score, clue = 1, fmt.Sprintf("has %q in its name, as the finalizer does", words[i])
		}
		if accounts[candidate.account] {
			score, clue = score+2, "has a role that lets it update "+s.kind.String()
		}
		if isDistinctive(s.manager) && slices.Contains(candidate.programs, s.manager) {
			score, clue = score+4, "runs a program of that name"
		}
		if score > bestScore || score == bestScore && best != nil && candidate.ready > best.ready {
			best, bestScore, bestClue = candidate, score, clue
		}
	}
	return best, bestClue
}

// accountsFor returns the ServiceAccounts whose roles name a custom kind's group, and let them update the kind.
func (c *controllers) accountsFor(kind *snapshot.Kind) map[types.NamespacedName]bool {
	accounts := map[types.NamespacedName]bool{}
	if kind.Origin == snapshot.Builtin {
		return accounts // Too many ServiceAccounts can write built-in kinds for this to be evidence.
	}
	for _, grant := range links.GrantsOver(c.snap, kind) {
		// The admin and edit roles aggregate the rules of most custom kinds.
		if grant.Role.Name != "admin" && grant.Role.Name != "edit" {
			accounts[grant.Account] = true
		}
	}
	return accounts
}

// lease returns the most recently renewed Lease that is named after the finalizer's domain or field manager, or nil.
func (c *controllers) lease(s search) (found *snapshot.Object, renewed time.Time, fresh bool) {
	for _, obj := range c.snap.OfKind(snapshot.For[*coordinationv1.Lease]()) {
		domain := domainOf(s.finalizer)
		byDomain := strings.Contains(domain, ".") && strings.HasSuffix("."+obj.Name, "."+domain)
		byManager := isDistinctive(s.manager) && strings.Contains(obj.Name, s.manager)
		if !byDomain && !byManager || obj.Namespace == corev1.NamespaceNodeLease {
			continue
		}
		if lease, ok := snapshot.As[*coordinationv1.Lease](obj); ok && lease.Spec.RenewTime != nil && lease.Spec.RenewTime.After(renewed) {
			found, renewed = obj, lease.Spec.RenewTime.Time
			// Allow a minute extra: reading a cluster takes time, so a Lease that was read early looks older than it is.
			lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second + time.Minute
			fresh = c.snap.Time().Sub(renewed) < lasts
		}
	}
	return found, renewed, fresh
}
