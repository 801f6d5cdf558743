package scheduler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	resourcehelpers "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// ledger is the account of which Pods take up what on which node.
type ledger struct {
	// sites has an entry for each Node, and for each name that Pods are bound to.
	sites map[string]*site
	// present has the sites whose Node exists, by name.
	present   []*site
	residents map[types.UID]resident
	// flocks is keyed by namespace and then by flockKey. wary has those with required anti-affinity.
	flocks     map[string]map[string]*flock
	wary       map[*flock]struct{}
	claimUsers tally[reconcile.Key]
}

// site is one node and its load.
type site struct {
	name string
	// node is nil if it does not exist.
	node        *corev1.Node
	room, used  tally[corev1.ResourceName]
	pods        int64
	ports       tally[hostPort]
	controllers tally[types.UID]
	priorities  tally[int32]
}

// flock is the Pods that no selector or term can tell apart. Matching flocks and not Pods makes a
// large workload as cheap as a small one.
type flock struct {
	namespace, key string
	labels         labels.Set
	terminating    bool
	shuns          []term
	sites          tally[*site]
}

// resident is what one Pod has added to the ledger.
type resident struct {
	site  *site
	flock *flock
	demand
}

// demand is what a Pod takes up on its node.
type demand struct {
	requests   []request
	ports      []hostPort
	claimNames []string
	controller types.UID
	priority   int32
}

type request struct {
	name   corev1.ResourceName
	amount int64
}

// hostPort has an empty address if it is taken on all of them.
type hostPort struct {
	address  string
	protocol corev1.Protocol
	port     int32
}

// tally counts by key, and keeps no zeros.
type tally[K comparable] map[K]int64

func (t tally[K]) add(key K, amount int64) {
	if t[key] += amount; t[key] == 0 {
		delete(t, key)
	}
}

func newLedger() ledger {
	return ledger{
		sites: map[string]*site{}, residents: map[types.UID]resident{},
		flocks: map[string]map[string]*flock{}, wary: map[*flock]struct{}{}, claimUsers: tally[reconcile.Key]{},
	}
}

// maxAmount is above any real node's room, and far enough from overflow to add to.
const maxAmount = 1 << 60

// amountOf is in thousandths for CPU, and in whole units for the rest.
func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	if quantity.Cmp(*resource.NewScaledQuantity(maxAmount, scale)) > 0 {
		return maxAmount
	}
	return quantity.ScaledValue(scale)
}

func demandOf(pod *corev1.Pod) demand {
	d := demand{priority: corev1helpers.PodPriority(pod)}
	for name, quantity := range resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}) {
		if amount := amountOf(name, quantity); amount > 0 {
			d.requests = append(d.requests, request{name, amount})
		}
	}
	for i := range pod.Spec.Containers {
		d.addPorts(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; pods.IsSidecar(c) {
			d.addPorts(c)
		}
	}
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			d.claimNames = append(d.claimNames, source.ClaimName)
		}
	}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		d.controller = controller.UID
	}
	return d
}

func (d *demand) addPorts(c *corev1.Container) {
	for _, port := range c.Ports {
		if port.HostIP == "0.0.0.0" {
			port.HostIP = ""
		}
		if port.HostPort > 0 {
			d.ports = append(d.ports, hostPort{port.HostIP, port.Protocol, port.HostPort})
		}
	}
}

func (l *ledger) site(name string) *site {
	if l.sites[name] == nil {
		l.sites[name] = &site{name: name, used: tally[corev1.ResourceName]{}, ports: tally[hostPort]{}, controllers: tally[types.UID]{}, priorities: tally[int32]{}}
	}
	return l.sites[name]
}

func (l *ledger) dropIfEmpty(s *site) {
	if s.node == nil && s.pods == 0 {
		delete(l.sites, s.name)
	}
}

// setNode takes nil for a Node that has gone.
func (l *ledger) setNode(name string, node *corev1.Node) {
	s := l.site(name)
	s.node, s.room = node, tally[corev1.ResourceName]{}
	i, listed := slices.BinarySearchFunc(l.present, name, func(s *site, name string) int { return strings.Compare(s.name, name) })
	if node == nil {
		if listed {
			l.present = slices.Delete(l.present, i, i+1)
		}
		l.dropIfEmpty(s)
		return
	}
	if !listed {
		l.present = slices.Insert(l.present, i, s)
	}
	for name, quantity := range node.Status.Allocatable {
		s.room[name] = amountOf(name, quantity)
	}
}

func (l *ledger) add(pod *corev1.Pod, nodeName string) {
	l.remove(pod.UID)
	r := resident{l.site(nodeName), l.flockOf(pod), demandOf(pod)}
	l.residents[pod.UID] = r
	l.count(r, 1)
}

// remove returns where the Pod was, or nil.
func (l *ledger) remove(pod types.UID) *site {
	r, found := l.residents[pod]
	if !found {
		return nil
	}
	delete(l.residents, pod)
	l.count(r, -1)
	l.dropIfEmpty(r.site)
	if f := r.flock; len(f.sites) == 0 {
		delete(l.wary, f)
		if delete(l.flocks[f.namespace], f.key); len(l.flocks[f.namespace]) == 0 {
			delete(l.flocks, f.namespace)
		}
	}
	return r.site
}

func (l *ledger) count(r resident, sign int64) {
	r.site.pods += sign
	r.site.priorities.add(r.priority, sign)
	r.flock.sites.add(r.site, sign)
	if r.controller != "" && !r.flock.terminating {
		r.site.controllers.add(r.controller, sign)
	}
	for _, request := range r.requests {
		r.site.used.add(request.name, sign*request.amount)
	}
	for _, port := range r.ports {
		r.site.ports.add(port, sign)
	}
	for _, claim := range r.claimNames {
		l.claimUsers.add(reconcile.Key{Namespace: r.flock.namespace, Name: claim}, sign)
	}
}

func (l *ledger) flockOf(pod *corev1.Pod) *flock {
	key := flockKey(pod)
	if f := l.flocks[pod.Namespace][key]; f != nil {
		return f
	}
	f := &flock{
		namespace: pod.Namespace, key: key, labels: pod.Labels, terminating: pod.DeletionTimestamp != nil,
		shuns: termsOf(pod, requiredAntiAffinity(pod)), sites: tally[*site]{},
	}
	if l.flocks[f.namespace] == nil {
		l.flocks[f.namespace] = map[string]*flock{}
	}
	l.flocks[f.namespace][key] = f
	if len(f.shuns) > 0 {
		l.wary[f] = struct{}{}
	}
	return f
}

func flockKey(pod *corev1.Pod) string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(pod.Labels)) {
		key.WriteString(name + "=" + pod.Labels[name] + ",")
	}
	if pod.DeletionTimestamp != nil {
		key.WriteByte('!')
	}
	for _, t := range requiredAntiAffinity(pod) {
		key.WriteString(t.String())
	}
	return key.String()
}
