package tools

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// This file follows the reconcileDelete functions and util/paused in kubernetes-sigs/cluster-api. Providers are known only by
// the contract that it gives them.

const (
	capiGroup  = "cluster.x-k8s.io"
	capiPaused = capiGroup + "/paused"
	// capiClusterName is a label on the objects of a Cluster.
	capiClusterName = capiGroup + "/cluster-name"
)

var (
	capiCluster       = schema.GroupKind{Group: capiGroup, Kind: "Cluster"}
	machine           = schema.GroupKind{Group: capiGroup, Kind: "Machine"}
	machineSet        = schema.GroupKind{Group: capiGroup, Kind: "MachineSet"}
	machineDeployment = schema.GroupKind{Group: capiGroup, Kind: "MachineDeployment"}
	machinePool       = schema.GroupKind{Group: capiGroup, Kind: "MachinePool"}
)

func clusterAPI() Tool {
	// Every controller stops for a pause before it looks at a deletion.
	pausable := func(cleanup func(*Set, *snapshot.Object) Cleanup) cleaner {
		return func(s *Set, obj *snapshot.Object, _ string) Cleanup {
			c := cleanup(s, obj)
			c.Blocked = cmp.Or(s.capiPause(obj), c.Blocked)
			return c
		}
	}
	core := func(kind schema.GroupKind, name string, waits finalizers.Wait, cleanup func(*Set, *snapshot.Object) Cleanup) Finalizer {
		return Finalizer{
			Rule:     finalizers.Rule{Name: name, Kind: kind, Remover: "Cluster API", Waits: waits},
			Programs: []string{"capi-controller-manager", "cluster-api-controller"}, Cleanup: pausable(cleanup),
		}
	}
	const machinesGone, templatesGone = "its Machines to be deleted", "its templates to be deleted"
	kubeadm := core(schema.GroupKind{Group: "controlplane." + capiGroup, Kind: "KubeadmControlPlane"},
		"kubeadm.controlplane."+capiGroup, "the workers, and then its own Machines, to be deleted", (*Set).controlPlaneCleanup)
	kubeadm.Programs = []string{"kubeadm-control-plane-controller"}
	templated := "spec.clusterName" + referenceFields("spec.template.spec.infrastructureRef", "spec.template.spec.bootstrap.configRef")
	return Tool{
		Finalizers: []Finalizer{
			core(capiCluster, "cluster."+capiGroup, "its Machines and its infrastructure to be deleted", (*Set).capiClusterCleanup),
			core(machineDeployment, capiGroup+"/machinedeployment", machinesGone, (*Set).machinesCleanup),
			core(machineSet, capiGroup+"/machineset", machinesGone, (*Set).machinesCleanup),
			core(machineDeployment, "machinedeployment.topology."+capiGroup, templatesGone, (*Set).templatesCleanup),
			core(machineSet, "machineset.topology."+capiGroup, templatesGone, (*Set).templatesCleanup),
			core(machinePool, "machinepool."+capiGroup, "its infrastructure to be deleted", (*Set).machinePoolCleanup),
			core(machine, "machine."+capiGroup, "its node to be drained, and its infrastructure to be deleted", (*Set).machineCleanup),
			kubeadm,
			{
				Rule:    finalizers.Rule{Remover: "its Cluster API provider", Waits: "its infrastructure to be deleted"},
				Applies: isProviderFinalizer, ProgramsFor: capiProviderPrograms, Cleanup: pausable(providerCleanup),
			},
		},
		Fields: map[schema.GroupKind]string{
			capiCluster: "spec.paused" + referenceFields("spec.controlPlaneRef", "spec.infrastructureRef"),
			machine:     "spec.clusterName status.nodeRef.name" + referenceFields("spec.infrastructureRef", "spec.bootstrap.configRef"),
			machineSet:  templated, machineDeployment: templated, machinePool: templated,
		},
	}
}

type machineSpec struct {
	InfrastructureRef reference
	Bootstrap         struct{ ConfigRef reference }
}

// capiBody holds the fields of all the core kinds.
type capiBody struct {
	Spec struct {
		machineSpec
		Paused          bool
		ClusterName     string
		ControlPlaneRef reference
		Template        struct{ Spec machineSpec }
	}
	Status struct{ NodeRef struct{ Name string } }
}

func readCAPI(obj *snapshot.Object) (body capiBody) {
	obj.Decode(&body)
	return body
}

// capiClusterOf returns an object's Cluster, or nil, and that Cluster's name.
func (s *Set) capiClusterOf(obj *snapshot.Object) (*snapshot.Object, string) {
	if obj.Is(capiCluster) {
		return obj, obj.Name
	}
	cluster := obj.Labels[capiClusterName]
	if obj.Type.Group == capiGroup {
		cluster = cmp.Or(readCAPI(obj).Spec.ClusterName, cluster)
	}
	for _, ref := range obj.Owners {
		if snapshot.KindOf(ref).GroupKind() == capiCluster {
			cluster = cmp.Or(cluster, ref.Name)
		}
	}
	return s.snap.Find(capiCluster, obj.Namespace, cluster), cluster
}

// capiPause returns what keeps the controllers from reconciling an object at all, or nil.
func (s *Set) capiPause(obj *snapshot.Object) *Block {
	const moving = " If clusterctl move paused it, another management cluster may now own the same machines."
	cluster, clusterName := s.capiClusterOf(obj)
	switch {
	case cluster != nil && readCAPI(cluster).Spec.Paused:
		return &Block{
			Reason: name(cluster) + " is paused", Remedy: "Resume the Cluster, if the deletion is intended." + moving,
			Unset: &Field{cluster, []string{"spec", "paused"}},
		}
	case hasAnnotation(obj, capiPaused):
		return &Block{
			Reason: "it has the annotation " + capiPaused, Remedy: "Remove the annotation, if the deletion is intended." + moving,
			Unset: &Field{obj, []string{"metadata", "annotations", capiPaused}},
		}
	case cluster == nil && clusterName != "" && obj.Type.Group == capiGroup && s.snap.Sees(capiCluster, obj.Namespace):
		return &Block{Reason: "its Cluster " + clusterName + " is gone, and the controller does nothing without it", Failing: true}
	}
	return nil
}

// workersOf returns a Cluster's MachinePools, MachineDeployments, MachineSets and Machines, except those of its control plane.
func (s *Set) workersOf(cluster *snapshot.Object) (workers []*snapshot.Object) {
	standalone := readCAPI(cluster).Spec.ControlPlaneRef.Name == ""
	for _, kind := range []schema.GroupKind{machinePool, machineDeployment, machineSet, machine} {
		for _, obj := range s.index("by Cluster", kind, func(obj *snapshot.Object) []string {
			_, cluster := s.capiClusterOf(obj)
			return []string{obj.Namespace + "/" + cluster}
		})[cluster.Namespace+"/"+cluster.Name] {
			if _, controls := obj.Labels[capiGroup+"/control-plane"]; standalone || !controls {
				workers = append(workers, obj)
			}
		}
	}
	return workers
}

func (s *Set) capiClusterCleanup(cluster *snapshot.Object) Cleanup {
	spec := readCAPI(cluster).Spec
	c := Cleanup{AwaitsDeleted: true, Destroys: &Loss{What: "the workload cluster, with everything in it", Data: true}}
	for _, worker := range s.workersOf(cluster) {
		if slices.ContainsFunc(s.snap.Owners(worker), func(owner snapshot.Owner) bool { return owner.Object == cluster }) {
			c.Deletes = append(c.Deletes, worker)
		}
	}
	parts, gaps := s.resolve(cluster, spec.ControlPlaneRef, spec.InfrastructureRef)
	c.deleteInTurn(parts...)
	c.Unseen = append(slices.Clip(gaps), s.snap.Unseen(machine, cluster.Namespace))
	return c
}

// machinesCleanup is the cleanup of a MachineDeployment or a MachineSet.
func (s *Set) machinesCleanup(obj *snapshot.Object) Cleanup {
	c := Cleanup{Deletes: s.dependentsOfKind(obj, machineSet, machine), AwaitsDeleted: true}
	if gap := s.snap.Unseen(machine, obj.Namespace); gap != nil {
		c.Unseen, c.Destroys = []*snapshot.Gap{gap}, &Loss{What: "the servers of its Machines, which may not all have been seen"}
	}
	return c
}

func (s *Set) controlPlaneCleanup(obj *snapshot.Object) Cleanup {
	c := s.machinesCleanup(obj)
	c.Destroys = &Loss{What: "the workload cluster's control plane, with its etcd", Data: true}
	if cluster, _ := s.capiClusterOf(obj); cluster != nil {
		for _, worker := range s.workersOf(cluster) {
			if worker.Is(machine) || worker.Is(machinePool) {
				c.Waits = append(c.Waits, Wait{Object: worker, Reason: "is a worker of the cluster", Passing: cluster.Terminating})
			}
		}
	}
	return c
}

// templatesCleanup deletes the templates that a ClusterClass made for a MachineDeployment, or for one of its earlier MachineSets.
func (s *Set) templatesCleanup(obj *snapshot.Object) (c Cleanup) {
	templates := func(obj *snapshot.Object) []*snapshot.Object {
		spec := readCAPI(obj).Spec.Template.Spec
		found, _ := s.resolve(obj, spec.InfrastructureRef, spec.Bootstrap.ConfigRef)
		return found
	}
	c.Deletes = templates(obj)
	if ref := obj.Controller(); ref != nil && s.snap.Get(ref.UID) != nil {
		current := templates(s.snap.Get(ref.UID))
		c.Deletes = slices.DeleteFunc(c.Deletes, func(template *snapshot.Object) bool { return slices.Contains(current, template) })
	}
	return c
}

// infrastructureCleanup deletes what a Machine or a MachinePool refers to. It states the loss unless a provider's object does.
func (s *Set) infrastructureCleanup(obj *snapshot.Object, spec machineSpec, what string) Cleanup {
	parts, gaps := s.resolve(obj, spec.InfrastructureRef, spec.Bootstrap.ConfigRef)
	c := Cleanup{Unseen: gaps, Skipping: "Its servers may keep running, and costing money."}
	c.deleteInTurn(parts...)
	if !slices.ContainsFunc(parts, func(part *snapshot.Object) bool {
		return slices.ContainsFunc(part.Finalizers, func(name string) bool { return isProviderFinalizer(part.Type.GroupKind(), name) })
	}) {
		c.Destroys = &Loss{What: what}
	}
	return c
}

func (s *Set) machinePoolCleanup(obj *snapshot.Object) Cleanup {
	return s.infrastructureCleanup(obj, readCAPI(obj).Spec.Template.Spec, "its servers, with any local disks")
}

func (s *Set) machineCleanup(obj *snapshot.Object) Cleanup {
	body := readCAPI(obj)
	c := s.infrastructureCleanup(obj, body.Spec.machineSpec, "its server, with any local disks")
	cluster, _ := s.capiClusterOf(obj)
	drains := body.Status.NodeRef.Name != "" && (cluster == nil || !cluster.Terminating)
	// A cluster that manages itself has the Machine's Node.
	node := s.snap.Find(snapshot.For[*corev1.Node](), "", body.Status.NodeRef.Name)
	if node != nil && node.Annotations[capiGroup+"/machine"] == obj.Name && node.Annotations[capiGroup+"/cluster-namespace"] == obj.Namespace {
		c.deleteInTurn(node)
	}
	const hook = ".delete.hook.machine." + capiGroup
	for _, key := range slices.Sorted(maps.Keys(obj.Annotations)) {
		beforeDrain := strings.HasPrefix(key, "pre-drain"+hook) && drains && obj.Terminating
		// The kubeadm control plane has a hook on each of its Machines, and removes it by itself.
		beforeEnd := strings.HasPrefix(key, "pre-terminate"+hook) && (obj.Terminating || !strings.HasSuffix(key, "/kcp-cleanup"))
		if beforeDrain || beforeEnd {
			c.Blocked = &Block{Reason: "it has the deletion hook " + key, Remedy: "Have the hook's owner finish, and remove its annotation."}
			break
		}
	}
	return c
}

func isProviderFinalizer(kind schema.GroupKind, finalizer string) bool {
	isProvider := kind.Group == "infrastructure."+capiGroup || kind.Group == "controlplane."+capiGroup
	return isProvider && strings.Contains(finalizer, capiGroup)
}

// capiProviderPrograms derives a provider's image names from a kind, such as cluster-api-aws-controller from AWSMachine.
func capiProviderPrograms(kind schema.GroupKind) []string {
	provider := strings.ToLower(kind.Kind)
	for _, noun := range []string{"managed", "machine", "cluster", "controlplane"} {
		provider, _, _ = strings.Cut(provider, noun)
	}
	return []string{"cluster-api-" + provider + "-controller", "cluster-api-provider-" + provider}
}

func providerCleanup(_ *Set, obj *snapshot.Object) (c Cleanup) {
	switch {
	case strings.HasSuffix(obj.Kind, "ControlPlane"):
		c.Destroys = &Loss{What: "the workload cluster's control plane, with all its objects", Data: true}
	case strings.HasSuffix(obj.Kind, "Machine"):
		c.Destroys = &Loss{What: "its server, with any local disks"}
	default:
		c.Destroys = &Loss{What: "the infrastructure that its provider made for it"}
	}
	return c
}
