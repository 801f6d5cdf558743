package tools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

// Workload is a Deployment, StatefulSet or DaemonSet that may run a controller.
type Workload struct {
	Object  *snapshot.Object
	Account types.NamespacedName
	ready   int
	// programs are its own name, and those of its containers' commands and images.
	programs []string
}

// State is what a snapshot shows of a finalizer's controller.
type State int

// The states.
const (
	// Unknown: too little was seen to tell.
	Unknown State = iota
	// Gone: nothing in the cluster looks like the controller.
	Gone
	// Down: its workload has no ready Pod.
	Down
	// Running: its workload has a ready Pod, or its Lease is fresh.
	Running
)

// Controller is the result of the search for a finalizer's controller. Kubernetes does not record which workload that is.
type Controller struct {
	State State
	// Workload is the likeliest, or nil. Clue says why, as a predicate such as "runs a program of that name".
	Workload *Workload
	Clue     string
	// Peers are the other workloads for which the evidence is as strong.
	Peers []*Workload
	// Certain means that Workload runs one of the Programs of a tool's Finalizer.
	Certain bool
	// Evidence has a clause for each thing that State rests on.
	Evidence []string
}

type search struct {
	kind               *snapshot.Kind
	finalizer, manager string
}

func (s *Set) workloads() []*Workload {
	return cached(s, "workloads", func() (workloads []*Workload) {
		for _, obj := range slices.Concat(
			s.snap.OfKind(snapshot.For[*appsv1.Deployment]()),
			s.snap.OfKind(snapshot.For[*appsv1.StatefulSet]()),
			s.snap.OfKind(snapshot.For[*appsv1.DaemonSet]()),
		) {
			var body struct {
				Spec   struct{ Template corev1.PodTemplateSpec }
				Status struct{ ReadyReplicas, NumberReady int }
			}
			obj.Decode(&body)
			spec := &body.Spec.Template.Spec
			workloads = append(workloads, &Workload{
				Object:   obj,
				Account:  types.NamespacedName{Namespace: obj.Namespace, Name: cmp.Or(spec.ServiceAccountName, "default")},
				ready:    body.Status.ReadyReplicas + body.Status.NumberReady,
				programs: Programs(obj.Name, spec),
			})
		}
		return workloads
	})
}

// ControllerOf looks for the controller that removes a finalizer from an object.
func (s *Set) ControllerOf(obj *snapshot.Object, finalizer string) *Controller {
	key := search{obj.Type, finalizer, obj.FinalizerManagers[finalizer]}
	return cached(s, key, func() *Controller { return s.look(key) })
}

func (s *Set) look(q search) *Controller {
	found := s.likeliest(q)
	found.State = Gone
	if q.manager != "" {
		found.Evidence = append(found.Evidence, fmt.Sprintf("%s was added by the field manager %q", q.finalizer, q.manager))
	}
	if best := found.Workload; best != nil {
		found.State = Down
		if best.ready > 0 {
			found.State = Running
		}
		found.Evidence = append(found.Evidence,
			fmt.Sprintf("%s %s, and has %s", name(best.Object), found.Clue, term.Count(best.ready, "ready Pod")))
	}
	if lease, renewed, fresh := s.lease(q); lease != nil {
		state := "has expired"
		if fresh {
			state = "is fresh"
		}
		at := renewed.UTC().Format(time.RFC3339)
		found.Evidence = append(found.Evidence, fmt.Sprintf("%s %s: it was renewed at %s", name(lease), state, at))
		if fresh && found.Workload == nil {
			found.State = Running
		}
	}
	if found.State != Gone {
		return found
	}
	switch gap := s.snap.Unseen(snapshot.For[*appsv1.Deployment](), ""); {
	case gap != nil:
		found.State = Unknown
		found.Evidence = append(found.Evidence, "its controller may be among the objects that were not seen: "+gap.String())
	case strings.HasSuffix("."+domainOf(q.finalizer), ".kubernetes.io"):
		found.State = Unknown
		found.Evidence = append(found.Evidence,
			q.finalizer+" belongs to a cloud provider, a storage driver or the control plane, which may run outside the cluster")
	default:
		found.Evidence = append(found.Evidence,
			"no workload or fresh Lease looks like the controller of "+q.finalizer+", though one could run outside the cluster")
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

// mentions reports whether one of a workload's programs has these words, between dashes.
func (w *Workload) mentions(words string) bool {
	return slices.ContainsFunc(w.programs, func(program string) bool { return strings.Contains("-"+program+"-", "-"+words+"-") })
}

// The weights of the clues. Each outweighs all those before it.
const (
	byDomain = 1 << iota
	byRole
	byPartOfManager
	byManager
	byProgram
)

// likeliest returns the workload with the strongest evidence. A tie goes to the one with the most ready Pods.
func (s *Set) likeliest(q search) *Controller {
	accounts := s.accountsFor(q.kind)
	words := slices.DeleteFunc(strings.Split(domainOf(q.finalizer), "."), func(word string) bool { return !isDistinctive(word) })
	row := s.row(q.kind, q.finalizer)
	found, bestScore := &Controller{}, 0
	for _, candidate := range s.workloads() {
		score, clue := 0, ""
		if i := slices.IndexFunc(words, candidate.mentions); i >= 0 && !candidate.Object.Terminating {
			score, clue = byDomain, fmt.Sprintf("has %q in its name, as the finalizer does", words[i])
		}
		if accounts[candidate.Account] {
			score, clue = score+byRole, "has a role that lets it update "+q.kind.String()
		}
		switch {
		case !isDistinctive(q.manager):
		case slices.Contains(candidate.programs, q.manager):
			score, clue = score+byManager, "runs a program of that name"
		case candidate.mentions(q.manager):
			score, clue = score+byPartOfManager, "has that field manager in its name"
		}
		if program := row.runBy(candidate, q.kind.GroupKind()); program != "" {
			score, clue = score+byProgram, "runs "+program
		}
		switch {
		case score > bestScore:
			found, bestScore = &Controller{Workload: candidate, Clue: clue, Certain: score >= byProgram}, score
		case score < bestScore || score == 0:
		case candidate.ready > found.Workload.ready:
			found.Workload, found.Clue, found.Peers = candidate, clue, append(found.Peers, found.Workload)
		default:
			found.Peers = append(found.Peers, candidate)
		}
	}
	return found
}

// accountsFor returns the ServiceAccounts whose roles name a custom kind's group, and let them update the kind.
func (s *Set) accountsFor(kind *snapshot.Kind) map[types.NamespacedName]bool {
	accounts := map[types.NamespacedName]bool{}
	if kind.Origin == snapshot.Builtin {
		return accounts // Too many ServiceAccounts can write built-in kinds for this to be evidence.
	}
	for _, grant := range GrantsOver(s.snap, kind) {
		// The admin and edit roles aggregate the rules of most custom kinds.
		if grant.Role.Name != "admin" && grant.Role.Name != "edit" {
			accounts[grant.Account] = true
		}
	}
	return accounts
}

// lease returns the most recently renewed Lease that is named after the finalizer's domain or field manager, or nil.
func (s *Set) lease(q search) (found *snapshot.Object, renewed time.Time, fresh bool) {
	for _, obj := range s.snap.OfKind(snapshot.For[*coordinationv1.Lease]()) {
		domain := domainOf(q.finalizer)
		ofDomain := strings.Contains(domain, ".") && strings.HasSuffix("."+obj.Name, "."+domain)
		ofManager := isDistinctive(q.manager) && strings.Contains(obj.Name, q.manager)
		if !ofDomain && !ofManager || obj.Namespace == corev1.NamespaceNodeLease {
			continue
		}
		if lease, ok := snapshot.As[*coordinationv1.Lease](obj); ok && lease.Spec.RenewTime != nil && lease.Spec.RenewTime.After(renewed) {
			found, renewed = obj, lease.Spec.RenewTime.Time
			// Allow a minute extra: reading a cluster takes time, so a Lease that was read early looks older than it is.
			lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second + time.Minute
			fresh = s.snap.Time().Sub(renewed) < lasts
		}
	}
	return found, renewed, fresh
}
